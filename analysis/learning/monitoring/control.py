"""Signs that a model in use has gone wrong. Errors come in time order, as measured less predicted."""

from dataclasses import dataclass
from math import log, sqrt

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.special import chdtri, fdtri, stdtrit

from analysis.learning.number_figures import FEWEST_SAMPLES

Series = NDArray[np.float64]

WARNING_SEP, ACTION_SEP = 2, 3
_REFERENCE_FREEDOM = 59  # the CUSUM's limits suppose a SEP from 60 samples
_ODDS_RATIO = 4  # the factor on a classifier's odds of error that its CUSUM looks for
_INTRACLASS_CORRELATION = 0.05  # the correlation of errors among the kernels of one sample


@dataclass(frozen=True)
class Tests:
    """Bias, SEP and slope in the manner of ISO 12099, each at 95%. Under 20 samples none of them fails."""

    n: int
    bias: float
    bias_limit: float
    sep: float
    sep_limit: float
    rmsep: float
    slope: float  # of measured on predicted
    slope_limit: float  # how far from 1 it may be

    @property
    def decisive(self) -> bool:
        return self.n >= FEWEST_SAMPLES

    @property
    def failed(self) -> list[str]:
        beyond = {
            "bias": abs(self.bias) > self.bias_limit,
            "sep": self.sep > self.sep_limit,
            "slope": abs(self.slope - 1) > self.slope_limit,
        }
        return [name for name, fails in beyond.items() if fails and self.decisive]


def run_tests(measured: Series, predicted: Series, secv: float, freedom: int) -> Tests:
    """Test bias, SEP and slope. Needs three samples. `freedom` is the calibration's degrees of freedom."""
    errors, n = measured - predicted, len(measured)
    sep, offsets = float(errors.std(ddof=1)), predicted - predicted.mean()
    spread = max(float(offsets @ offsets), 1e-30)
    slope = 1 + float(offsets @ errors) / spread
    residuals = errors - errors.mean() - (slope - 1) * offsets
    return Tests(
        n=n,
        bias=float(errors.mean()),
        bias_limit=float(stdtrit(n - 1, 0.975)) * sep / sqrt(n),
        sep=sep,
        sep_limit=secv * sqrt(fdtri(n - 1, freedom, 0.95)),
        rmsep=sqrt(np.mean(errors**2)),
        slope=slope,
        slope_limit=float(stdtrit(n - 2, 0.975)) * sqrt(residuals @ residuals / (n - 2) / spread),
    )


def chart_sep(secv: float, freedom: int) -> float:
    """Return the SEP that scales the control chart and the CUSUM.

    An SECV from few samples may be too small by chance, so it is raised.
    """
    return max(secv, 1e-9) * max(
        1, sqrt(_variance_upper_bound(freedom) / _variance_upper_bound(_REFERENCE_FREEDOM))
    )


def chart_signals(z: Series) -> dict[str, int]:
    """Return the index at which each control chart rule is first broken. `z` is the errors in SEPs."""

    def count_in_window(hits: NDArray[np.bool_], span: int) -> NDArray[np.intp]:
        return sliding_window_view(np.r_[np.zeros(span, bool), hits], span)[1:].sum(axis=1)

    broken = {
        "action": np.abs(z) > ACTION_SEP,
        "warning": (count_in_window(z > WARNING_SEP, 3) >= 2) | (count_in_window(z < -WARNING_SEP, 3) >= 2),
        "run": (count_in_window(z > 0, 9) == 9) | (count_in_window(z < 0, 9) == 9),
    }
    return {rule: int(places.argmax()) for rule, places in broken.items() if places.any()}


def number_cusum(z: Series, targets: int = 1) -> Series:
    """Return the CUSUM for bias or extra scatter after each error in `z`, scaled so that 1 suspends a model.

    Each of a model's `targets` is a chance of a false alarm, so the limits rise with their number.
    """
    z, limit_factor = z.clip(-ACTION_SEP, ACTION_SEP), 1 + 0.25 * log(targets)
    bias = np.maximum(_cusum(z - 0.5), _cusum(-z - 0.5)) / 8
    return np.maximum(bias, _cusum(z**2 - 2) / 25) / limit_factor


def class_cusum(checked: Series, wrong: Series, tolerated: Series, targets: int = 1) -> Series:
    """Return a classifier's CUSUM after each sample, scaled so that 1 suspends the model.

    The arrays hold, per sample, the predictions checked, those wrong, and the tolerated error rate. It sums
    the log likelihood ratio of four times the tolerated odds of error. Errors within a sample are correlated,
    so its kernels count for at most 20, and it takes three samples to suspend a model.
    """
    limit = 7 + log(targets)
    tolerated = np.maximum(tolerated, 0.01)
    independent = checked / (1 + _INTRACLASS_CORRELATION * (checked - 1))
    ratios = independent * (wrong / checked * log(_ODDS_RATIO) - np.log1p((_ODDS_RATIO - 1) * tolerated))
    return _cusum(np.minimum(ratios, 0.4 * limit)) / limit


def _cusum(steps: Series) -> Series:
    """Page's sum, which starts afresh whenever it would fall below zero."""
    totals = np.cumsum(steps)
    return totals - np.minimum.accumulate(np.minimum(totals, 0))


def _variance_upper_bound(freedom: int) -> float:
    """Return the 90% upper confidence bound of a variance, as a multiple of its estimate."""
    return freedom / float(chdtri(freedom, 0.9))
