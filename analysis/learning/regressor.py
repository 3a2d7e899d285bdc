"""The base of every recipe that predicts numbers."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin

from analysis.features import Column
from analysis.learning.frozen import Matrix, Step
from analysis.learning.steps import Affine, Chain


class Regressor(RegressorMixin, BaseEstimator):
    """The base class of recipes that predict numbers.

    A subclass takes `seed` and its options in `__init__`, and implements `learn`.
    """

    # What one row and several rows are called in outlier and error messages.
    row_noun: ClassVar[str] = "row"
    row_noun_plural: ClassVar[str] = "rows"
    seed: int

    def learn(self, X: NDArray, y: NDArray, groups: NDArray) -> Step:
        """Return a step from X to y, which is (rows, targets), standardised, and NaN where not measured.

        Whatever is tuned must be tuned by holding out whole `groups`, which are numbered from 0.
        What was chosen goes in `self.choices_`, as a phrase for each target.
        """
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        X, y = np.asarray(X, np.float64), np.asarray(y, np.float64)
        y = y.reshape(len(y), -1)
        numbers = np.arange(len(X)) if groups is None else np.unique(groups, return_inverse=True)[1]
        if any(np.ptp(numbers[known]) == 0 for known in np.isfinite(y.T)):
            numbers = np.arange(len(X))  # with a single group, tuning must hold out rows instead
        centre, spread = np.nanmean(y, axis=0), np.nanstd(y, axis=0)
        self.choices_ = [""] * y.shape[1]
        step = self.learn(X, (y - centre) / np.where(spread > 0, spread, 1), numbers)
        self.frozen_ = Chain((step, Affine(np.diag(spread), centre)))
        return self

    def predict(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return the predictions, (rows, targets)."""
        return self.frozen_(np.asarray(X, np.float64))

    def report_sections(
        self,
        X: Matrix,
        columns: Sequence[Column],
        targets: Sequence[str],
        refits: Sequence[Step],
        announce: Callable[[str], None],
    ) -> dict[str, Any]:
        """Return the pipeline's own sections of the training report, by key. Call it after `fit` on `X`.

        `refits` are the fitted steps of the cross-validation folds. `announce` takes a progress message.
        """
        return {}


def measured_together(y: NDArray) -> Iterator[tuple[NDArray[np.bool_], NDArray[np.intp]]]:
    """Yield (row mask, target indices) for each set of targets measured on exactly the same rows.

    Such targets can share one matrix decomposition.
    """
    patterns: dict[bytes, list[int]] = {}
    for target, measured in enumerate(np.isfinite(y.T)):
        patterns.setdefault(measured.tobytes(), []).append(target)
    for targets in patterns.values():
        yield np.isfinite(y[:, targets[0]]), np.array(targets)
