import csv
import io

import numpy as np
import pytest
from openpyxl import load_workbook

from grainqc.captures.selectors import measurements_of


def weigh(technician, sample, grams):
    entries = zip(sample.fractions(), grams, strict=True)
    body = [{"analyte": "sieve_mass", "fraction": fraction.pk, "value": mass} for fraction, mass in entries]
    technician.send(f"/api/samples/{sample.pk}/values/", body)


def type_damage(technician, sample, analyte, class_id, amount, examined, fraction=None):
    entry = {"analyte": analyte, "defect_class": class_id, "value": amount, "examined": examined}
    technician.send(f"/api/samples/{sample.pk}/values/", [entry | {"fraction": fraction and fraction.pk}])


def test_typed_counts_give_wilson_intervals_and_leave_other_classes_unassessed(
    technician, sample, classes, shares
):
    type_damage(technician, sample, "damage_count", classes["sprouted"], 12, 2470)

    table = shares(sample)
    assert (table["sprouted"]["low"], table["sprouted"]["high"]) == pytest.approx((0.278, 0.847), abs=0.001)
    assert table["sprouted"]["source"] == "measured"
    assert table["ergot"] is None
    assert "All assessed defects" in table


def test_the_whole_sample_weights_each_fraction_by_its_mass(technician, sample, classes, shares):
    weigh(technician, sample, [60, 30, 8, 2])
    for fraction, grams in zip(sample.fractions(), [0.1, 0.2, 0.5, 5], strict=True):
        type_damage(technician, sample, "damage_mass", classes["halves"], grams, 10, fraction)

    halves = shares(sample, "mass")["halves"]
    assert halves["value"] == pytest.approx(0.6 * 1 + 0.3 * 2 + 0.08 * 5 + 0.02 * 50)
    assert halves["basis"] == "weighed"


def test_a_weighed_pan_that_nobody_examined_is_not_taken_for_clean(technician, sample, classes, shares):
    weigh(technician, sample, [60, 30, 5, 5])
    for fraction in sample.fractions()[:3]:
        type_damage(technician, sample, "damage_count", classes["halves"], 0, 2000, fraction)

    assert shares(sample, "mass", "pan")["halves"] is None
    assert shares(sample, "mass")["halves"]["high"] > 5
    assert "5.0% of the sample&#x27;s mass has not been examined" in technician.page(
        sample.get_absolute_url()
    )


def test_labels_alone_fill_the_table_with_mass_estimated_from_area(scans, sample, classes, shares):
    capture = scans.add(sample, {"good": 15, "halves": 5})
    scans.label(capture)

    mass = measurements_of(capture.extraction).features.column("area").astype(float) ** 1.5
    expected = 100 * mass[np.equal(scans.truth(capture), classes["halves"])].sum() / mass.sum()
    assert shares(sample)["halves"]["value"] == 25
    assert shares(sample, "mass")["halves"]["value"] == pytest.approx(expected, abs=0.001)


def test_a_few_chosen_labels_are_not_taken_for_the_whole_scan(scans, sample, classes, shares):
    capture = scans.add(sample, {"good": 15, "halves": 5})
    scans.label(capture, rows=[scans.truth(capture).index(classes["halves"])])

    halves = shares(sample)["halves"]
    assert (halves["value"], halves["provisional"]) == (5, True)
    assert halves["high"] > 90


def test_struck_objects_and_training_trays_do_not_count(technician, scans, sample, classes, shares):
    capture = scans.add(sample, {"good": 8, "halves": 3})
    scans.label(capture)
    scans.add(sample, {"ergot": 10}, tray_class=classes["ergot"])
    row = scans.truth(capture).index(classes["halves"])
    technician.send(
        f"/api/samples/{sample.pk}/labels/",
        [{"extraction": capture.extraction_id, "row": row, "struck": True}],
    )

    table = shares(sample)
    assert (table["halves"]["value"], table["halves"]["n"], table["ergot"]["value"]) == (20, 10, 0)


def test_scans_with_and_without_a_scale_never_share_a_histogram(technician, scans, sample):
    scans.add(sample)
    scans.add(sample, resolution=96)  # a tag that no scanner writes

    sizes = technician.read(f"/api/samples/{sample.pk}/sizes/")
    assert [(found["name"], found["unit"], found["n"]) for found in sizes[:2]] == [
        ("length", "mm", 12),
        ("length", "px", 12),
    ]
    assert 7 < sizes[0]["mean"] < 10


def test_exports_hold_the_table_and_keep_names_as_text(technician, new_sample, classes):
    sample = new_sample('=1+1"/')
    type_damage(technician, sample, "damage_count", classes["ergot"], 1, 200)
    url = f"/api/samples/{sample.pk}/contamination/?export="

    rows = list(csv.DictReader(technician.get(url + "csv").getvalue().decode("utf-8-sig").splitlines()))
    ergot = next(row for row in rows if (row["class"], row["by"]) == ("ergot", "count"))
    assert (ergot["sample"], ergot["share_percent"]) == ("'=1+1\"/", "0.5")
    assert next(row for row in rows if row["class"] == "halves")["source"] == "not assessed"
    cell = load_workbook(io.BytesIO(technician.get(url + "xlsx").getvalue())).active["A2"]
    assert (cell.value, cell.data_type) == ('=1+1"/', "s")
