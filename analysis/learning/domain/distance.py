"""Whether a row is like those that a model was trained on."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from analysis.learning.frozen import Matrix, Step

COVERAGE = 0.99
SHRINKAGE = 0.05  # of the correlations; the least that keeps near-duplicate columns from dominating
MAX_DIRECTIONS = 100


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
        distances[held] = describe_classes(X[~held], classes[~held]).distances(X[held]).min(axis=1)
    overall = max(np.quantile(distances, COVERAGE, method="higher"), 1e-6)
    # A varied class, such as foreign matter, gets a wider limit.
    limits = [max(overall, np.quantile(distances[classes == label], 0.9)) for label in np.unique(classes)]
    return replace(describe_classes(X, classes), limits=np.array(limits))


def describe_classes(X: Matrix, classes: NDArray[np.intp]) -> NearestCentre:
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
