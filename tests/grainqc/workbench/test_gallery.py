"""The gallery's screenfuls, and labels that are never overwritten unseen."""

import json
import re

import numpy as np
import pytest

from grainqc.captures.models import Extraction, Label
from grainqc.captures.services.extraction import store_outlines
from grainqc.workbench.selectors import SCREENFUL
from tests.support.deliveries import Deliveries

UNLABELLED = {"defect_class": None, "struck": False}


@pytest.fixture
def lab(technician, manager, classes):
    lab = Deliveries(technician, manager)
    lab.specify({"kind": "mass", "classes": [classes["halves"]], "accept_max": 3})
    return lab


def screen(person, sample):
    return person.get(f"/samples/{sample.pk}/kernels/screen/").json()


def test_a_screenful_holds_what_the_verdict_needs_and_proposes_nothing_for_audit_picks(
    lab, technician, kernel_model, scans, classes
):
    capture = scans.add(sample := lab.receive(), {"good": 150, "halves": 1})
    first, truth = screen(technician, sample), scans.truth(capture)
    assert len(first["objects"]) == first["left"] <= 30
    picks = [one for one in first["objects"] if one["audit"]]
    assert len(picks) >= 10
    assert not any(one["proposed"] or one["call"] or one["certainty"] for one in picks)
    assert [one["row"] for one in picks] == sorted(one["row"] for one in picks)
    assert all(one["proposed"] == one["call"] for one in first["objects"] if not one["audit"])

    marks = [one | {"defect_class": truth[one["row"]]} for one in first["objects"]]
    technician.send(f"/api/samples/{sample.pk}/labels/", marks)
    assert screen(technician, sample)["left"] == 0
    gallery = f"/samples/{sample.pk}/kernels/?show=review"
    assert "gallery-data" not in technician.page(gallery)
    assert "gallery-data" in technician.page(f"{gallery}&more=1")


def test_with_no_model_the_next_screenful_follows_the_labels(technician, scans, sample, classes):
    capture = scans.add(sample, {"good": 110, "halves": 40})
    halves = {row for row, found in enumerate(scans.truth(capture)) if found == classes["halves"]}
    before = screen(technician, sample)["objects"]
    assert [one["proposed"] for one in before] == [classes["good"]] * SCREENFUL

    scans.label(capture, labelled := sorted(halves)[:5])
    after = screen(technician, sample)["objects"]
    found_before, found_after = (
        len(halves.difference(labelled) & {one["row"] for one in shown}) for shown in (before, after)
    )
    assert found_after > found_before


@pytest.mark.parametrize(
    ("wanted", "is_safe"),
    [("/lots/1/?a=1", True), ("//example.com/", False), ("/\\example.com", False), ("javascript:x", False)],
)
def test_done_leads_only_to_this_site(technician, sample, wanted, is_safe):
    response = technician.get(f"/samples/{sample.pk}/kernels/", {"next": wanted})
    assert f'id="done" href="{wanted if is_safe else sample.get_absolute_url()}"' in response.text
    assert "no-store" in response["Cache-Control"]


def test_a_label_that_was_not_seen_is_not_overwritten(technician, scans, sample, classes):
    capture, url = scans.add(sample), f"/api/samples/{sample.pk}/labels/"
    Extraction.objects.update(
        excluded=[{"reason": "doubtful", "objects": 1, "point": [3, 4]}],
        outlines_sha256=store_outlines([], [np.array([[0, 0], [40, 0], [40, 40]])]),
    )
    assert screen(technician, sample)["objects"][0]["proposed"] is None
    kernels = [{"extraction": capture.extraction_id, "row": row} for row in range(capture.object_count + 1)]
    defects = [one | {"defect_class": classes["ergot"], "struck": False} for one in (kernels[0], kernels[-1])]
    for _twice in range(2):
        technician.send(url, [one | {"was": UNLABELLED} for one in defects])

    stale = [one | {"defect_class": classes["good"], "was": UNLABELLED} for one in kernels]
    assert technician.send(url, stale, expect=409)["current"] == defects
    assert list(Label.objects.values_list("defect_class", flat=True)) == [classes["ergot"]] * 2
    technician.send(url, [stale[0] | {"was": defects[0]}])
    assert Label.objects.get(row=0).defect_class_id == classes["good"]


def test_a_struck_out_kernel_remembers_its_class(technician, scans, sample, classes):
    capture, url = scans.add(sample), f"/api/samples/{sample.pk}/labels/"
    kernel = {"extraction": capture.extraction_id, "row": 0}
    for mark in ({"defect_class": classes["good"]}, {"defect_class": classes["ergot"]}, {"struck": True}):
        technician.send(url, [kernel | mark])
    embedded = re.search(r'id="viewer-data"[^>]*>(.*?)</script>', technician.page(capture.get_absolute_url()))
    assert json.loads(embedded[1])["objects"][0]["before_strike"] == classes["ergot"]
