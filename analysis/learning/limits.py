"""Limits learned from held-out rows: of a calibration's domain, of its intervals, and of outliers."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtri, stdtrit

from analysis.learning.domain.distance import COVERAGE
from analysis.learning.domain.hotelling import HotellingQ
from analysis.learning.frozen import Matrix
from analysis.learning.report import Outlier

_MAX_COMPONENTS = 10
_GROUPS_PER_COMPONENT = 8
_SD_PER_MEDIAN_DEVIATION = 1.4826


def fit_hotelling(X: Matrix, groups: NDArray[np.intp], folds: NDArray[np.intp]) -> tuple[HotellingQ, Matrix]:
    """Fit the applicability domain, with limits on T² and Q taken from held-out rows.

    Also returns (rows, 2): each row's T² and Q as multiples of the limits, while its fold was left out.
    """
    group_count = len(np.unique(groups))
    components = int(np.clip(min(group_count // _GROUPS_PER_COMPONENT, X.shape[1] // 2), 1, _MAX_COMPONENTS))
    held_out = np.empty((len(X), 2))
    for fold in np.unique(folds):
        held_out[folds == fold] = _fit_pca(X[folds != fold], components).ratios(X[folds == fold])

    freedom = group_count - components
    t2_limit = (
        components * (group_count**2 - 1) / (group_count * freedom) * fdtri(components, freedom, COVERAGE)
    )
    # The F limit assumes one normal population, which samples from many origins are not.
    t2_limit = max(t2_limit, _log_normal_limit(held_out[:, 0] + 1e-12))
    q_limit = _log_normal_limit(held_out[:, 1] + 1e-12 * np.square(X).sum(axis=1).mean())
    limits = np.array([t2_limit, q_limit])
    return replace(_fit_pca(X, components), limits=limits), held_out / limits


def _log_normal_limit(distances: NDArray) -> float:
    logs = np.log(distances)
    middle = np.median(logs)
    reach = 3 * _robust_sd(logs - middle)
    logs = np.clip(logs, middle - reach, middle + reach)  # so that an outlier cannot widen its own limit
    return float(np.exp(logs.mean() + stdtrit(len(logs) - 1, COVERAGE) * max(logs.std(ddof=1), 0.1)))


def _fit_pca(X: Matrix, count: int) -> HotellingQ:
    centre = X.mean(axis=0)
    X = X - centre
    _, _, directions = np.linalg.svd(
        X.T @ X if len(X) > X.shape[1] else X, full_matrices=False, hermitian=len(X) > X.shape[1]
    )
    loadings = directions[:count].T
    variances = np.square(X @ loadings).sum(axis=0) / max(len(X) - 1, 1)
    return HotellingQ(centre, loadings, variances + 1e-12 * (centre @ centre) + 1e-30, np.ones(2))


def half_width(errors: NDArray, samples: int) -> float:
    """Return the half width of a 95% prediction interval: the wider of Student's and the conformal bound."""
    normal = stdtrit(samples - 1, 0.975) * np.sqrt(np.mean(errors**2))
    return float(max(normal, np.quantile(np.abs(errors), min(1, 0.95 * (1 + 1 / samples)))))


def value_outliers(target: str, rows: NDArray, measured: NDArray, predicted: NDArray) -> Iterator[Outlier]:
    """Yield the rows whose measured value is outside the box plot's whiskers or far from its prediction."""
    low, high = np.quantile(measured, [0.25, 0.75])
    low, high = low - 1.5 * (high - low), high + 1.5 * (high - low)
    for place in np.flatnonzero((measured < low) | (measured > high)):
        message = f"{target} of {measured[place]:.4g} is outside the box plot's {low:.4g} to {high:.4g}."
        yield {"row": int(rows[place]), "kind": "box-plot", "target": target, "message": message}
    errors = measured - predicted
    for place in np.flatnonzero(np.abs(errors) > 3 * _robust_sd(errors)):
        message = f"{target} is {measured[place]:.4g}, but the other samples predict {predicted[place]:.4g}."
        yield {"row": int(rows[place]), "kind": "residual", "target": target, "message": message}


def spectrum_outliers(rows: NDArray, ratios: Matrix, row_noun: str) -> Iterator[Outlier]:
    """Yield the rows whose T² or Q is above its limit. `ratios` is (rows, 2), as multiples of the limits."""
    for row, (t2, q) in zip(rows.tolist(), ratios, strict=True):
        if t2 > 1:
            message = f"The {row_noun} is an extreme one: T² is {t2:.1f} times its limit."
            yield {"row": row, "kind": "t2", "target": "", "message": message}
        if q > 1:
            message = f"The {row_noun} has a shape that the others lack: Q is {q:.1f} times its limit."
            yield {"row": row, "kind": "q", "target": "", "message": message}


def _robust_sd(deviations: NDArray) -> float:
    return _SD_PER_MEDIAN_DEVIATION * float(np.median(np.abs(deviations)))
