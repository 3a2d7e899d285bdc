"""What a recipe that tells classes apart is built on."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

from analysis.features import Column
from analysis.learning.domain.distance import fit_domain
from analysis.learning.explanation.importance import loss_increases
from analysis.learning.frozen import Matrix, Step
from analysis.learning.report import Table
from analysis.learning.splits import group_folds

FOLDS = 5


class Classifier(ClassifierMixin, BaseEstimator):
    """A scikit-learn classifier whose fitted state is one frozen step, which the model file stores.

    A subclass takes `seed` and its recipe's options in `__init__`, and defines `learn`.
    """

    calibrate: ClassVar[bool] = True  # False where the outputs are vote shares, to be shown as they are
    seed: int

    def learn(self, X: Matrix, y: NDArray[np.intp], groups: NDArray[Any]) -> Step:
        """Return a step that gives each class's probability. Every class from 0 to `y.max()` has a row."""
        raise NotImplementedError

    def fit(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, columns: Sequence[Column] = ()
    ) -> Self:
        rows = np.asarray(X, np.float64)
        self.classes_, classes = np.unique(y, return_inverse=True)
        self.columns_ = tuple(columns) or tuple(Column(f"x{index}") for index in range(rows.shape[1]))
        self.tables_: list[Table] = []
        self.frozen_ = self.learn(
            rows, classes, np.arange(len(rows)) if groups is None else np.asarray(groups)
        )
        return self

    def predict_proba(self, X: ArrayLike) -> Matrix:
        return self.frozen_(np.asarray(X, np.float64))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def folds(self, y: NDArray[np.intp], groups: NDArray[Any]) -> NDArray[np.intp]:
        """Each row's fold in cross-validation."""
        return group_folds(groups, FOLDS, self.seed, y)

    def test_rows(self, X: Matrix, y: NDArray[np.intp], groups: NDArray[Any]) -> NDArray[np.bool_]:
        """Return a mask of whole groups to score as a test set, with a fit on all the other rows."""
        return np.zeros(len(y), bool)

    def domain(self, X: Matrix, y: NDArray[np.intp], groups: NDArray[Any]) -> Step:
        """Fit the applicability domain: a step whose output is above 1 for a row unlike these."""
        return fit_domain(X, y, group_folds(groups, FOLDS, self.seed, y))

    def importance(
        self, step: Step, X: Matrix, y: NDArray[np.intp], held: NDArray[np.bool_], columns: Sequence[Column]
    ) -> dict[str, float]:
        """Return the permutation importance of each of the `importance_sets`, on the `held` rows.

        `step` was fitted without those rows.
        """
        rng = np.random.default_rng([self.seed, int(held.argmax())])
        return loss_increases(step, X, y, held, self.importance_sets(columns), rng)

    def importance_sets(self, columns: Sequence[Column]) -> dict[str, list[int]]:
        """The columns that are shuffled together to measure their importance, under the name to report."""
        return {column.name: [index] for index, column in enumerate(columns)}
