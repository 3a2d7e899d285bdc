import pytest

from grainqc.samples.models import DefectClass

MOISTURE = {"analyte": "moisture", "accept_max": 15}


def zones(verdict):
    return {result["name"]: result["zone"] for result in verdict["results"]}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({}, ("accept", "", 0, 25)),
        ({"moisture": 15.04}, ("accept", "", 0, 25)),
        ({"moisture": 15.05}, ("deduct", "Moisture", 0.12, 24.97)),
        ({"moisture": 16.5}, ("deduct", "Moisture", 1.8, 24.55)),
        ({"moisture": 16, "protein": 11.8}, ("deduct", "Protein", 3.2, 24.2)),
        ({"moisture": 16.55}, ("reject", "Moisture", 0, 0)),
        ({"germinative_capacity": 97.4, "protein": 11.8}, ("reject", "Germinative capacity", 0, 0)),
        ({"live_pests": "yes", "moisture": None}, ("reject", "Live pests", 0, 0)),
        ({"off_odour": None, "protein": 11.8}, ("incomplete", "Off odour", 0, None)),
    ],
)
def test_the_example_for_malting_barley(lab, values, expected):
    verdict = lab.verdict(lab.test(lab.receive(), **values))
    names = ("verdict", "deciding_name", "deduction_percent", "payable_tonnes")
    assert tuple(verdict[name] for name in names) == expected


def test_paddy_is_judged_on_rates_worked_out_from_masses(lab):
    sample = lab.receive(crop=2)
    lab.enter(sample, paddy_mass=200, brown_mass=160, milled_mass=140, head_mass=100)
    lab.enter(sample, moisture=13, off_odour="no", live_pests="no")
    verdict = lab.verdict(sample)
    assert (verdict["deciding_name"], verdict["deduction_percent"]) == ("Head rice rate", 2.5)
    assert verdict["results"][-1].items() >= {"factor": "MRR", "value": 70, "zone": ""}.items()


@pytest.mark.parametrize(
    ("rounding", "grams", "shown"),
    [("HALF_UP", 0.35, "0.4"), ("HALF_UP", 0.25, "0.3"), ("HALF_EVEN", 0.25, "0.2"), ("DOWN", 0.3, "0.3")],
)
def test_a_share_is_rounded_as_the_decimal_that_was_typed(lab, classes, rounding, grams, shown):
    lab.specify(
        {"kind": "mass", "classes": [classes["halves"]], "accept_max": 0.3}, rounding=f"ROUND_{rounding}"
    )
    lab.pick(sample := lab.receive(), {"halves": grams})
    (result,) = lab.verdict(sample)["results"]
    assert (result["text"], result["zone"]) == (shown, "reject" if shown == "0.4" else "accept")


def test_protein_is_converted_to_the_limits_basis_or_refused(lab):
    lab.specify({"analyte": "protein", "basis": "as-is", "accept_max": 10.5})
    lab.enter(sample := lab.receive(), protein=12)
    assert lab.verdict(sample)["verdict"] == "incomplete"
    lab.enter(sample, moisture=14)
    assert lab.verdict(sample)["results"][0].items() >= {"value": 10.3, "zone": "accept"}.items()


def test_a_sum_with_an_unassessed_class_or_fraction_never_passes(lab, classes):
    lab.specify({"kind": "mass", "classes": [classes["halves"], classes["ergot"]], "accept_max": 3})
    sample, clean = lab.receive(), {"halves": 0, "ergot": 0}
    *sieves, pan = sample.fractions()

    def note():
        verdict = lab.verdict(sample)
        assert verdict["verdict"] == "incomplete"
        return verdict["results"][0]["note"]

    for fraction in sieves:
        lab.pick(sample, clean, fraction=fraction.pk)
    assert "sieve mass" in note()
    lab.sieve(sample)
    assert note() == "1.0% of the sample's mass is not assessed."
    lab.pick(sample, {"halves": 0}, fraction=pan.pk)
    assert "not assessed" in note()
    lab.pick(sample, clean, fraction=pan.pk)
    assert lab.verdict(sample)["verdict"] == "accept"


def test_a_class_that_was_removed_does_not_drop_out_of_its_sum(lab, classes):
    lab.specify({"kind": "mass", "classes": [classes["halves"], classes["ergot"]], "accept_max": 3})
    DefectClass.objects.filter(pk=classes["ergot"]).update(archived=True)  # as 0.1.0 allowed
    lab.pick(sample := lab.receive(), {"halves": 0})
    assert lab.verdict(sample)["verdict"] == "incomplete"


def test_an_optional_limit_counts_only_if_there_is_a_result(lab):
    lab.specify(MOISTURE, {"analyte": "type", "expected": "Malting", "required": False})
    lab.enter(sample := lab.receive(), moisture=12)
    assert lab.verdict(sample)["verdict"] == "accept"
    lab.enter(sample, type="naked")
    assert zones(lab.verdict(sample)) == {"Moisture": "accept", "Type": "reject"}


def test_a_lot_is_judged_by_the_version_in_force_on_the_labs_day_of_receipt(lab, administrator):
    administrator.send("/api/labs/1/", {"time_zone": "Europe/Warsaw"}, "patch")
    lab.specify(MOISTURE)
    lab.specify(MOISTURE | {"accept_max": 13}, effective_from="2026-08-01")
    for received_at, zone in [("2026-07-31T21:59Z", "accept"), ("2026-07-31T22:01Z", "reject")]:
        lab.enter(sample := lab.receive(received_at=received_at), moisture=14)
        assert lab.verdict(sample)["verdict"] == zone


def test_the_named_sample_governs(lab, technician, manager, new_sample, sample):
    first = lab.test(lab.receive())
    second = lab.test(new_sample("second", lot=first.lot), moisture=20)
    assert lab.verdict(first)["verdict"] == "accept"
    assert "uses another sample" in technician.page(second.get_absolute_url())

    terms, seen = f"/api/lots/{first.lot_id}/terms/", lab.verdict(first)["revision"]
    technician.send(terms, {"sample": second.pk}, "patch", expect=403)
    manager.send(terms, {"sample": sample.pk}, "patch", expect=400)
    assert manager.send(terms, {"sample": second.pk, "revision": seen}, "patch")["verdict"] == "reject"
    manager.send(terms, {"sample": first.pk, "revision": seen}, "patch", expect=409)
    change = manager.read(f"/api/lots/{first.lot_id}/history/")["results"][0]
    assert change["differences"] == [
        {"field": "Sample for the verdict", "before": first.code, "after": "second"}
    ]


def test_a_sample_that_governs_no_lot_has_a_verdict_for_information(lab, viewer, sample):
    url = f"/api/samples/{sample.pk}/verdict/"
    assert viewer.read(url) == {"zone": "incomplete", "sentences": [], "results": []}
    lab.test(sample, moisture=20)
    assert (viewer.read(url)["zone"], zones(viewer.read(url))["Moisture"]) == ("reject", "reject")


def test_a_lots_history_tells_its_receipt_in_the_labs_time(lab, administrator):
    administrator.send("/api/labs/1/", {"time_zone": "Europe/Warsaw"}, "patch")
    sample = lab.receive(received_at="2026-07-31T22:01Z")
    assert "2026-08-01 00:01:00" in administrator.page(f"/lots/{sample.lot_id}/history/")


def test_a_crop_without_a_specification_says_so(lab, viewer, manager):
    sample = lab.receive(crop=manager.send("/api/crops/", {"name": "Oats"})["id"])
    assert "No specification" in viewer.page(sample.get_absolute_url())
    assert "No specification" in lab.sign(sample, expect=409, concession_reason="Why not")["detail"]
