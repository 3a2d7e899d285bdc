"""What a calibration says of a new sample, on its page and through the API."""

import csv

import numpy as np
import pytest

from grainqc.common.records import save_record
from grainqc.samples.models import Cultivar
from tests.support.mills import RiceMill, charts_in


@pytest.fixture
def mill(manager, tmp_path):
    return RiceMill(manager, tmp_path)


def test_a_prediction_has_its_interval_and_an_explanation_that_adds_up(mill, viewer):
    trained_on, *_ = mill.season()
    mill.activate(mill.train(recipes=["plsr"]))
    sample = mill.scan("new", mill.spectra[43])

    prediction, page = mill.prediction(sample), viewer.page(sample.get_absolute_url())
    explained = viewer.read(f"/api/predictions/{prediction['id']}/explanation/")
    for answer, why, true in zip(prediction["answers"], explained, mill.paddy.rates[43], strict=True):
        assert abs(answer["value"] - true) < answer["high"] - answer["low"] < 6
        assert f"{answer['value']:.1f}% <small>{answer['low']:.1f}–{answer['high']:.1f}" in page
        assert why["baseline"] + sum(why["contributions"]) == pytest.approx(answer["value"], abs=1e-3)
    assert "trained on this sample" not in page
    assert "trained on this sample" in viewer.page(trained_on.get_absolute_url())

    between = (mill.nm[1:] + mill.nm[:-1]) / 2
    finer = np.sort([*between, mill.nm[0], mill.nm[-1]])
    interpolated = mill.prediction(mill.scan("shifted", np.interp(finer, mill.nm, mill.spectra[43]), finer))
    assert interpolated["in_domain"]
    assert "interpolated" in interpolated["findings"][0]
    assert interpolated["answers"][0]["value"] == pytest.approx(prediction["answers"][0]["value"], abs=0.5)


def test_a_doubtful_sample_gets_its_cause_and_no_number(mill, viewer):
    mill.season()
    mill.activate(mill.train(recipes=["plsr"]))

    absorbance = mill.scan("absorbance", -np.log10(mill.spectra[43]))
    prediction, page = mill.prediction(absorbance), viewer.page(absorbance.get_absolute_url())
    assert not prediction["in_domain"]
    assert {(a["flag"], a["value"], a["low"]) for a in prediction["answers"]} == {
        ("out-of-domain", None, None)
    }
    assert viewer.read(f"/api/predictions/{prediction['id']}/explanation/") == []
    assert page.count("Unlike the training samples") == 3
    assert "looks like absorbance" in page
    assert "(95%)" not in page

    short = mill.scan("short", mill.spectra[43, :100], mill.nm[:100])
    prediction, page = mill.prediction(short), viewer.page(short.get_absolute_url())
    assert (prediction["in_domain"], prediction["answers"]) == (False, [])
    assert page.count("Model does not apply") == 3
    assert f"{mill.nm[99]:g} nm" in page


def test_only_the_target_that_failed_validation_is_withheld(mill, viewer):
    np.random.default_rng(0).shuffle(mill.paddy.rates[:30, 2])
    mill.paddy.rates[:, 2] -= 10
    mill.season()
    mill.activate(mill.train(recipes=["plsr"]))
    sample = mill.scan("new", mill.spectra[43])

    brown, _, head = mill.prediction(sample)["answers"]
    assert brown["value"] == pytest.approx(mill.paddy.rates[43, 0], abs=1)
    assert (head["flag"], head["value"]) == ("unusable", None)
    page = viewer.page(sample.get_absolute_url())
    assert "Unusable model" in page
    assert f"{head['withheld']['value']:.1f}%" not in page
    assert "wavelengths give Head rice rate" not in page


def test_spectra_are_drawn_by_scan_sample_and_cultivar(mill, viewer):
    samples = mill.scan_all(["a", "a", "b", "c"], mill.spectra[:4])
    cultivars = [save_record(Cultivar(crop=mill.crop, name=name)) for name in ("<b>Long", "Round")]
    for sample, cultivar in zip(samples[1:], [cultivars[0], *cultivars], strict=True):
        sample.cultivar = cultivar
        save_record(sample)
    of_a, capture = mill.spectra[:2].mean(axis=0), samples[0].captures.first()

    page = viewer.page(samples[0].get_absolute_url())
    *scans, mean = charts_in(page)[0]["data"]
    assert len(scans) == 2
    assert mean["y"] == pytest.approx(of_a, abs=1e-5)
    assert "/extractions/" not in page + viewer.page(capture.get_absolute_url())

    address = f"/spectra/?instrument={capture.instrument_id}&crop={mill.crop.pk}"
    *_, long, _ = charts_in(viewer.page(address))[0]["data"]
    assert long["name"] == "&lt;b&gt;Long, n = 2"
    assert long["y"] == pytest.approx((of_a + mill.spectra[2]) / 2, abs=1e-5)
    assert [curve["code"] for curve in viewer.read(f"/api{address}&cultivar={cultivars[1].pk}")] == ["c"]
    assert viewer.get(f"/api{address}&export=csv").getvalue().count(b"\n") == 4


def test_the_export_of_spectra_keeps_a_sample_on_another_grid(mill, viewer):
    mill.scan_all(["a", "b"], mill.spectra[:2])
    other = mill.scan("other", mill.spectra[2], mill.nm + 750)
    query = {"instrument": other.captures.get().instrument_id, "crop": mill.crop.pk, "export": "csv"}
    text = viewer.get("/api/spectra/", query).getvalue().decode("utf-8-sig")
    rows = {row["sample"]: list(row.values())[3:] for row in csv.DictReader(text.splitlines())}
    bands = len(mill.nm)
    assert list(rows) == ["a", "b", "other"]
    assert rows["other"][:bands] == rows["a"][bands:] == bands * [""]
    assert list(map(float, rows["other"][bands:])) == pytest.approx(mill.spectra[2], abs=1e-5)
