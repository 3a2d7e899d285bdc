"""A lot's corrected details reach its samples."""

import pytest

from grainqc.samples.models import Crop, Cultivar, Sample
from tests.support.writes import import_sheet


@pytest.fixture
def correct(technician):
    def patch(sample, expect=200, **fields):
        answer = technician.send(f"/api/lots/{sample.lot_id}/", fields, "patch", expect)
        sample.refresh_from_db()
        return answer

    return patch


def test_a_new_cultivar_and_date_reach_the_sample_and_its_label(lab, technician, correct):
    wrong, right, own = (Cultivar.objects.create(crop_id=1, name=name) for name in ("Aurum", "Planet", "Own"))
    sample = lab.receive(cultivar=wrong.pk)
    details = {"lot": sample.lot_id, "cultivar": own.pk, "received_at": "2026-03-05T10:00:00Z"}
    later = technician.send("/api/samples/", {"code": "later", **details})
    correct(sample, cultivar=right.pk, received_at="2026-03-04T10:00Z")
    label = "".join(lab.pages(f"/api/samples/{sample.pk}/qr-label/"))
    assert "Planet" in label
    assert "2026-03-04" in label
    assert technician.read(f"/api/samples/{later['id']}/") == later


def test_a_lots_crop_is_corrected_with_its_sample_and_specification(lab, technician, correct):
    rice, sample = Crop.objects.get(name="Rice"), lab.receive(specification=1)
    lab.enter(sample, moisture=13)
    correct(sample, crop=rice.pk)
    assert (sample.crop, sample.sieve_set, sample.values.count()) == (rice, rice.sieve_set, 1)
    assert sample.lot.standing.specification is None
    technician.page(sample.get_absolute_url())


def test_results_of_the_old_crop_are_named_and_cannot_come_back(lab, technician, scans, correct):
    rice, sample = Crop.objects.get(name="Rice"), lab.receive()
    scans.add(sample)
    scans.label(labelled := scans.add(sample), rows=[0])
    assert f"old crop: {labelled.name}." in correct(sample, 400, crop=rice.pk)["crop"][0]
    assert sample.lot.crop == sample.crop != rice
    technician.send(url := f"/api/captures/{labelled.pk}/", method="delete")
    correct(sample, crop=rice.pk)
    assert "another crop" in technician.send(url, {"archived": False}, "patch", 409)["detail"]


@pytest.mark.parametrize(("column", "route"), [("cultivar", "cultivars"), ("lot", "lots")])
def test_an_import_is_undone_after_what_it_replaced_was_deleted(technician, column, route):
    import_sheet(technician, f"Sample,{column},Protein\nA,Old,10")
    old = getattr(Sample.objects.get(), f"{column}_id")
    sheet = import_sheet(technician, f"Sample,{column},Protein\nA,New,11")
    technician.send(f"/api/{route}/{old}/", method="delete")
    technician.send(f"/api/imports/{sheet}/undo/")
    sample = Sample.objects.get()
    assert (getattr(sample, f"{column}_id"), sample.values.get().number) == (None, 10)
