"""Learn a weight for each band, so that the bands which predict a value count more."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky, lapack, qr
from scipy.ndimage import gaussian_filter1d

from analysis.learning.splits import evenly_spaced_indices, group_folds
from analysis.learning.steps import Scale
from analysis.spectra.members import Fit
from analysis.spectra.pretreatments import Pretreatment
from analysis.spectra.ridge import Ridge

_RELEVANCE_ROWS = 600  # its cost grows with the rows cubed
_RELEVANCE_FOLDS = 4
_ARD_ROUNDS = 10
_POOLED_SHARE = 1 / 200  # of the spectrum: neighbouring bands share their evidence

# For broad ranges: few rounds and wide pooling, so that 60 samples are enough.
_RANGE_ROUNDS, _RANGE_SHARE = 3, 1 / 20
_MIN_RANGE_RELEVANCE = 0.02  # of the mean


class WeightedBands:
    """A member of `auto` for values that a few narrow bands predict: ridge regression on weighted bands."""

    def __init__(self, pretreatment: Pretreatment, X: NDArray, seed: int = 0) -> None:
        self.name, self.features = f"weighted bands on {pretreatment.name}", pretreatment.step(X)
        treated = self.features(X)
        self._scale, self._seed = Scale.standardising(treated), seed
        self._scaled = self._scale(treated)

    def fit(self, rows: NDArray[np.bool_], y: NDArray, groups: NDArray) -> Fit:
        X, y, groups = self._scaled[rows], y[rows], groups[rows]
        gains, errors = _band_gains(X, y, groups, self._seed)
        ridge = Ridge.linear(X * gains)
        penalty, own_errors = ridge.tune(y[:, None], groups)
        coefficients = ridge.rotation @ ridge.solve(y[:, None], penalty)[:, 0]
        weights = coefficients * gains / self._scale.spread
        intercept = y.mean() - ridge.centre @ coefficients - self._scale.centre @ weights
        errors = np.where(np.isnan(errors), own_errors[:, 0], errors)
        return Fit(weights, float(intercept), errors, np.ones(len(y)))


def range_gains(X: NDArray, y: NDArray) -> NDArray:
    """Return a smooth gain for each band, shared by all targets. `y` is NaN where not measured."""
    X = X / (np.sqrt(X.var(axis=0).mean()) or 1)
    relevances = np.array(
        [
            band_relevance(X[rows], values[rows], _RANGE_ROUNDS, _RANGE_SHARE) + 1e-30
            for values, rows in zip(y.T, np.isfinite(y.T), strict=True)
        ]
    )
    return np.sqrt((relevances / relevances.mean(axis=1, keepdims=True)).mean(axis=0) + _MIN_RANGE_RELEVANCE)


def _band_gains(X: NDArray, y: NDArray, groups: NDArray, seed: int) -> tuple[NDArray, NDArray]:
    """Return a gain for each band, and each row's error from gains that were fitted without it.

    With many rows only some are held out, and the errors of the others are NaN.
    """
    folds = group_folds(groups, _RELEVANCE_FOLDS, seed)
    errors = np.full(len(y), np.nan)
    total = np.full(X.shape[1], 1e-12)
    for fold in np.unique(folds):
        out = folds == fold
        rows = np.flatnonzero(~out)
        rows = rows[evenly_spaced_indices(len(rows), _RELEVANCE_ROWS)]
        relevance = band_relevance(X[rows], y[rows])
        errors[out] = Ridge.linear(X * np.sqrt(relevance)).tune(y[:, None], groups)[1][out, 0]
        total += relevance
        if np.isfinite(errors).sum() >= _RELEVANCE_ROWS:
            break
    return np.sqrt(total), errors


def band_relevance(
    X: NDArray, y: NDArray, rounds: int = _ARD_ROUNDS, pooled_share: float = _POOLED_SHARE
) -> NDArray[np.float64]:
    """Return the prior variance of each band's coefficient that best explains `y`. Both are standardised.

    This is automatic relevance determination (MacKay, 1992).
    """
    rows, bands = X.shape
    data = np.column_stack([X, y])
    data -= data.mean(axis=0)
    if rows > bands + 1:
        data = qr(data, mode="r")[0][: bands + 1]  # the same cross-products, in fewer rows
    X = data[:, :-1]
    relevance, noise = np.full(bands, 100 / bands), 0.05
    for _ in range(rounds):
        scaled = X * np.sqrt(relevance)
        covariance = scaled @ scaled.T
        covariance[np.diag_indices(len(X))] += noise + 1e-14 * np.trace(covariance)
        whiten, _ = lapack.dtrtri(cholesky(covariance, lower=True, check_finite=False), lower=1)
        white = whiten @ data
        coefficients = relevance * (white[:, -1] @ white[:, :-1])
        determined = relevance * np.square(white[:, :-1]).sum(axis=0)  # degrees of freedom spent per band
        residuals = noise * (white[:, -1] @ whiten)
        noise = max(residuals @ residuals / max(rows - 1 - determined.sum(), 1), 1e-8)
        squares, spent = gaussian_filter1d([coefficients**2, determined], bands * pooled_share)
        relevance = squares / (spent + 1e-30)
    return relevance
