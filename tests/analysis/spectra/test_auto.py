"""The members of `auto` and its screening, on simulated paddy."""

import numpy as np
import pytest

from analysis.simulate.rice import simulate_paddy
from analysis.spectra.auto import Auto
from analysis.spectra.gaussian_process import GaussianProcess
from analysis.spectra.pretreatments import ANTILOG_SNV, PRETREATMENTS
from analysis.spectra.screening import screen
from benchmarks.calibration_slips import add_slips
from benchmarks.spectra_sets import rmse


def paddy(count=80, seed=0):
    simulated = simulate_paddy(count, seed)
    return simulated.usable()[1][:, ::2].astype(np.float64), simulated.rates.astype(np.float64)


def screened(X, y, samples=None):
    return screen(X, y, np.arange(len(X)) if samples is None else samples)


def error_on_new_samples(fit):
    X, y = paddy(300, seed=9)
    return rmse(y, fit.predict(X))


@pytest.mark.parametrize("seed", range(3))
def test_clean_data_keeps_every_row(seed):
    assert not screened(*paddy(seed=seed)).ignored.any()


def test_slips_cost_little():
    X, y = paddy(120)
    clean = error_on_new_samples(Auto().fit(X, y))
    spoiled = [error_on_new_samples(Auto().fit(*add_slips(X, y, seed)[:2])) for seed in (0, 3)]
    assert np.mean(spoiled / clean) < 1.1


@pytest.mark.parametrize(
    "spoil", [np.flip, np.zeros_like, lambda scan: 100 * scan, lambda scan: np.roll(scan, 9)]
)
def test_a_failed_scan_is_found_and_no_value_is_blamed(spoil):
    X, y = paddy()
    X[7] = spoil(X[7])
    screening = screened(X, y)
    assert np.flatnonzero(screening.scans).tolist() == [7]
    assert not screening.values.any()


def test_a_few_samples_of_a_new_season_are_not_bad_scans():
    X, y = paddy()
    X[-4:] += 0.05 * np.sin(np.arange(X.shape[1]) / 2)
    assert not screened(X, y).ignored.any()


def test_replicates_do_not_vouch_for_their_wrong_value():
    X, y = paddy(40)
    y[5, 2] += 15
    samples = np.repeat(np.arange(40), 3)
    X = X[samples] + np.random.default_rng(0).normal(0, 1e-4, (120, X.shape[1]))
    assert np.argwhere(screened(X, y[samples], samples).values).tolist() == [[15, 2], [16, 2], [17, 2]]


def test_a_swap_of_one_target_leaves_the_others_and_gaps_are_no_slips():
    X, y = paddy()
    pair = np.sort(np.argsort(y[:, 2])[[8, -9]])
    y[pair, 2] = y[pair[::-1], 2]
    y[::3, 0] = np.nan
    assert np.argwhere(screened(X, y).values).tolist() == [[row, 2] for row in pair]


def test_replicates_within_large_groups_are_not_memorised():
    X, y = paddy(50)
    names = np.tile(np.arange(50), 4)
    repeated = X[names] + np.random.default_rng(0).normal(0, 1e-5, (200, X.shape[1]))
    once, often = Auto().fit(X, y, np.arange(50) % 5), Auto().fit(repeated, y[names], names % 5, names)
    assert np.mean(error_on_new_samples(often) / error_on_new_samples(once)) < 1.05


def test_a_target_that_no_landmark_has_brings_its_own(monkeypatch):
    monkeypatch.setattr("analysis.spectra.gaussian_process.MAX_LANDMARKS", 40)
    X, y = paddy(118)
    y[np.arange(118) % 3 != 1, 2] = np.nan  # the landmarks are every third row from the first
    assert error_on_new_samples(Auto().fit(X, y))[2] < 0.5 * np.nanstd(y[:, 2])


@pytest.mark.parametrize("pretreatment", PRETREATMENTS[:3], ids=lambda one: one.name)
def test_a_fit_predicts_new_samples_as_well_as_its_held_out_errors_say(pretreatment):
    (X, y), (new, truth), rows = paddy(150), paddy(300, seed=9), np.arange(150)
    process = GaussianProcess(pretreatment, X, y, rows, weigh_ranges=False)
    fit = process.fit(rows >= 0, y[:, 2], rows)
    predicted = process.features(new) @ fit.weights + fit.intercept
    assert rmse(truth[:, 2], predicted) == pytest.approx(rmse(fit.errors, 0), rel=0.2)


def test_the_unit_of_the_spectra_does_not_matter():
    X, y = paddy(40)
    np.testing.assert_allclose(
        Auto().fit(100 * X, y).predict(100 * X), Auto().fit(X, y).predict(X), rtol=1e-4
    )
    assert np.isfinite(ANTILOG_SNV.step(X)(-1e6 * X)).all()


@pytest.mark.parametrize("bands", [1, 2, 19, 20])
def test_few_bands_and_identical_spectra_give_finite_predictions(bands):
    X, y = paddy(25)
    for spectra in (X[:, :bands], np.ones((25, bands))):
        assert np.isfinite(Auto().fit(spectra, y).predict(X[:, :bands])).all()


@pytest.mark.parametrize("count", [13, 15, 27, 47])
def test_a_value_measured_only_on_copies_of_one_spectrum_is_predicted_as_its_mean(count):
    X, y = paddy(2 * count)
    X[:count], y[count:, 0] = X[0], np.nan
    predicted = Auto().fit(X, y).predict(X)[:, 0]
    assert predicted == pytest.approx(y[:count, 0].mean(), abs=y[:count, 0].std() / 2)
