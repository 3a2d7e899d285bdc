"""Verdicts that rest on a model."""

import re

import numpy as np

from grainqc.calibrations.models import ModelVersion
from grainqc.calibrations.registry import suspend_model
from tests.support.analyser import Analyser
from tests.support.mills import RiceMill


def test_review_settles_a_limit_and_the_figure_leads_to_its_evidence(
    lab, kernel_model, scans, classes, viewer, monkeypatch
):
    def halves_up_to(percent):
        lab.specify({"kind": "count", "classes": [classes["halves"]], "accept_max": percent})
        (result,) = lab.verdict(sample)["results"]
        return result["source"], result["zone"]

    def targeted(name):
        queue = viewer.read(f"/api/samples/{sample.pk}/kernels/", show="review", settle=classes[name])
        return [kernel["call"] for kernel in queue["results"] if not kernel["audit"]]

    capture = scans.add(sample := lab.receive(), {"good": 54, "halves": 6})
    assert halves_up_to(10) == ("predicted", "review")
    settle = re.search(r'href="([^"]*)">Needs review', viewer.page(sample.get_absolute_url()))[1].replace(
        "&amp;", "&"
    )
    assert "Keep going" in viewer.page(settle)
    monkeypatch.setattr(
        "analysis.learning.contamination.review.AUDIT_KERNELS", 0
    )  # or all 60 would be audit picks
    assert (targeted("halves"), targeted("ergot")) == ([classes["halves"]] * 6, [])
    lab.sign(sample, expect=409)

    assert halves_up_to(60) == ("predicted", "accept")
    signed = lab.sign(sample)
    assert "whole 95% interval" in lab.pages(signed["pdf"])[0]
    trace = viewer.page(
        re.search(r"/certificates/\d+/results/\d+/", viewer.page(sample.get_absolute_url()))[0]
    )
    evidence = [capture.files.get().sha256, kernel_model.sha256, kernel_model.run.dataset.sha256, "/kernels/"]
    assert all(part in trace for part in evidence)
    for link in re.findall(r'href="(/[^"]*)"', trace.partition("<main")[2]):
        viewer.page(link.replace("&amp;", "&"))

    suspend_model(kernel_model)
    assert "has been suspended since" in viewer.page(f"/certificates/{signed['id']}/")
    assert signed["number"] in viewer.page(f"/certificates/?model_versions={kernel_model.pk}")
    lab.reopen(sample, "The model was suspended")
    assert halves_up_to(60) == ("", "incomplete")
    scans.label(capture)
    assert halves_up_to(10) == ("measured", "accept")
    assert "You can stop" in viewer.page(settle)
    assert lab.sign(sample)["model_versions"] == []


def test_a_calibration_counts_only_where_it_is_trusted_and_no_lab_value_outranks_it(lab, person, tmp_path):
    mill = RiceMill(person("manager", "miller"), tmp_path)
    mill.season()
    mill.activate(mill.train(recipes=["plsr"]))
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


def test_a_lot_that_waits_is_judged_by_the_model_that_was_rolled_back_to(lab, person, tmp_path):
    analyser = Analyser(person("manager", "analyst"), tmp_path)
    good, bad = analyser.calibrated(), analyser.candidate(seed=1)
    analyser.activate({"models": [bad.pk]})
    waiting, loose = analyser.receive(2)
    lot = lab.receive(crop=analyser.crop.pk).lot_id
    lab.technician.send(f"/api/samples/{waiting.pk}/", {"lot": lot}, "patch")

    analyser.activate({"models": [good.pk]})
    assert [analyser.prediction(sample)["model"] for sample in (waiting, loose)] == [good.pk, bad.pk]
