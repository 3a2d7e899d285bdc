"""Every route that writes is tried on a signed lot, by an administrator. A new route joins by itself."""

from contextlib import contextmanager

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.urls import URLResolver, get_resolver, reverse

from grainqc.calibrations.models import ModelVersion
from grainqc.captures.models import Capture, Label
from grainqc.certificates.models import Certificate, Contamination, Result, Standing
from grainqc.common.storage import sha256_of, stored_path
from grainqc.jobs.models import Job
from grainqc.results.selectors.summary import SampleSummary
from grainqc.samples.forms import LabValueForm
from grainqc.samples.models import Analyte, Cultivar, DefectClass, LabValue, Lot, Sample

WRITES = ("post", "put", "patch", "delete")
EXEMPT = {"api:lot-reopen", "logout"}  # the one way back in, and the way out


def writing_routes(patterns, namespace=""):
    """A page does not say which methods it takes, so each gets a POST."""
    for route in patterns:
        if isinstance(route, URLResolver):
            yield from writing_routes(
                route.url_patterns, f"{route.namespace}:" if route.namespace else namespace
            )
            continue
        name, view = f"{namespace}{route.name}", route.callback
        offered = getattr(view, "actions", None) or dir(getattr(view, "cls", None))
        methods = [method for method in WRITES if method in offered] if namespace else ["post"]
        only_reads = not namespace and name.endswith(("-list", "-history"))
        if not only_reads and name not in EXEMPT and set(route.pattern.converters) <= {"pk"}:
            yield from ((name, method, bool(route.pattern.converters)) for method in methods)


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


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def upload_sheet(person, protein):
    sheet = SimpleUploadedFile("lab.csv", f"Sample,Protein\nL/1,{protein}".encode())
    return person.post("/api/imports/", {"file": sheet}).json()["id"]


@pytest.fixture
def signed(lab, kernel_model, technician, manager, scans, classes, work):
    """A lot signed on typed, imported, labelled and predicted results, and the ids of its records."""

    halves = {"kind": "count", "classes": [classes["halves"]], "accept_max": 90}
    lab.specify({"analyte": "protein", "accept_max": 12}, halves)
    sample = lab.receive(code="L", cultivar=Cultivar.objects.create(crop_id=1, name="Aurum").pk)
    technician.send(f"/api/imports/{(imported := upload_sheet(technician, 10.5))}/commit/")
    lab.sieve(sample)
    capture = scans.add(sample, {"good": 16, "halves": 4})
    scans.label(capture, rows=range(3))
    late = technician.upload([scans.file()], sample=sample.pk, role="training").json()["job"]
    technician.send(f"/api/jobs/{late}/cancel/")
    previewed = upload_sheet(technician, 11.5)
    technician.send("/api/training-runs/", {"pipeline": "kernels"})
    work()
    assert lab.sign(sample)["model_versions"] == [kernel_model.pk]
    records = [sample, sample.lot, sample.lot.supplier, sample.crop, sample.cultivar, sample.sieve_set]
    records += [sample.fractions()[0], Analyte.objects.get(key="protein"), capture, capture.instrument]
    records += [DefectClass.objects.get(pk=classes["halves"]), Job.objects.get(pk=late), kernel_model]
    ids = {record._meta.model_name: record.pk for record in records} | {"sheetimport": previewed}
    ids["api:modelversion-activate"] = ModelVersion.objects.latest("id").pk
    return sample, capture, ids | {"api:sheetimport-undo": imported, "user": technician.user.pk}


def test_no_route_alters_a_signed_result(signed, lab, administrator, scans, new_sample, classes, work):
    sample, capture, ids = signed
    other, scan = new_sample("other"), scans.file()
    edit = {"name": "Edited", "code": "Edited", "tonnes": 1, "decimals": 3, "role": "training", "dpi": 100}
    bodies = {
        "api:sample-values": [{"analyte": "protein", "value": 20}],
        "api:sample-labels": [
            {"extraction": capture.extraction_id, "row": 9, "defect_class": classes["ergot"]}
        ],
        "api:lot-terms": {"specification": 1},
        "api:specificationversion-list": {"specification": 1, "limits": [{"kind": "full", "accept_min": 99}]},
        "api:lot-sign": {"seen": "whatever"},
        "lot-edit": {"code": "Edited", "received_at": "2026-01-01T00:00"},
        "sample-edit": {"code": "Edited", "received_at": "2026-01-01T00:00"},
        "sample-values": {row.boxes[0].name: "25" for row in LabValueForm(sample).sieve[1:]},
        "sheetimport-act": {"do": "import"},
    }
    uploads = {
        "api:capture-list": [{"sample": sample.pk}, {"sample": other.pk, "replaces": capture.pk}],
        "api:capture-batch": [{"sample": sample.pk}],
    }

    def attempt(name, method, takes_id):
        record_id = ids.get(name) or ids.get(name.removeprefix("api:").partition("-")[0], 1)
        url, body = reverse(name, args=[record_id] if takes_id else []), bodies.get(name, edit)
        if name == "api:sheetimport-list":
            administrator.post(f"/api/imports/{upload_sheet(administrator, 12.5)}/commit/")
        for fields in uploads.get(name, []):
            administrator.upload([scan], url, **fields)
        answer = getattr(administrator, method)(url, body, format="json" if ":" in name else "multipart")
        assert answer.status_code < 500
        work()

    def altering(routes):
        before, found = signed_state(sample.lot), set()
        for name, method, takes_id in routes:
            with undone():
                attempt(name, method, takes_id)
                if signed_state(sample.lot) != before:
                    found.add(name)
        return found

    routes = list(writing_routes(get_resolver().url_patterns))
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
    assert altering(route for route in routes if route[0] in direct) == direct

    # Of two models that have predicted a sample, the one it was signed on stays, whichever is active.
    older, newer = ids["modelversion"], ids["api:modelversion-activate"]
    administrator.send(f"/api/models/{newer}/activate/")
    administrator.send(f"/api/samples/{sample.pk}/predict/")
    work()
    assert lab.sign(sample)["model_versions"] == [newer]
    administrator.send(f"/api/models/{older}/activate/")
    sample.refresh_from_db()
    assert [model.pk for model in SampleSummary(sample).models_used] == [newer]
