"""What a calibration does with spectra that are not quite like its own."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from analysis.errors import BadInputError
from analysis.features import Features
from analysis.learning.dataset import Dataset, Target
from analysis.learning.training import train
from analysis.pipeline import pipelines
from analysis.simulate.rice import WAVELENGTHS_NM, simulate_paddy
from analysis.spectra.bands import band_columns
from analysis.spectra.resampling import resample_to_model
from benchmarks.spectra_sets import paddy_dataset

PADDY = simulate_paddy(80)
DATASET = paddy_dataset(PADDY)
ONE = DATASET.features.take([0])


@pytest.fixture(scope="module")
def model():
    return train(pipelines()["spectra"], DATASET, "plsr")


def on_grid(nm):
    return Features(CubicSpline(WAVELENGTHS_NM, PADDY.reflectance[:1], axis=1)(nm), band_columns(nm))


def with_gap(bands):
    values = DATASET.features.values[:2].copy()
    values[0, bands] = np.nan
    return replace(ONE, values=values)


def codes(predicted):
    return [finding.code for finding in predicted.findings]


def test_bands_are_matched_by_wavelength_in_any_order_and_extra_ones_ignored(model):
    values = PADDY.reflectance[:1, ::-1].copy()
    values[0, 0] = np.nan
    predicted = model.predict(Features(values, band_columns(WAVELENGTHS_NM[::-1])))
    assert (predicted.values == model.predict(ONE).values).all()
    assert predicted.in_domain.all()
    assert codes(predicted) == []


@pytest.mark.parametrize("features", [on_grid(np.arange(970, 1700, 2.0)), with_gap([60, 61])])
def test_a_fine_grid_or_a_short_gap_is_interpolated_and_said_to_be(model, features):
    predicted, expected = model.predict(features, list("ab")[: len(features)]), model.predict(ONE)
    assert (abs(predicted.values[0] - expected.values) < 0.1 * (expected.high - expected.low)).all()
    assert codes(predicted) == ["interpolated"]


@pytest.mark.parametrize(
    ("features", "cause"),
    [
        (on_grid(np.arange(1100, 1700, 2.0)), "range is not covered.*from 1100 to 1698 nm"),
        (on_grid(np.arange(970, 1700, 10.0)), "too far apart"),
        (with_gap(slice(60, 70)), "between 1185.*and 1224"),
        (with_gap(slice(None)), "has 0 values"),
    ],
)
def test_wavelengths_that_cannot_be_matched_are_refused_with_the_cause(model, features, cause):
    with pytest.raises(BadInputError, match=cause):
        model.predict(features)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (-np.log10(ONE.values), "looks like absorbance, but the model was trained on reflectance"),
        (100 * ONE.values, "100 times"),
        (0 * ONE.values, "unlike the samples"),
    ],
)
def test_another_quantity_is_flagged_with_its_cause(model, values, cause):
    predicted = model.predict(replace(ONE, values=values))
    assert not predicted.in_domain.any()
    assert cause in predicted.findings[0].message


def test_a_prediction_outside_the_calibrated_range_is_flagged():
    low = DATASET.take(DATASET.values[:, 0] < 81.5)
    highest = DATASET.features.take([DATASET.values[:, 0].argmax()])
    model = train(pipelines()["spectra"], low, "plsr")
    lenient = replace(model, domain=replace(model.domain, limits=100 * model.domain.limits))
    predicted = lenient.predict(highest)
    assert not predicted.in_domain.any()
    assert codes(predicted) == ["out-of-range"]


@pytest.mark.parametrize(
    ("names", "possible"),
    [(("brr", "MRR", "HRR"), True), (("Head rice rate (%)", "x", "brown_rice_rate"), False)],
)
def test_an_impossible_order_of_milling_rates_is_flagged(names, possible):
    dataset = Dataset(**vars(DATASET) | {"targets": [Target(name) for name in names]})
    predicted = train(pipelines()["spectra"], dataset, "plsr").predict(ONE)
    assert predicted.in_domain.all() == possible
    assert codes(predicted) == ([] if possible else ["impossible-order"])


def test_a_band_that_the_model_hangs_on_is_never_guessed():
    detail = np.random.default_rng(0).normal(0, 0.01, 80)
    features = replace(ONE, values=DATASET.features.values.copy())
    features.values[:, 60] += detail
    dataset = Dataset(features, [Target("trace")], detail, DATASET.groups, DATASET.names)
    with pytest.raises(BadInputError, match="Estimating them would distort “trace”"):
        train(pipelines()["spectra"], dataset, "plsr").predict(with_gap([60]))


def test_on_another_grid_a_near_miss_is_interpolated_like_the_rest(model):
    nm = np.arange(970, 1700, 2.0)
    slope, _ = resample_to_model(Features(nm[None], band_columns(nm)), model)
    np.testing.assert_allclose(slope.values[0], PADDY.usable()[0])
