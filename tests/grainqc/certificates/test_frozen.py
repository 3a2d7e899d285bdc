"""Every route that writes is tried on a signed lot, by an administrator. A new route joins by itself."""

import pytest

from grainqc.calibrations.models import ModelVersion
from grainqc.captures.models import Capture, Label
from grainqc.certificates.models import Certificate, Contamination, Result, Standing
from grainqc.common.storage import sha256_of, stored_path
from grainqc.results.selectors.summary import SampleSummary
from grainqc.samples.models import LabValue, Lot, Sample
from tests.support.writes import WriteWalk, undone, writing_routes


def signed_state(lot):
    """All that the certificate states, and all the records that it was worked out from."""
    own = {"sample__lot": lot, "sample__code": f"{lot.code}/1"}
    rows = [
        Lot.objects.filter(pk=lot.pk).values("code", "tonnes", "supplier", "archived", "locked_at"),
        Sample.objects.filter(code=f"{lot.code}/1").values(),
        Standing.objects.filter(lot=lot).values("sample", "specification", "certificate"),
        LabValue.objects.filter(**own).values(),
        Capture.objects.filter(**own).values(),
        Capture.objects.measured().filter(**own).values("id"),
        Label.objects.filter(capture__sample__lot=lot).order_by("id").values(),
        ModelVersion.objects.filter(predictions__sample__lot=lot).values("predictions"),
        *(model.objects.values() for model in (Certificate, Result, Contamination)),
    ]
    return [list(found) for found in rows], sha256_of(stored_path(Certificate.objects.first().pdf_sha256))


@pytest.mark.slow
def test_no_route_alters_a_signed_result(lab, kernel_model, administrator, scans, classes, work):
    walk = WriteWalk(lab, administrator, scans, classes, work)
    sample, ids = walk.sample, walk.ids
    lab.review(sample, scans)
    assert lab.sign(sample)["model_versions"] == [kernel_model.pk]

    def altering(routes):
        before, found = signed_state(sample.lot), set()
        for route in routes:
            for request in walk.requests(route):
                with undone():
                    request()
                    work()
                    if signed_state(sample.lot) != before:
                        found.add(route.name)
        return found

    routes = writing_routes()
    assert len(routes) > 120
    assert altering(routes) == set()

    # The same requests do change a reopened lot, so it was the signature that stopped them.
    lab.reopen(sample)
    direct = {
        "api:sample-values",
        "api:sample-labels",
        "api:sample-detail",
        "api:lot-detail",
        "api:lot-terms",
    }
    direct |= {"api:capture-list", "api:capture-batch", "api:capture-detail", "api:capture-measure"}
    direct |= {"api:job-retry", "api:sheetimport-list", "api:sheetimport-undo"}
    direct |= {"lot-edit", "sample-edit", "sample-values"}
    assert altering(route for route in routes if route.name in direct) == direct

    # Of two models that have predicted a sample, the one it was signed on stays, whichever is active.
    older, newer = ids["modelversion"], ids["api:modelversion-activate"]
    administrator.send(f"/api/models/{newer}/activate/")
    administrator.send(f"/api/samples/{sample.pk}/predict/")
    work()
    lab.review(sample, scans)
    assert lab.sign(sample)["model_versions"] == [newer]
    administrator.send(f"/api/models/{older}/activate/")
    sample.refresh_from_db()
    assert [model.pk for model in SampleSummary(sample).models_used] == [newer]
