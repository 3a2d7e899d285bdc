"""A lot never passes on the kinder part of its evidence."""

import pytest

from grainqc.captures.models import Extraction
from grainqc.results.models import Prediction


@pytest.fixture
def limit_sum(lab, classes):
    def specify(*names, accept_max, kind="mass", **options):
        limit = {"kind": kind, "classes": [classes[name] for name in names], "accept_max": accept_max}
        lab.specify(limit | options, {"analyte": "moisture", "accept_max": 15})
        lab.enter(sample := lab.receive(), moisture=12)
        return sample

    return specify


def first_result(lab, sample):
    return lab.verdict(sample)["results"][0]


@pytest.mark.parametrize("by_fraction", [("halves",), ("halves", "foreign matter")])
def test_a_sum_adds_what_was_picked_out_before_sieving_to_what_was_found_after(
    lab, technician, limit_sum, by_fraction
):
    sample = limit_sum("halves", "foreign matter", accept_max=3)
    lab.sieve(sample)
    lab.pick(sample, {"foreign matter": 5}, examined=250)
    for fraction in sample.fractions():
        found = {"halves": 0.15, "foreign matter": 0}
        lab.pick(sample, {name: found[name] for name in by_fraction}, examined=10, fraction=fraction.pk)

    assert first_result(lab, sample).items() >= {"value": 3.5, "zone": "reject", "source": "measured"}.items()
    cells = technician.read(f"/api/samples/{sample.pk}/contamination/")["cells"]
    assert (cells[0]["name"], cells[0]["share"]["value"]) == ("good", 96.5)


def test_of_two_results_the_weighed_one_counts_and_not_the_lower(lab, limit_sum):
    sample = limit_sum("halves", accept_max=3)
    lab.sieve(sample)
    lab.pick(sample, {"halves": 1}, analyte="damage_count", examined=1000)
    for fraction in sample.fractions():
        lab.pick(sample, {"halves": 1}, examined=25, fraction=fraction.pk)
    assert first_result(lab, sample).items() >= {"value": 4, "basis": "weighed", "zone": "reject"}.items()


@pytest.mark.parametrize("required", [True, False])
def test_one_class_far_over_its_sums_limit_rejects_without_the_others(lab, limit_sum, required):
    sample = limit_sum("halves", "ergot", accept_max=3, required=required)
    lab.pick(sample, {"halves": 10})
    assert lab.verdict(sample)["verdict"] == "reject"
    assert "Not assessed: ergot" in first_result(lab, sample)["note"]


def test_a_scan_that_the_model_cannot_read_is_not_taken_to_be_like_the_others(
    lab, limit_sum, kernel_model, scans
):
    sample = limit_sum("halves", accept_max=30, kind="count")
    scans.add(sample, {"good": 58, "halves": 2})
    lab.review(sample, scans)
    assert lab.verdict(sample)["verdict"] == "accept"
    broken = scans.add(sample, {"good": 10, "halves": 50})
    Prediction.objects.filter(extractions=broken.extraction).update(in_domain=False)
    assert lab.verdict(sample)["verdict"] == "review"


def test_a_doubtful_object_waits_for_a_look(lab, technician, limit_sum, scans):
    sample = limit_sum("foreign matter", accept_max=0.5)
    scans.label(capture := scans.add(sample))
    Extraction.objects.update(excluded=[{"reason": "doubtful", "objects": 1, "point": [3, 4]}])
    assert (result := first_result(lab, sample))["zone"] == "review"
    assert capture.name in result["note"]
    technician.send(f"/api/captures/{capture.pk}/", {"dismissed": [[3, 4]]}, "patch")
    assert lab.verdict(sample)["verdict"] == "accept"


def test_a_scan_that_failed_is_not_passed_over(lab, technician, limit_sum, scans):
    sample = limit_sum("halves", accept_max=3)
    scans.label(scans.add(sample))
    failed = technician.upload([scans.file({"halves": 12})], sample=sample.pk).json()
    technician.send(f"/api/jobs/{sample.captures.last().job_id}/cancel/")

    assert lab.verdict(sample)["verdict"] == "incomplete"
    assert failed["name"] in lab.sign(sample, expect=409, concession_reason="No time")["detail"]
    lab.manager.send(f"/api/captures/{failed['id']}/", method="delete")
    assert lab.sign(sample)["outcome"] == "accept"


@pytest.mark.parametrize("removal", [{"archived": True}, {"lot": None}])
def test_removing_the_governing_sample_does_not_promote_a_better_one(
    lab, technician, manager, new_sample, removal
):
    wet = lab.test(lab.receive(), moisture=20)
    dry = lab.test(new_sample("second", lot=wet.lot))
    technician.send(f"/api/samples/{wet.pk}/", removal, "patch")
    assert lab.verdict(dry)["verdict"] == "incomplete"
    assert "must choose another" in manager.page(wet.lot.get_absolute_url())
    assert manager.send(f"/api/lots/{dry.lot_id}/terms/", {"sample": dry.pk}, "patch")["verdict"] == "accept"


@pytest.mark.parametrize("stones", [4, 40])
def test_a_count_settles_a_limit_by_mass_only_if_it_is_zero(lab, limit_sum, stones):
    sample, counted = limit_sum("halves", "foreign matter", accept_max=0.5), {"analyte": "damage_count"}
    lab.pick(sample, {"halves": 0, "foreign matter": 0}, examined=1000, **counted)
    assert lab.verdict(sample)["verdict"] == "accept"
    lab.pick(sample, {"foreign matter": stones}, examined=1000, **counted)
    assert first_result(lab, sample).items() >= {"zone": "incomplete", "value": None}.items()
    assert "Weigh: foreign matter." in first_result(lab, sample)["note"]
    lab.pick(sample, {"halves": 5})
    assert lab.verdict(sample)["verdict"] == "reject"
    lab.pick(sample, {"halves": 0, "foreign matter": 0.4})
    assert first_result(lab, sample).items() >= {"zone": "accept", "basis": "weighed"}.items()


def test_a_fractions_defects_are_not_diluted_in_the_whole_portion(lab, technician, limit_sum, classes):
    lab.sieve(sample := limit_sum("halves", accept_max=0.5))
    place = {
        "analyte": "damage_mass",
        "fraction": sample.fractions()[-1].pk,
        "defect_class": classes["halves"],
    }
    url = f"/api/samples/{sample.pk}/values/"
    refusal = technician.send(url, [place | {"value": 0.8, "examined": 100}], expect=400)
    assert "this fraction weighs 1 g" in refusal["detail"]
    technician.send(url, [place | {"value": 0.8, "examined": 1}])
