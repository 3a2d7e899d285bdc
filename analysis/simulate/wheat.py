"""Simulated NIR spectra of wheat, for trying out the monitoring and retraining of a calibration."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

WAVELENGTHS_NM = np.arange(950, 1651, 5.0)


@dataclass(frozen=True)
class Wheat:
    absorbance: NDArray[np.float64]  # (samples, 141), at WAVELENGTHS_NM
    moisture: NDArray[np.float64]  # in %, with the lab's own error
    protein: NDArray[np.float64]


def simulate_wheat(count: int, seed: int = 0, lamp_wear: ArrayLike = 0) -> Wheat:
    """Simulate `count` samples. `lamp_wear`, 0 to 1 for each, adds a faint band that resembles protein."""
    rng = np.random.default_rng(seed)
    moisture, protein = rng.uniform(11, 16, count), rng.uniform(9.5, 15, count)
    amounts = np.column_stack([moisture, protein, np.broadcast_to(lamp_wear, count)])
    bands = [0.004 * _peak(1440, 50), 0.0005 * _peak(1190, 20), 0.0012 * (_peak(1190, 12) + _peak(1010, 9))]
    absorbance = 0.3 + 0.2 * _peak(1480, 120) + amounts @ bands
    absorbance += rng.normal(0, 3e-4, absorbance.shape) * rng.lognormal(0, 0.25, (count, 1))
    return Wheat(absorbance, *(rng.normal(values, 0.2).round(2) for values in (moisture, protein)))


def _peak(centre_nm: float, sigma_nm: float) -> NDArray[np.float64]:
    return np.exp(-0.5 * ((WAVELENGTHS_NM - centre_nm) / sigma_nm) ** 2)
