"""Whether a scan as a whole is like the training scans.

A dimmer lamp leaves each kernel plausible, since some kernels are dark, but it moves them all one way.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.learning.domain.distance import NearestCentre, describe_classes
from analysis.learning.frozen import Matrix, Step
from analysis.learning.splits import rows_of_each

MIN_ROWS = 10  # for a group's or a scan's median to mean something
# In a column's standard deviations within a class. With few groups, little is known of how scans vary.
MIN_ALLOWANCE = 1.0
ALLOWANCE_WITH_ONE_GROUP = 3.0
BETWEEN_GROUP_SDS = 4.0  # generous, because a scan is tested on every column


@dataclass(frozen=True, eq=False)
class Shift(Step):
    """Each row's offset from the nearest class centre, as a multiple of what scans may differ by.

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
        residuals = _residuals(describe_classes(X[kept], classes[kept]), X[held])
        large = (rows for rows in rows_of_each(groups[held]) if len(rows) >= MIN_ROWS)
        medians += [np.median(residuals[rows], axis=0) for rows in large]
    nearest = describe_classes(X, classes)
    seen = np.abs(medians or [np.zeros(X.shape[1])])
    floor = max(MIN_ALLOWANCE, ALLOWANCE_WITH_ONE_GROUP / np.sqrt(len(seen))) * nearest.spread
    usual = BETWEEN_GROUP_SDS * np.sqrt((seen**2).mean(axis=0))
    return Shift(nearest, np.max([floor, usual, 1.1 * seen.max(axis=0)], axis=0))


def _residuals(nearest: NearestCentre, X: Matrix) -> Matrix:
    return X - nearest.centres[nearest.distances(X).argmin(axis=1)]
