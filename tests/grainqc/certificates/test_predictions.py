"""Verdicts that rest on a model."""

import re

import numpy as np
import pytest

from grainqc.calibrations.models import ModelVersion
from grainqc.calibrations.services.registry import suspend_model
from tests.support.analyser import Analyser
from tests.support.mills import FlourMill, RiceMill


def test_review_settles_a_limit_and_the_figure_leads_to_its_evidence(
    lab, kernel_model, scans, classes, viewer
):
    def halves_up_to(percent):
        lab.specify({"kind": "count", "classes": [classes["halves"]], "accept_max": percent})
        (result,) = lab.judged(sample)
        return result["source"], result["zone"]

    capture = scans.add(sample := lab.receive(), {"good": 54, "halves": 6})
    assert halves_up_to(10) == ("predicted", "review")
    settle = re.search(r'href="([^"]*)">Needs review', viewer.page(sample.get_absolute_url()))[1]
    assert "more to check" in viewer.page(settle)
    lab.sign(sample, expect=409)

    assert halves_up_to(60) == ("predicted", "review")
    lab.review(sample, scans)
    assert halves_up_to(60) == ("reviewed", "accept")
    signed = lab.sign(sample)
    assert "until the decision was 95% certain" in " ".join(lab.pages(signed["pdf"]))
    trace = viewer.page(
        re.search(r"/certificates/\d+/results/\d+/", viewer.page(sample.get_absolute_url()))[0]
    )
    evidence = [capture.files.get().sha256, kernel_model.sha256, kernel_model.run.dataset.sha256, "/kernels/"]
    assert all(part in trace for part in evidence)
    for link in re.findall(r'href="(/[^"]*)"', trace.partition("<main")[2]):
        viewer.page(link.replace("&amp;", "&"))

    suspend_model(kernel_model)
    assert "was suspended later" in viewer.page(f"/certificates/{signed['id']}/")
    assert signed["number"] in viewer.page(f"/certificates/?model_versions={kernel_model.pk}")
    lab.reopen(sample, "The model was suspended")
    assert halves_up_to(60) == ("reviewed", "review")
    scans.label(capture)
    assert halves_up_to(10) == ("measured", "accept")
    assert "Enough reviewed" in viewer.page(settle)
    assert lab.sign(sample)["model_versions"] == []


@pytest.fixture
def mill(person, tmp_path):
    mill = RiceMill(person("manager", "miller"), tmp_path)
    mill.season()
    mill.activate(mill.train(recipes=["plsr"]))
    return mill


def test_a_calibration_counts_only_where_it_is_trusted_and_no_lab_value_outranks_it(lab, mill):
    sample, strange = lab.receive(crop=2), lab.receive(crop=2)
    mill.scan_all([sample.code, strange.code], [mill.spectra[43], -np.log10(mill.spectra[43])])
    answer = next(found for found in mill.prediction(sample)["answers"] if found["target"] == "HRR")

    def head_rice_from(least, of=sample):
        lab.specify({"analyte": "HRR", "accept_min": round(least, 1)}, specification=2)
        result = lab.verdict(of)["results"][0]
        return result["source"], result["zone"]

    assert head_rice_from(answer["low"] - 0.2) == ("predicted", "accept")
    assert head_rice_from(answer["value"]) == ("predicted", "review")
    assert head_rice_from(answer["high"] + 0.2) == ("predicted", "reject")
    assert head_rice_from(1, of=strange) == ("", "incomplete")
    for unfit in ({"status": "suspended"}, {"status": "active", "simulated": True}):
        ModelVersion.objects.update(**unfit)
        assert head_rice_from(1) == ("", "incomplete")
        assert len(lab.verdict(sample)["results"]) == 1
    ModelVersion.objects.update(simulated=False)
    lab.enter(sample, HRR=30)
    assert head_rice_from(answer["low"] - 0.2) == ("measured", "reject")


def test_rates_in_an_impossible_order_reach_no_verdict_and_no_certificate(lab, mill, viewer, monkeypatch):
    lab.specify({"analyte": "HRR", "accept_min": 1}, specification=2)
    beside_the_lab, by_itself = lab.receive(crop=2), lab.receive(crop=2)
    mill.scan(beside_the_lab.code, mill.spectra[43])
    assert lab.verdict(beside_the_lab)["verdict"] == "accept"
    lab.enter(beside_the_lab, MRR=30)
    assert "does not agree with this sample's MRR" in lab.verdict(beside_the_lab)["results"][0]["note"]

    # The model's last rate is now taken for BRR, and its first for HRR.
    monkeypatch.setattr("analysis.spectra.prediction_checks.find_milling_rates", lambda _names: [2, 1, 0])
    mill.scan(by_itself.code, mill.spectra[44])
    answers, page = mill.prediction(by_itself)["answers"], viewer.page(by_itself.get_absolute_url())
    assert {(answer["flag"], answer["value"]) for answer in answers} == {("impossible-order", None)}
    assert (page.count("Impossible milling rates"), page.count("(95%)")) == (3, 0)

    for sample in (beside_the_lab, by_itself):
        assert "Incomplete" in lab.sign(sample, expect=409)["detail"]
        conceded = lab.sign(sample, concession_reason="The buyer will mill it")
        assert conceded["results"][0].items() >= {"factor": "HRR", "text": "", "zone": "incomplete"}.items()
    assert (len(conceded["results"]), conceded["predictions"]) == (1, [])


def test_an_undecided_vote_is_no_type(lab, person, tmp_path, viewer):
    mill = FlourMill(person("manager", "miller"), tmp_path)
    mill.season()
    mill.activate(mill.train())
    lab.specify({"analyte": "type", "expected": "malting"})
    assert lab.verdict(mill.scan(lab.receive(), "malting"))["verdict"] == "accept"

    sample = mill.scan(mill.scan(lab.receive(), "malting"), "naked")
    (answer,) = mill.prediction(sample)["answers"]
    assert (answer["value"], answer["probabilities"]) == (None, {"malting": 0.5, "naked": 0.5})
    assert "undecided" in viewer.page(sample.get_absolute_url())
    assert "Needs review" in lab.sign(sample, expect=409)["detail"]
    result = lab.sign(sample, concession_reason="For feed")["results"][0]
    assert (result["text"], result["zone"]) == ("", "review")


@pytest.mark.parametrize("required", [True, False])
def test_no_lot_is_signed_between_one_model_and_the_next(lab, person, tmp_path, work, required):
    analyser = Analyser(person("manager", "analyst"), tmp_path)
    old, new = analyser.calibrated(), analyser.candidate(seed=1)
    wheat = lab.manager.send("/api/specifications/", {"name": "Wheat", "crop": 3, "is_default": True})["id"]
    protein = {"analyte": "protein", "accept_min": 1, "required": required}
    lab.specify(protein, {"analyte": "moisture", "accept_max": 15}, specification=wheat)
    signed, waiting, typed = samples = analyser.receive(3)
    for sample in samples:
        sample.lot_id = lab.receive(crop=3).lot_id
        lab.technician.send(f"/api/samples/{sample.pk}/", {"lot": sample.lot_id}, "patch")
        lab.manager.send(f"/api/lots/{sample.lot_id}/terms/", {"sample": sample.pk}, "patch")
        lab.enter(sample, moisture=12)
    lab.enter(typed, protein=12)
    assert lab.sign(signed)["model_versions"] == [old.pk]

    lab.manager.send(f"/api/models/{new.pk}/activate/")
    assert "no longer in use" in lab.verdict(waiting)["results"][0]["note"]
    assert "has not predicted" in lab.sign(waiting, expect=409)["detail"]
    assert "Predict now" in lab.manager.page(f"/lots/{waiting.lot_id}/intake/")
    assert lab.sign(typed)["model_versions"] == []
    work()
    assert lab.sign(waiting)["model_versions"] == [new.pk]

    lab.reopen(signed)
    work()
    assert lab.verdict(signed)["results"][0]["evidence"]["models"] == [new.pk]
    lab.manager.send(f"/api/models/{new.pk}/retire/")
    assert lab.verdict(signed)["results"][0]["value"] is None


def test_a_lot_that_waits_is_judged_by_the_model_that_was_rolled_back_to(lab, person, tmp_path):
    analyser = Analyser(person("manager", "analyst"), tmp_path)
    good, bad = analyser.calibrated(), analyser.candidate(seed=1)
    analyser.activate({"models": [bad.pk]})
    wheat = lab.manager.send("/api/specifications/", {"name": "Wheat", "crop": 3, "is_default": True})["id"]
    lab.specify({"analyte": "protein", "accept_min": 1}, specification=wheat)
    waiting, loose = analyser.receive(2)
    lot = lab.receive(crop=analyser.crop.pk).lot_id
    lab.technician.send(f"/api/samples/{waiting.pk}/", {"lot": lot}, "patch")

    analyser.activate({"models": [good.pk]})
    assert [analyser.prediction(sample)["model"] for sample in (waiting, loose)] == [good.pk, bad.pk]
    assert lab.manager.read(f"/api/samples/{loose.pk}/verdict/")["results"][0]["zone"] == "accept"
