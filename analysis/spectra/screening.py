"""Find the lab values and scans that would spoil a calibration."""

import numpy as np
from numpy.typing import NDArray

from analysis.learning.estimator import Screening
from analysis.learning.steps import Scale
from analysis.spectra.ridge import Ridge
from analysis.spectra.steps import Snv

_LIMIT = 4.5  # robust standard deviations
_MIN_SAMPLES = 20


def screen(X: NDArray, y: NDArray, groups: NDArray) -> Screening:
    treated = Snv()(X)
    treated = Scale.standardising(treated)(treated)
    values = np.zeros(y.shape, bool)
    for target, measured in enumerate(y.T):
        samples = np.unique(np.column_stack([groups, np.nan_to_num(measured)]), axis=0, return_inverse=True)[
            1
        ]
        rows = np.flatnonzero(np.isfinite(measured))
        while len(set(samples[rows])) > _MIN_SAMPLES and values[:, target].mean() < 0.1:
            errors = np.abs(Ridge.linear(treated[rows]).tune(measured[rows, None], samples[rows])[1][:, 0])
            if errors.max() <= _LIMIT * 1.4826 * np.median(errors) + 1e-9:
                break
            worst = samples[rows] == samples[rows[errors.argmax()]]
            values[rows[worst], target], rows = True, rows[~worst]
    return Screening(np.zeros(len(X), bool), values)
