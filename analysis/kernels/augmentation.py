"""Training rows as they might have come out of another scan."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.learning.frozen import Matrix
from analysis.learning.splits import rows_of_each

Batch = tuple[NDArray[np.float32], NDArray[np.intp]]  # rows and their classes

RAREST_SHARE = 0.03  # a rarer class is drawn this often, or training would hardly meet it
HALF_TRUSTED_ROWS = 10  # a class's mean over so few kernels of a group is about half noise
UNSEEN_GROUPS = 6
JITTER = 0.5  # in standard deviations of each column
DISTINCT_SHIFTS = 4096


class Augmented:
    """Draws training rows, each moved by a random shift like those between the groups (scans).

    Kernels of one class differ from scan to scan in colour cast, exposure, focus, scale and cultivar. Shifts
    with the same covariance make a learner rely on features that are stable across scans. Where scans agree,
    as on a steady scanner, the shifts are small, so colour and size are still used.
    """

    def __init__(
        self, X: Matrix, y: NDArray[np.intp], groups: NDArray[Any], rng: np.random.Generator
    ) -> None:
        self.X, self.y, self.rng = X.astype(np.float32), y, rng
        counts = np.bincount(y)
        chances = np.maximum(RAREST_SHARE * len(y) / counts[y], 1)
        self.chances = chances / chances.sum()
        offsets = _group_offsets(X, y, groups)
        # Few groups give a covariance of low rank, so each column also gets an independent shift.
        independent = min(UNSEEN_GROUPS / len(np.unique(groups)), 1) ** 0.5 * np.linalg.norm(offsets, axis=0)
        root = np.asarray(np.linalg.qr(np.vstack([offsets, np.diag(independent)]), mode="r"), np.float32)
        self.shifts = rng.standard_normal((DISTINCT_SHIFTS, len(root)), np.float32) @ root
        self.jitter = JITTER * rng.standard_normal(self.shifts.shape, np.float32)

    def batches(self, count: int, rows: int, strength: float) -> Iterator[Batch]:
        """Yield `count` random batches of `rows` rows. `strength` multiplies the shifts."""
        noise = strength * self.shifts + self.jitter
        for drawn in self.rng.choice(len(self.y), (count, rows), p=self.chances):
            start = self.rng.integers(DISTINCT_SHIFTS - rows)
            yield self.X[drawn] + noise[start : start + rows], self.y[drawn]

    def table(self, strength: float) -> Batch:
        """Every row once, and those of rare classes several times, shifted but without jitter."""
        drawn = np.repeat(np.arange(len(self.y)), np.round(self.chances / self.chances.min()).astype(int))
        shifts = self.shifts[self.rng.integers(DISTINCT_SHIFTS, size=len(drawn))]
        return self.X[drawn] + strength * shifts, self.y[drawn]


def _group_offsets(X: Matrix, y: NDArray[np.intp], groups: NDArray[Any]) -> Matrix:
    """How far each class's mean in each group is from its mean in all, scaled so that OᵀO is a covariance."""
    cells = rows_of_each(np.unique_inverse(groups)[1] * (y.max() + 1) + y)
    first, sizes = np.array([(rows[0], len(rows)) for rows in cells]).T
    offsets, trust = np.array([X[rows].mean(axis=0) for rows in cells]), sizes / (sizes + HALF_TRUSTED_ROWS)
    for label in np.unique(y):
        own = y[first] == label
        offsets[own] -= np.average(offsets[own], axis=0, weights=trust[own])
    return offsets * trust[:, None] / np.linalg.norm(trust)
