"""The intake screen's inputs, its saving of values, and the driver's slip."""

import re

import pytest

from grainqc.arrivals.models import BenchSession
from grainqc.arrivals.services.benches import open_at_bench
from grainqc.captures.models import Instrument
from tests.support.deliveries import Deliveries


@pytest.fixture
def lab(technician, manager):
    return Deliveries(technician, manager)


def screen(sample):
    return f"/lots/{sample.lot_id}/intake/"


def inputs(person, sample):
    """The name of each input, by its label without the unit."""
    values = person.get(screen(sample)).context["values"]
    return {
        box.label.partition(" (")[0]: box.name for box in [*values.results, *values.sieve, *values.damage]
    }


def test_it_asks_only_for_what_the_specification_needs(lab, technician):
    barley = inputs(technician, sample := lab.receive())
    assert barley.keys() >= {"Moisture", "Germinative capacity", "pan", "Amount examined", "ergot"}
    assert "Germination energy" not in barley
    assert list(inputs(technician, lab.receive(crop=2)))[2:] == [
        *("Moisture", "Brown rice rate", "Head rice rate", "Paddy mass", "Brown rice mass", "Head rice mass")
    ]
    lab.specify({"analyte": "protein", "basis": "as-is", "accept_max": 12})
    assert list(inputs(technician, sample)) == ["Protein", "Moisture"]


def test_a_value_from_elsewhere_is_never_overwritten_unseen(lab, technician):
    names = inputs(technician, sample := lab.receive())

    def save(label, text, was=""):
        posted = {"sample": sample.pk, names[label]: text, f"was-{names[label]}": was}
        answer = technician.post(screen(sample), posted).json()
        return answer["stored"][names[label]], answer["error"]

    lab.enter(sample, moisture=14.2)
    assert save("Protein", "10,5") == ("10.5", "")
    stored, error = save("Moisture", "13")
    assert (stored, "has just entered “14.2”" in error) == ("14.2", True)
    assert save("Moisture", "13", was="14.2") == ("13", "")
    assert save("Moisture", "130", was="13")[0] == "13"
    assert save("Moisture", "", was="13") == ("", "")


def test_a_screen_left_open_cannot_write_to_a_signed_sample_or_its_retest(lab, technician):
    sample = lab.test(lab.receive())
    posted = {"sample": sample.pk, inputs(technician, sample)["Moisture"]: "20"}
    lab.sign(sample)
    assert "has been signed" in technician.post(screen(sample), posted).json()["error"]
    lab.reopen(sample, retest=True)
    assert "Reload" in technician.post(screen(sample), posted).json()["error"]
    assert not sample.retests.get().values.exists()


@pytest.mark.parametrize(("moisture", "words"), [(16, "Deduction: 1.2%"), (20, "Rejected")])
def test_the_slip_states_a_verdict_only_once_it_is_signed(lab, technician, moisture, words):
    def slip():
        return re.search(r'<section id="slip".*', technician.page(screen(sample)), re.DOTALL)[0]

    sample = lab.test(lab.receive(destination="Silo 2"), moisture=moisture)
    assert "Do not unload" in slip()
    assert "Moisture" not in slip()
    lab.sign(sample)
    assert words in slip()
    assert ("Silo 2" in slip()) == (moisture == 16)


def test_the_next_truck_keeps_the_crop_and_frees_the_bench(lab, technician):
    sample = lab.receive(crop=2)
    open_at_bench(sample, Instrument.objects.first(), technician.user)
    form = technician.post(screen(sample), {"next_truck": ""}, follow=True)
    assert form.context["form"]["crop"].value() == "2"
    assert screen(sample) in form.text
    assert not BenchSession.objects.open()


def test_a_lot_with_no_sample_or_no_specification_says_so(lab, technician, manager):
    bare = technician.send("/api/lots/", {"code": "L-1"})["id"]
    assert "The lot has no sample" in technician.page(f"/lots/{bare}/intake/")
    oats = manager.send("/api/crops/", {"name": "Oats"})["id"]
    assert "No specification applies" in manager.page(screen(lab.receive(crop=oats)))
