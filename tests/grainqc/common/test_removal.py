"""A record that another needs cannot be removed, by `DELETE` or by archiving it."""

import pytest
from django.urls import reverse

from grainqc.calibrations.models import ModelVersion
from grainqc.captures.models import Instrument
from grainqc.samples.models import Analyte, Crop, DefectClass, Lab
from tests.support.deliveries import Deliveries


def api_url(record):
    return reverse(f"api:{record._meta.model_name}-detail", args=[record.pk])


@pytest.fixture
def refusal(manager):
    """Try both ways to remove a record, and return the message."""

    def attempt(record):
        deleted = manager.send(api_url(record), method="delete", expect=409)
        assert manager.send(api_url(record), {"archived": True}, "patch", expect=409) == deleted
        assert not manager.read(api_url(record))["archived"]
        return deleted["detail"]

    return attempt


def test_the_default_crop_and_a_crops_sieves_stay(refusal, administrator):
    barley, oats = Lab.current().default_crop, Crop.objects.create(name="Old oats", archived=True)
    assert "(default crop)" in refusal(barley)
    assert "crop “Barley”" in refusal(barley.sieve_set)
    administrator.send(api_url(Lab.current()), {"default_crop": oats.pk}, "patch", expect=400)


def test_what_an_active_model_needs_stays_until_it_is_retired(refusal, manager):
    crop, analyte = Crop.objects.create(name="Spelt"), Analyte.objects.create(key="zinc", name="Zinc")
    instrument, defect = Instrument.objects.filter(pipeline="spectra").first(), crop.defect_classes.last()
    binding = {"pipeline": "spectra", "crop": crop, "instrument": instrument, "targets": "zinc"}
    model = ModelVersion.objects.create(
        **binding, version=1, status="active", class_ids=[defect.pk], report={}
    )
    for record in (crop, analyte, instrument, defect):
        assert f"model “{model}”" in refusal(record)

    ModelVersion.objects.update(status="retired")
    manager.send(api_url(instrument), method="delete")
    assert str(instrument) in manager.send(f"/api/models/{model.pk}/activate/", expect=409)["detail"]


def test_what_a_specification_requires_stays_while_it_has_lots_to_judge(
    refusal, technician, manager, classes
):
    lab, zinc = Deliveries(technician, manager), Analyte.objects.create(key="zinc", name="Zinc")
    ergot = {"kind": "mass", "classes": [classes["ergot"]], "accept_max": 1}
    lab.specify({"analyte": "zinc", "accept_max": 5}, ergot)
    assert "(example) v2”" in refusal(zinc)
    assert "(example) v2”" in refusal(DefectClass.objects.get(pk=classes["ergot"]))

    sample = lab.receive(received_at="2020-06-01T12:00Z")
    lab.specify(ergot, effective_from="2021-01-01")
    assert "(example) v2”" in refusal(zinc)
    technician.send(f"/api/lots/{sample.lot_id}/", {"received_at": "2021-06-01T12:00Z"}, "patch")
    manager.send(api_url(zinc), method="delete")
