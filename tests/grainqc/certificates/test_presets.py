"""What a new lab starts with, and the question that hides the crops it does not test."""

import pytest

from grainqc.accounts.services import setup_key
from grainqc.certificates import presets as example_specifications
from grainqc.certificates.models import Specification
from grainqc.samples import presets
from grainqc.samples.models import Analyte, Crop, Lab

SOUND_WHEAT = {"moisture": 13, "protein": 12, "test_weight": 78, "falling_number": 300}
RICE, WHEAT = 2, 3


def test_each_crop_has_its_own_classes_and_a_default_specification(db):
    names = {crop.name: {defect.name for defect in crop.defect_classes.all()} for crop in Crop.objects.all()}
    assert "dark ends" in names["Barley"] - names["Wheat"] - names["Rice"]
    assert "Fusarium-damaged" in names["Wheat"]
    assert "chalky" in names["Rice"]
    assert [s.crop.name for s in Specification.objects.filter(is_default=True)] == list(names)


def test_barley_is_rejected_for_any_ergot_and_needs_no_three_day_test(lab):
    sample = lab.test(lab.receive())
    assert not sample.values.filter(analyte__key="germination")
    assert lab.verdict(sample)["verdict"] == "accept"
    lab.pick(sample, {"ergot": 0.01})
    assert lab.verdict(sample).items() >= {"verdict": "reject", "deciding_name": "Ergot"}.items()


@pytest.mark.parametrize(
    ("values", "found", "deciding"),
    [
        ({}, {}, ""),
        ({"falling_number": 180}, {}, "Falling number"),
        ({"DON": 1500}, {}, "Deoxynivalenol"),
        ({}, {"Fusarium-damaged": 2, "extraneous matter": 1.5}, "Miscellaneous impurities"),
        ({}, {"ergot": 0.06}, "Ergot"),
    ],
)
def test_the_example_for_wheat(lab, values, found, deciding):
    sample = lab.receive(crop=WHEAT)
    lab.enter(sample, off_odour="no", live_pests="no", **SOUND_WHEAT | values)
    lab.pick(sample, {defect.name: 0 for defect in sample.crop.defect_classes.filter(is_sound=False)} | found)
    verdict = lab.verdict(sample)
    assert (verdict["verdict"], verdict["deciding_name"]) == ("reject" if deciding else "accept", deciding)


def test_a_lab_that_exists_gets_no_new_presets(db):
    Specification.objects.filter(crop=WHEAT).update(name="Ours")
    Analyte.objects.filter(key="DON").update(key="toxin")
    presets.install_presets()
    example_specifications.install_presets()
    assert (Specification.objects.count(), Analyte.objects.filter(key="DON").count()) == (4, 0)


def test_the_first_start_asks_the_kind_of_lab_and_hides_the_rest(db, client):
    def shown():
        lists = ("crops", "specifications", "analytes", "defect-classes", "sieve-sets", "deliveries/new")
        text = " ".join(client.get(f"/{name}/").text for name in lists)
        words = (
            "Malting barley",
            "dark ends",
            "Barley slots",
            "Head rice rate",
            "Falling number",
            "Moisture",
        )
        return [word for word in words if word in text]

    password = "barley in the morning"
    account = {"username": "eve", "password1": password, "password2": password}
    question = client.post(f"/setup/{setup_key()}/", account, follow=True).text
    assert "What kind of lab is this?" in question
    assert " checked" not in question
    assert len(everything := shown()) == 6
    assert "Tick at least one" in client.post("/crops/tested/").text

    client.post("/crops/tested/", {"crops": [RICE]})
    assert shown() == ["Head rice rate", "Moisture"]
    assert "Malting barley" in client.get("/specifications/?archived=1").text
    delivery = client.post("/deliveries/new/", {"supplier": "Delta"}, follow=True)
    assert delivery.context["lot"].crop_id == RICE

    client.post("/crops/tested/", {"crops": [1, RICE, WHEAT]})
    assert (shown(), Lab.current().default_crop_id) == (everything, RICE)
