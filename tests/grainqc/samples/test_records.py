"""Samples, lots and the reference data that they rely on."""

import pytest
from django.utils import timezone

from grainqc.samples.models import Analyte, Crop, Lab, Sample, SieveSet


@pytest.fixture
def add(manager):
    return lambda slug, expect=201, **fields: manager.send(f"/api/{slug}/", fields, expect=expect)


@pytest.fixture
def edit(administrator):
    return lambda kind, pk, expect=200, **fields: administrator.send(
        f"/api/{kind}/{pk}/", fields, "patch", expect
    )


@pytest.fixture
def crops(db):
    return dict(Crop.objects.values_list("name", "id"))


def test_a_sample_needs_only_a_code_which_is_unique_in_any_case(add, crops):
    sample = add("samples", code=" ab-1 ")
    assert (sample["code"], sample["crop"], sample["sieve_set"]) == (
        "ab-1",
        crops["Barley"],
        SieveSet.objects.get().pk,
    )
    assert "already in use" in str(add("samples", 400, code="AB-1"))


def test_a_sample_follows_its_lot_and_a_retest_its_original(add, crops):
    cultivar = add("cultivars", crop=crops["Rice"], name="Koshi")["id"]
    lot = add("lots", code="L", cultivar=cultivar)["id"]
    first = add("samples", code="A", lot=lot)
    retest = add("samples", code="B", retest_of=first["id"])
    for sample in (first, retest):
        assert [sample[key] for key in ("lot", "crop", "cultivar", "sieve_set")] == [
            lot,
            crops["Rice"],
            cultivar,
            None,
        ]


def test_crops_must_agree(add, crops):
    cultivar = add("cultivars", crop=crops["Rice"], name="Koshi")["id"]
    lot = add("lots", code="L", crop=crops["Rice"])["id"]
    assert "L is Rice, not Wheat" in str(add("samples", 400, code="A", lot=lot, crop=crops["Wheat"]))
    assert "variety of Rice" in str(add("samples", 400, code="A", cultivar=cultivar, crop=crops["Wheat"]))


def test_retests_cannot_form_a_circle(add, edit):
    first = add("samples", code="A")["id"]
    retest = add("samples", code="B", retest_of=first)["id"]
    assert "retest of itself" in str(edit("samples", first, 400, retest_of=retest))


def test_an_edit_of_a_stale_revision_is_refused(sample, edit):
    edit("samples", sample.pk, notes="first", revision=1)
    assert "Someone else changed" in edit("samples", sample.pk, 409, notes="second", revision=1)["detail"]


def test_a_signed_sample_cannot_be_edited_or_removed(sample, edit, manager):
    Sample.objects.update(locked_at=timezone.now())
    assert "has been signed" in edit("samples", sample.pk, 409, code="other")["detail"]
    manager.send(f"/api/samples/{sample.pk}/", method="delete", expect=409)


def test_a_sample_with_values_is_archived_and_one_without_is_deleted(sample, new_sample, enter, manager):
    enter(sample, moisture=12)
    for each in (sample, new_sample("empty")):
        manager.send(f"/api/samples/{each.pk}/", method="delete")
    assert list(Sample.objects.values_list("code", "archived")) == [("S-1", True)]


def test_what_stored_values_mean_cannot_change(sample, enter, add, edit, crops):
    pan, protein = sample.fractions()[-1], Analyte.objects.get(key="protein")
    enter(sample, {"analyte": "sieve_mass", "fraction": pan.pk, "value": 1}, protein=10)
    assert "basis" in edit("analytes", protein.pk, 400, basis="as-is")
    assert "aperture_mm" in edit("fractions", pan.pk, 400, aperture_mm=1)
    assert "crop" in edit("samples", sample.pk, 400, crop=crops["Rice"])
    assert "without this fraction" in str(
        add("fractions", 409, sieve_set=pan.sieve_set_id, name="x", aperture_mm=2)
    )
    assert edit("analytes", protein.pk, name="Crude protein")["name"] == "Crude protein"


def test_a_weighed_sample_keeps_its_sieves_when_the_crop_takes_others(sample, enter, add, edit):
    enter(sample, {"analyte": "sieve_mass", "fraction": sample.fractions()[0].pk, "value": 1})
    other = add("sieve-sets", name="Other")["id"]
    edit("crops", sample.crop_id, sieve_set=other)
    assert edit("samples", sample.pk, notes="x")["sieve_set"] == sample.sieve_set_id
    assert add("samples", code="B")["sieve_set"] == other


def test_what_calculations_rely_on_stays(edit, add, classes):
    assert (
        "Calculations rely"
        in edit("analytes", Analyte.objects.get(key="head_mass").pk, 409, unit="kg")["detail"]
    )
    assert "needs its class of sound" in edit("defect-classes", classes["good"], 409, archived=True)["detail"]
    assert "one lab" in edit("labs", Lab.current().pk, 409, archived=True)["detail"]


def test_an_analyte_must_make_sense(add):
    assert "categories" in add(
        "analytes", 400, key="colour", name="Colour", kind="category", categories="pale"
    )
    assert "maximum" in add("analytes", 400, key="oil", name="Oil", minimum=5, maximum=1)


def test_a_new_crop_starts_with_classes_of_which_one_is_sound(add, viewer):
    classes = viewer.read("/api/defect-classes/", crop=add("crops", name="Oats")["id"])["results"]
    assert ([each["name"] for each in classes if each["is_sound"]], len(classes)) == (["good"], 11)


def test_reference_data_takes_a_manager(technician):
    assert "Manager" in technician.send("/api/analytes/", {"key": "oil", "name": "Oil"}, expect=403)["detail"]


def test_only_a_category_can_default_to_the_cultivars_type(manager):
    ash = {"key": "ash", "name": "Ash", "from_cultivar": True}
    assert "from_cultivar" in manager.send("/api/analytes/", ash, expect=400)
