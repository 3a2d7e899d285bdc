"""A verdict asks for the labels that can change it, and no others."""

import numpy as np
import pytest

from grainqc.captures.models import Extraction
from grainqc.captures.services.extraction import store_outlines
from grainqc.results.models import VisualCheck


@pytest.fixture
def limit(classes):
    def on(*names, **bounds):
        return {"kind": "mass", "classes": [classes[name] for name in names], **bounds}

    return on


def left(lab, sample):
    return lab.technician.read(f"/api/samples/{sample.pk}/review/")["left"]


def certificate_text(lab, sample):
    return " ".join(lab.pages(lab.sign(sample)["pdf"]))


def test_nested_limits_over_fractions_are_settled_as_labelling_everything_settles_them(
    lab, kernel_model, scans, limit
):
    lab.specify(
        limit("halves", accept_max=1, deduct_max=20, deduction_percent=2),
        limit("halves", accept_max=30, kind="count", name="By count"),
    )
    lab.sieve(sample := lab.receive(), (70, 30, 0, 0))
    mixes = {"good": 150, "halves": 3}, {"good": 80, "halves": 12}
    captures = [
        scans.add(sample, mix, fraction=f.pk) for mix, f in zip(mixes, sample.fractions(), strict=False)
    ]
    progress = f"/samples/{sample.pk}/kernels/progress/"
    assert "Enough reviewed" not in lab.technician.page(progress)

    promised = left(lab, sample)
    assert promised <= lab.review(sample, scans) <= min(promised + 10, 40)
    assert left(lab, sample) == 0
    assert "Enough reviewed" in lab.technician.page(progress)
    early = lab.judged(sample)
    for capture in captures:
        scans.label(capture)
    full = lab.judged(sample)
    assert [r["zone"] for r in early] == [r["zone"] for r in full] == ["deduct", "accept"]
    assert early[0]["value"] == pytest.approx(full[0]["value"], abs=0.5)


def test_the_lots_interval_holds_nothing_up_and_a_least_portion_asks_for_grain(
    lab, kernel_model, scans, limit
):
    lab.specify(limit("halves", accept_max=3))
    scans.add(sample := lab.receive(), {"good": 100})
    assert lab.review(sample, scans) <= 30
    (result,) = lab.judged(sample)
    assert (result["zone"], result["high"] > 3) == ("accept", True)

    lab.specify(limit("halves", accept_max=3), least_kernels=150, least_grams=100)
    verdict = lab.verdict(sample)
    assert (verdict["verdict"], left(lab, sample)) == ("incomplete", None)
    assert (
        verdict["results"][0]["note"]
        == "Only 100 kernels were examined. The specification needs 150. Add more grain."
    )
    lab.pick(sample, {"halves": 0}, examined=50)
    assert "Only 50 g was sorted" in lab.judged(sample)[0]["note"]
    lab.pick(sample, {"halves": 0}, examined=100)
    assert lab.verdict(sample)["verdict"] == "accept"


def test_a_class_that_the_model_does_not_know_needs_a_visual_check(
    lab, kernel_model, scans, limit, classes, viewer
):
    lab.specify(limit("ergot", accept_max=0), limit("halves", "ergot", accept_max=10))
    capture = scans.add(sample := lab.receive(), {"good": 60})
    url, ergot = f"/api/samples/{sample.pk}", {"classes": [classes["ergot"]]}
    assert [r["value"] for r in lab.judged(sample)] == [None, None]
    assert "None seen" in lab.technician.page(sample.get_absolute_url())
    viewer.send(f"{url}/visual-check/", ergot, expect=403)
    lab.technician.send(f"{url}/visual-check/", {"classes": [classes["good"]]}, expect=400)

    for _twice in range(2):
        lab.technician.send(f"{url}/visual-check/", ergot)
    assert lab.review(sample, scans) <= 30
    assert lab.verdict(sample)["verdict"] == "accept"
    lab.technician.send(f"{url}/visual-check/", ergot | {"none_seen": False})
    assert lab.verdict(sample)["verdict"] == "incomplete"
    assert VisualCheck.history.count() == 2

    lab.technician.send(f"{url}/visual-check/", ergot)
    kernel = {"extraction": capture.extraction_id, "row": 0}
    lab.technician.send(f"{url}/labels/", [kernel | {"defect_class": classes["ergot"]}])
    assert lab.verdict(sample)["verdict"] == "reject"
    lab.technician.send(f"{url}/labels/", [kernel | {"defect_class": classes["good"]}])
    assert "ergot none seen visual check" in certificate_text(lab, sample)
    lab.technician.send(f"{url}/visual-check/", ergot | {"none_seen": False}, expect=409)


@pytest.mark.parametrize("is_sieved_before_scanning", [False, True])
def test_none_seen_does_not_stand_beside_what_was_weighed_in_the_pan(
    lab, kernel_model, scans, limit, classes, is_sieved_before_scanning
):
    lab.specify(limit("ergot", accept_max=0.001, deduct_max=5, deduction_percent=1))
    lab.sieve(sample := lab.receive())
    *sieves, pan = sample.fractions()
    for place in [{"fraction": sieve.pk} for sieve in sieves] if is_sieved_before_scanning else [{}]:
        scans.add(sample, {"good": 20}, **place)
    lab.technician.send(f"/api/samples/{sample.pk}/visual-check/", {"classes": [classes["ergot"]]})
    lab.pick(sample, {"ergot": 0.5}, fraction=pan.pk, examined=1)

    assert lab.verdict(sample)["verdict"] == "incomplete"
    assert "Pick it out of the whole portion" in lab.technician.page(sample.get_absolute_url())
    lab.pick(sample, {"ergot": 0.5})
    assert lab.verdict(sample)["verdict"] == "deduct"


def test_with_no_model_a_clean_scan_is_accepted_before_every_kernel_is_labelled(lab, scans, limit):
    lab.specify(limit("halves", "ergot", accept_max=5))
    scans.add(sample := lab.receive(), {"good": 148, "halves": 2})
    assert 30 < lab.review(sample, scans) < 110
    assert lab.verdict(sample)["verdict"] == "accept"


def test_a_doubtful_object_comes_first_and_counts_with_its_size(lab, scans, limit, classes):
    lab.specify(limit("foreign matter", accept_max=0.5))
    scans.label(capture := scans.add(sample := lab.receive()))
    stone = np.array([[0, 0], [40, 0], [40, 40], [0, 40]])
    Extraction.objects.update(
        excluded=[{"reason": "doubtful", "objects": 1, "point": [3, 4]}],
        outlines_sha256=store_outlines([], [stone]),
    )
    url = f"/api/samples/{sample.pk}"
    (doubtful,) = lab.technician.read(f"{url}/kernels/", show="review")["results"]
    assert (doubtful["row"], doubtful["needed"], left(lab, sample)) == (capture.object_count, True, 1)

    for mark, zone in [
        ({"struck": True}, "accept"),
        ({}, "review"),
        ({"defect_class": classes["foreign matter"]}, "reject"),
    ]:
        lab.technician.send(f"{url}/labels/", [doubtful | mark])
        assert lab.verdict(sample)["verdict"] == zone
    assert 6 < lab.judged(sample)[0]["value"] < 16
    rejected = f'/kernels/?show=class&amp;defect_class={classes["foreign matter"]}">Reject</a>'
    assert rejected in lab.technician.page(sample.get_absolute_url())


def test_a_defect_with_no_limit_is_named_and_a_weighed_portion_has_no_n(lab, limit):
    lab.specify(limit("halves", accept_max=3))
    lab.pick(sample := lab.receive(), {"halves": 1, "ergot": 2, "sprouted": 0})
    sentence = "Also found, with no limit in the specification: ergot."
    assert lab.verdict(sample)["unlimited_defects"] == ["ergot"]
    assert sentence in lab.technician.page(sample.get_absolute_url())
    text = certificate_text(lab, sample)
    assert sentence in text
    assert "n =" not in text
    assert "2500" not in lab.technician.page(sample.get_absolute_url())
