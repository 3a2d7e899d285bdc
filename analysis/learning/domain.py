"""The applicability domain: steps that measure how far new rows are from a model's training rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.learning.frozen import Matrix, Step
from analysis.learning.splits import rows_by_name

COVERAGE = 0.99
SHRINKAGE = 0.05  # of the correlations; the least that keeps near-duplicate columns from dominating
MAX_DIRECTIONS = 100

MIN_SCAN_ROWS = 10  # for a group's or a scan's median to mean something
# In a column's standard deviations within a class. With few groups, little is known of how scans vary.
MIN_ALLOWANCE = 1.0
ALLOWANCE_WITH_ONE_GROUP = 3.0
BETWEEN_GROUP_SDS = 4.0  # generous, because a scan is tested on every column


@dataclass(frozen=True, eq=False)
class NearestCentre(Step):
    """The Mahalanobis distance to the nearest class's centre, as a multiple of that class's limit."""

    centres: Matrix  # (classes, columns)
    spread: Matrix  # (columns,)
    directions: Matrix  # (columns, directions): orthonormal, of the largest variances
    variances: Matrix  # (directions,)
    other_variance: float  # in each remaining direction
    limits: Matrix  # (classes,)

    def __call__(self, X: Matrix) -> Matrix:
        distances = self.distances(X)
        return (distances.min(axis=1) / self.limits[distances.argmin(axis=1)])[:, None]

    def distances(self, X: Matrix) -> Matrix:
        rows, centres = self._whiten(X), self._whiten(self.centres)
        squares = (rows**2).sum(axis=1)[:, None] - 2 * rows @ centres.T + (centres**2).sum(axis=1)
        return np.sqrt(np.maximum(squares, 0))

    def _whiten(self, X: Matrix) -> Matrix:
        scaled = (X - self.centres[0]) / self.spread
        other = self.other_variance**-0.5
        along = scaled @ self.directions * (self.variances**-0.5 - other)
        return scaled * other + along @ self.directions.T


def fit_domain(X: Matrix, classes: NDArray[np.intp], fold_of_row: NDArray[np.intp]) -> NearestCentre:
    """Fit the domain of a classifier. Its limits come from held-out groups, since new rows are new groups."""
    distances = np.empty(len(X))
    for fold in np.unique(fold_of_row):
        held = fold_of_row == fold
        distances[held] = _fit_class_centres(X[~held], classes[~held]).distances(X[held]).min(axis=1)
    overall = max(np.quantile(distances, COVERAGE, method="higher"), 1e-6)
    # A varied class, such as foreign matter, gets a wider limit.
    limits = [max(overall, np.quantile(distances[classes == label], 0.9)) for label in np.unique(classes)]
    return replace(_fit_class_centres(X, classes), limits=np.array(limits))


def _fit_class_centres(X: Matrix, classes: NDArray[np.intp]) -> NearestCentre:
    """Fit the class centres and their shrunk pooled covariance. The limits are left at 1."""
    labels, index = np.unique(classes, return_inverse=True)
    centres = np.array([X[classes == label].mean(axis=0) for label in labels])
    residuals = X - centres[index]
    # The floors handle a column that is constant within each class, or altogether.
    spread = np.maximum(residuals.std(axis=0), 0.1 * X.std(axis=0))
    spread = np.where(np.ptp(X, axis=0) > 0, spread, np.maximum(np.abs(X[0]), 1))
    scaled = residuals / spread / np.sqrt(len(X))
    _, roots, directions = np.linalg.svd(
        scaled.T @ scaled if len(X) > X.shape[1] else scaled, full_matrices=False
    )
    variances = roots if len(X) > X.shape[1] else roots**2
    # The fewer rows per column, the more the correlations are shrunk.
    floor = max(SHRINKAGE, X.shape[1] / (X.shape[1] + len(X)))
    other = variances[MAX_DIRECTIONS:].sum() / max(X.shape[1] - MAX_DIRECTIONS, 1)
    return NearestCentre(
        centres,
        spread,
        directions[:MAX_DIRECTIONS].T,
        variances[:MAX_DIRECTIONS] + floor,
        float(other + floor),
        np.ones(len(centres)),
    )


@dataclass(frozen=True, eq=False)
class Shift(Step):
    """Each row's offset from the nearest class centre, in units of the usual offset between scans.

    The shape is (rows, columns). It shows whether a scan as a whole is like the training scans: a dimmer lamp
    leaves each kernel plausible, since some kernels are dark, but it moves them all one way.
    """

    nearest: NearestCentre
    allowance: Matrix  # (columns,)

    def __call__(self, X: Matrix) -> Matrix:
        return _residuals(self.nearest, X) / self.allowance


def fit_shift(
    X: Matrix, classes: NDArray[np.intp], groups: NDArray[Any], fold_of_row: NDArray[np.intp]
) -> Shift:
    """Fit the allowed shift of each column from the median shift of each held-out training group."""
    medians = []
    for fold in np.unique(fold_of_row):
        kept = fold_of_row != fold
        held = ~kept & np.isin(classes, classes[kept])
        residuals = _residuals(_fit_class_centres(X[kept], classes[kept]), X[held])
        large = (rows for rows in rows_by_name(groups[held]) if len(rows) >= MIN_SCAN_ROWS)
        medians += [np.median(residuals[rows], axis=0) for rows in large]
    nearest = _fit_class_centres(X, classes)
    seen = np.abs(medians or [np.zeros(X.shape[1])])
    floor = max(MIN_ALLOWANCE, ALLOWANCE_WITH_ONE_GROUP / np.sqrt(len(seen))) * nearest.spread
    usual = BETWEEN_GROUP_SDS * np.sqrt((seen**2).mean(axis=0))
    return Shift(nearest, np.max([floor, usual, 1.1 * seen.max(axis=0)], axis=0))


def _residuals(nearest: NearestCentre, X: Matrix) -> Matrix:
    return X - nearest.centres[nearest.distances(X).argmin(axis=1)]


@dataclass(frozen=True, eq=False)
class HotellingQ(Step):
    """The larger of Hotelling's T² and the Q residual, each as a multiple of its limit.

    T² is a row's distance from the training rows within their principal components, and Q outside them.
    """

    centre: Matrix  # (columns,): the mean of the training rows
    loadings: Matrix  # (columns, components)
    variances: Matrix  # (components,)
    limits: Matrix  # of T² and Q

    def __call__(self, X: Matrix) -> Matrix:
        return self.ratios(X).max(axis=1, keepdims=True)

    def ratios(self, X: Matrix) -> NDArray[np.float64]:
        """(rows, 2): T² and Q over their limits."""
        scores = (X - self.centre) @ self.loadings
        residuals = X - self.centre - scores @ self.loadings.T
        return (
            np.column_stack([np.square(scores) @ (1 / self.variances), np.vecdot(residuals, residuals)])
            / self.limits
        )


@dataclass(frozen=True, eq=False)
class Widen(Step):
    """Half widths of intervals, which grow with a row's distance from the calibration."""

    half_widths: Matrix  # (targets,)
    floor: float = 0.2  # the error at the very centre, as a distance

    def __call__(self, distances: Matrix) -> Matrix:
        return np.sqrt(self.floor + distances) * self.half_widths
