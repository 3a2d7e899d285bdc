"""The base of every recipe that predicts numbers."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin

from analysis.learning.frozen import Step
from analysis.learning.steps import Affine, Chain


class Regressor(RegressorMixin, BaseEstimator):
    """A subclass takes `seed` and its options in `__init__`, and implements `learn`."""

    seed: int

    def learn(self, X: NDArray, y: NDArray, groups: NDArray) -> Step:
        """A step from X to y, which is (rows, targets), standardised, and NaN where not measured.

        Whatever is tuned must be tuned by holding out whole `groups`, which are numbered from 0.
        What was chosen goes in `self.choices_`, as a phrase for each target.
        """
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        X, y = np.asarray(X, np.float64), np.asarray(y, np.float64)
        y = y.reshape(len(y), -1)
        numbers = np.arange(len(X)) if groups is None else np.unique(groups, return_inverse=True)[1]
        if any(np.ptp(numbers[known]) == 0 for known in np.isfinite(y.T)):
            numbers = np.arange(len(X))  # a lone group can only be tuned on its own rows
        centre, spread = np.nanmean(y, axis=0), np.nanstd(y, axis=0)
        self.choices_ = [""] * y.shape[1]
        step = self.learn(X, (y - centre) / np.where(spread > 0, spread, 1), numbers)
        self.frozen_ = Chain((step, Affine(np.diag(spread), centre)))
        return self

    def predict(self, X: ArrayLike) -> NDArray[np.float64]:
        """(rows, targets)"""
        return self.frozen_(np.asarray(X, np.float64))


def measured_together(y: NDArray) -> Iterator[tuple[NDArray[np.bool_], NDArray[np.intp]]]:
    """Rows and the targets measured on exactly those rows, which can share their linear algebra."""
    patterns: dict[bytes, list[int]] = {}
    for target, measured in enumerate(np.isfinite(y.T)):
        patterns.setdefault(measured.tobytes(), []).append(target)
    for targets in patterns.values():
        yield np.isfinite(y[:, targets[0]]), np.array(targets)
