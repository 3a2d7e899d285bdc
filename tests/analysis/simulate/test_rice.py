import numpy as np

from analysis.simulate.rice import BAND_SIGMA_NM, TARGETS, TRUE_BANDS_NM, WAVELENGTHS_NM, simulate_paddy


def test_rates_are_possible_and_repeat_with_the_seed():
    paddy = simulate_paddy(500, seed=3)
    assert (np.diff(paddy.rates, axis=1) <= 0).all()
    assert np.array_equal(paddy.reflectance, simulate_paddy(500, seed=3).reflectance)


def test_wavelengths_are_close_to_a_real_fx17s(public_data):
    real = np.loadtxt(public_data / "cubes/specim/fx17_wavelengths.csv", skiprows=1)
    assert np.abs(WAVELENGTHS_NM - real).max() < 0.1


def test_a_regression_leans_on_the_declared_bands():
    paddy = simulate_paddy(400)
    nm, spectra = paddy.usable()
    X = (spectra - spectra.mean(axis=0)) / spectra.std(axis=0)
    weights = np.linalg.solve(X.T @ X + 50 * np.eye(200), X.T @ (paddy.rates - paddy.rates.mean(axis=0)))
    for target, column in zip(TARGETS, np.abs(weights).T, strict=True):
        distances = np.abs(nm[np.argsort(-column)[:10], None] - TRUE_BANDS_NM[target])
        assert distances.min(axis=1).max() < 2 * BAND_SIGMA_NM
