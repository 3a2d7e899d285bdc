"""A simulated second spectrometer, for trying out calibration transfer."""

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d


def rescan(
    nm: NDArray, spectra: NDArray, new_nm: NDArray, shift_nm: float = 2, noise: float = 1e-4, seed: int = 0
) -> NDArray[np.float64]:
    """Return the spectra at `new_nm`, with another wavelength scale, resolution, gain, baseline and noise."""
    position = np.linspace(-1, 1, len(new_nm))
    true_nm = np.clip(new_nm + shift_nm * (1 + position / 3), nm[0], nm[-1])
    blurred = CubicSpline(nm, gaussian_filter1d(spectra, 0.7, mode="nearest"), axis=1)(true_nm)
    baseline = spectra.mean(axis=0).std() * (0.2 * position + 0.02 * np.sin(14 * position))
    scanned = blurred * (1.05 + 0.03 * np.sin(2 * position)) + baseline
    return scanned + np.random.default_rng(seed).normal(0, noise, scanned.shape)
