"""Typing lab values, on the page and through the API."""

import re
from decimal import Decimal

import pytest
from django.utils import timezone

from grainqc.samples.lab_methods import pooled_damage, sieve_result
from grainqc.samples.models import Analyte, Crop, Cultivar, LabValue, Sample
from grainqc.samples.selectors import lab_values_of


class Page:
    """The page of boxes as it stood when it was opened."""

    def __init__(self, person, sample, opened_at=""):
        self.person, self.url = person, f"/samples/{sample.pk}/values/"
        html = person.page(opened_at or self.url)
        boxes = re.findall(r'<input name="([^"]+)" value="([^"]*)" aria-label="([^"]+)"', html)
        self.names = {label: name for name, _, label in boxes}
        self.texts = {name: text for name, text, _ in boxes}
        self.stamp = re.search(r'name="stamp" value="([^"]*)"', html)[1]

    def save(self, typed):
        typed = {self.names[label]: text for label, text in typed.items()}
        return self.person.post(self.url, self.texts | typed | {"stamp": self.stamp})


@pytest.fixture
def sieved(sample):
    def entries(*masses, replicate=1):
        return [
            {"analyte": "sieve_mass", "fraction": fraction.pk, "value": mass, "replicate": replicate}
            for fraction, mass in zip(sample.fractions(), masses, strict=False)
        ]

    return entries


@pytest.fixture
def counted(classes):
    return lambda name, value, examined=100, **more: (
        {"analyte": "damage_count", "defect_class": classes[name], "value": value, "examined": examined}
        | more
    )


@pytest.mark.parametrize(
    ("typed", "number"),
    [
        ("12,5", 12.5),
        (" 12.5 g", 12.5),
        ("1 234,5", 1234.5),
        ("1.234", 1.234),
        (1.234, 1.234),
        ("−0", 0),
        (1e-9, 0),
    ],
)
def test_a_number_is_read_as_people_type_it(sample, enter, typed, number):
    assert enter(sample, test_portion=typed)[0]["value"] == number


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"test_portion": "1,234"}, "could be 1234 or 1.234"),
        ({"test_portion": "1e400"}, "too large"),
        ({"test_portion": 1e9}, "too large"),
        ({"test_portion": -1}, "below the lowest"),
        ({"protein": "NaN"}, "not a number"),
        ({"protein": True}, "not a number"),
        ({"protein": [10]}, "not a number"),
        ({"type": "feed"}, "not one of: malting, naked"),
        ({"sieve_mass": 10}, "needs a size fraction"),
        ({"damage_count": 10}, "need a defect class"),
        ({"BRR": 0.82}, "looks like a fraction of 1 for 82%"),
        ({"MRR": 60, "HRR": 70}, "HRR 70% is above MRR 60%"),
        ({"BRR": 60, "HRR": 70}, "HRR 70% is above BRR 60%"),
        ({"paddy_mass": 200, "head_mass": 150, "MRR": 70}, "HRR 75% is above MRR 70%"),
        ({"paddy_mass": 200, "head_mass": 120, "HRR": 85}, "the masses make it 60%"),
        ({"paddy_mass": 0, "head_mass": 0}, "must be above 0 g"),
        ({"brown_mass": 100, "milled_mass": 101}, "is above the brown rice mass"),
    ],
)
def test_one_bad_value_stops_all_and_names_the_cause(sample, enter, stored, values, cause):
    assert cause in enter(sample, expect=400, moisture=12, **values)
    assert stored() == {}


def test_a_milling_rate_is_checked_against_stored_replicates(sample, enter):
    enter(sample, MRR=60)
    assert "is above MRR" in enter(sample, {"analyte": "HRR", "value": 65, "replicate": 2}, expect=400)


def test_the_reference_value_sums_up_the_replicates(sample, enter, reference):
    second = {"protein": 11, "off_odour": "yes", "type": "naked", "HRR": 62}
    entries = [{"analyte": key, "value": value, "replicate": 2} for key, value in second.items()]
    enter(sample, *entries, protein=10, off_odour=False, type="malting", paddy_mass=200, head_mass=120)
    assert [reference("S-1", key) for key in second] == [Decimal("10.5"), True, None, 61]


def test_the_type_comes_from_the_cultivar_unless_it_is_typed(new_sample, enter, reference):
    sample = new_sample(
        "A",
        cultivar=Cultivar.objects.create(crop=Crop.objects.get(name="Barley"), name="Gawrosz", type="Naked"),
    )
    assert reference("A", "type") == "naked"
    enter(sample, type="MALTING")
    assert reference("A", "type") == "malting"


def test_the_page_saves_replaces_and_withdraws(technician, manager, sample, stored):
    typed = {"Moisture (%), 1": "12,5", "Moisture (%), 2": "13", "Protein (%, dry matter), 1": "10"}
    assert Page(technician, sample).save(typed).status_code == 302
    Page(manager, sample).save({"Moisture (%), 1": "12.6", "Moisture (%), 2": " "})
    assert stored() == {"S-1 moisture 1": 12.6, "S-1 protein 1": 10}
    assert [str(value.entered_by) for value in LabValue.objects.all()] == ["manager", "technician"]
    history = technician.read(f"/api/samples/{sample.pk}/history/")["results"]
    assert (history[0]["by"], history[0]["differences"]) == (
        "manager",
        [{"field": "Value", "before": "12.5", "after": "12.6"}],
    )


def test_sieve_masses_are_typed_on_the_sample_page_itself(technician, sample, stored):
    Page(technician, sample, sample.get_absolute_url()).save({"Test portion (g)": "100", "pan (g)": "3"})
    assert stored() == {"S-1 test_portion 1": 100, "S-1 sieve_mass pan 1": 3}


def test_a_refusal_keeps_what_was_typed(technician, sample, stored):
    answer = Page(technician, sample).save({"Moisture (%), 1": "12", "Moisture (%), 2": "<i>"})
    assert "is not a number" in answer.text
    assert 'value="12"' in answer.text
    assert "<i>" not in answer.text
    assert stored() == {}


@pytest.mark.parametrize("meanwhile", [{"moisture": 13}, {"moisture": None}, {"protein": 10}])
def test_a_stale_page_overwrites_nothing(technician, sample, enter, stored, meanwhile):
    enter(sample, moisture=12)
    page = Page(technician, sample)
    enter(sample, **meanwhile)
    before = stored()
    assert "Someone else changed" in page.save({"Moisture (%), 1": "14"}).text
    assert stored() == before


def test_a_conflict_shows_both_values_and_saving_again_keeps_what_the_other_added(technician, sample, enter):
    page = Page(technician, sample)
    enter(sample, moisture=13, protein=10)
    conflict = page.save({"Moisture (%), 1": "14"})
    assert "Moisture: now “13”, yours “14”." in conflict.text

    sheet = conflict.context["sheet"]
    boxes = {box.name: box.text for row in sheet.results for box in row.boxes}
    technician.post(page.url, boxes | {"stamp": sheet.stamp})
    assert dict(sample.values.values_list("analyte__key", "number")) == {"moisture": 14, "protein": 10}


def test_saving_the_same_values_twice_is_no_conflict(technician, sample):
    page = Page(technician, sample)
    assert [page.save({"Moisture (%), 1": "14"}).status_code for _ in range(2)] == [302, 302]


def test_saving_the_page_leaves_alone_what_was_not_touched(
    technician, sample, enter, sieved, counted, stored
):
    enter(
        sample,
        *sieved(1, 2, replicate=2),
        counted("halves", 2),
        counted("halves", 3, replicate=2),
        protein=10,
    )
    Analyte.objects.filter(key="protein").update(maximum=9)
    before = stored()
    assert Page(technician, sample).save({"Moisture (%), 1": "12"}).status_code == 302
    assert stored() == before | {"S-1 moisture 1": 12}


def test_every_replicate_of_sieving_and_damage_can_be_corrected_on_the_page(
    technician, sample, enter, sieved, counted, stored
):
    enter(sample, *sieved(1, replicate=2), counted("halves", 3, replicate=2))
    Page(technician, sample).save({"over 2.8 mm (g), 2": "5", "Damage count, halves, 2": "4"})
    assert stored() == {"S-1 sieve_mass over 2.8 mm 2": 5, "S-1 damage_count halves 2": 4}


def test_one_place_given_twice_is_refused(sample, enter):
    assert "twice" in enter(sample, {"analyte": "protein", "value": 10}, protein=11, expect=400)


def test_sieve_shares_wait_for_every_fraction(sample, enter, sieved):
    enter(sample, *sieved(70, 20, 7), test_portion=100)
    assert sieve_result(sample.fractions(), lab_values_of(sample)) is None
    enter(sample, *sieved(70, 20, 7, 3), *sieved(60, 20, 15, 5, replicate=2), *sieved(1, replicate=3))
    sieving = sieve_result(sample.fractions(), lab_values_of(sample))
    assert (sieving.full_percent, sieving.screenings_percent) == (85, 4)


@pytest.mark.parametrize(
    ("masses", "status"), [((70, 20, 7, 2), 200), ((70, 20, 7, 1.9), 400), ((70, 32), 400)]
)
def test_sieve_masses_add_up_to_the_portion_within_the_tolerance(
    sample, enter, sieved, stored, masses, status
):
    enter(sample, *sieved(*masses), test_portion=100, expect=status)
    assert bool(stored()) == (status == 200)


def test_a_portion_of_nothing_does_not_switch_the_sum_off(sample, enter, sieved):
    assert "test portion is 0 g" in enter(sample, *sieved(70), test_portion=0, expect=400)


def test_another_crops_fractions_and_classes_are_refused(new_sample, enter, sieved, counted):
    rice = new_sample("R", crop=Crop.objects.get(name="Rice"))
    assert "not a fraction of the sieves" in enter(rice, *sieved(1), expect=400)
    assert "is a class of Barley, not Rice" in enter(rice, counted("halves", 1), expect=400)


@pytest.mark.parametrize(
    ("tallies", "cause"),
    [
        ([("good", 90)], "give only the defects"),
        ([("halves", 1, None)], "give the amount examined"),
        ([("halves", 1, 100), ("ergot", 1, 200)], "the same for every class"),
        ([("halves", 1.5)], "whole numbers"),
        ([("halves", 60), ("ergot", 41)], "add up to 101, but only 100"),
    ],
)
def test_an_impossible_tally_is_refused(sample, enter, counted, tallies, cause):
    assert cause in enter(sample, *(counted(*tally) for tally in tallies), expect=400)


def test_tallies_pool_only_the_classes_sought_in_every_replicate(sample, enter, counted, classes):
    enter(sample, counted("halves", 2), counted("ergot", 1), counted("halves", 3, 200, replicate=2))
    assert pooled_damage(lab_values_of(sample), "damage_count", None) == ({classes["halves"]: 5}, 300)


@pytest.mark.parametrize(("closed", "cause"), [("locked_at", "has been signed"), ("archived", "is archived")])
def test_a_signed_or_archived_sample_takes_no_values(technician, sample, enter, stored, closed, cause):
    page = Page(technician, sample)
    Sample.objects.update(**{closed: timezone.now() if closed == "locked_at" else True})
    assert cause in enter(sample, moisture=12, expect=409)
    assert cause in page.save({"Moisture (%), 1": "12"}).text
    assert stored() == {}


def test_a_viewer_reads_values_but_types_none(viewer, sample, enter):
    enter(sample, moisture=12)
    [value] = viewer.read("/api/lab-values/", sample=sample.pk)["results"]
    assert (value["value"], value["entered_by"]) == (12, "technician")
    viewer.send(f"/api/samples/{sample.pk}/values/", [{"analyte": "moisture", "value": 1}], expect=403)
    assert viewer.get(f"/samples/{sample.pk}/values/").status_code == 403
