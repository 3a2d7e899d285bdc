"""The base classes of recipes: `Classifier` for classes, `Regressor` for numbers."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from analysis.features import FeatureColumn
from analysis.learning.domain import fit_domain
from analysis.learning.explanation.ranking import permutation_importance
from analysis.learning.frozen import Matrix, Step
from analysis.learning.report import RecipeTable
from analysis.learning.splits import group_folds
from analysis.learning.steps import Affine, Chain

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
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        columns: Sequence[FeatureColumn] = (),
    ) -> Self:
        rows = np.asarray(X, np.float64)
        self.classes_, classes = np.unique(y, return_inverse=True)
        self.columns_ = tuple(columns) or tuple(FeatureColumn(f"x{index}") for index in range(rows.shape[1]))
        self.tables_: list[RecipeTable] = []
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
        self,
        step: Step,
        X: Matrix,
        y: NDArray[np.intp],
        held: NDArray[np.bool_],
        columns: Sequence[FeatureColumn],
    ) -> dict[str, float]:
        """Return the permutation importance of each of the `importance_sets`, on the `held` rows.

        `step` was fitted without those rows.
        """
        rng = np.random.default_rng([self.seed, int(held.argmax())])
        return permutation_importance(step, X, y, held, self.importance_sets(columns), rng)

    def importance_sets(self, columns: Sequence[FeatureColumn]) -> dict[str, list[int]]:
        """The columns that are shuffled together to measure their importance, under the name to report."""
        return {column.name: [index] for index, column in enumerate(columns)}


class Screening(NamedTuple):
    """What a fit gives no weight."""

    scans: NDArray[np.bool_]  # (rows,)
    values: NDArray[np.bool_]  # (rows, targets)

    @property
    def ignored(self) -> NDArray[np.bool_]:
        """(rows, targets): true for either reason."""
        return self.values | self.scans[:, None]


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

    def screen(self, X: NDArray, y: NDArray, samples: NDArray) -> Screening:
        """Return the scans and values that `learn` must not see. By default there are none."""
        return Screening(np.zeros(len(X), bool), np.zeros(y.shape, bool))

    def fit(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, names: ArrayLike | None = None
    ) -> Self:
        """Rows with the same name are replicates. They share a number in `self.samples_`, for `learn`."""
        X, y = np.asarray(X, np.float64), np.asarray(y, np.float64)
        y = y.reshape(len(y), -1)
        numbers = np.arange(len(X)) if groups is None else np.unique(groups, return_inverse=True)[1]
        self.samples_ = _number_samples(y, numbers, np.arange(len(X)) if names is None else np.asarray(names))
        self.screening_ = self.screen(X, y, self.samples_)
        sound = ~self.screening_.scans
        X, y, numbers = X[sound], np.where(self.screening_.values, np.nan, y)[sound], numbers[sound]
        self.samples_ = self.samples_[sound]
        if any(np.ptp(numbers[known]) == 0 for known in np.isfinite(y.T)):
            numbers = np.arange(len(X))  # with a single group, tuning must hold out rows instead
        centre, spread = np.nanmean(y, axis=0), np.nanstd(y, axis=0)
        self.choices_ = [""] * y.shape[1]
        step = self.learn(X, (y - centre) / np.where(spread > 0, spread, 1), np.unique_inverse(numbers)[1])
        self.frozen_ = Chain((step, Affine(np.diag(spread), centre)))
        return self

    def predict(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return the predictions, (rows, targets)."""
        return self.frozen_(np.asarray(X, np.float64))

    def report_sections(
        self,
        X: Matrix,
        columns: Sequence[FeatureColumn],
        targets: Sequence[str],
        refits: Sequence[Step],
        announce: Callable[[str], None],
    ) -> dict[str, Any]:
        """Return the pipeline's own sections of the training report, by key. Call it after `fit` on `X`.

        `refits` are the fitted steps of the cross-validation folds. `announce` takes a progress message.
        """
        return {}


def _number_samples(y: NDArray, groups: NDArray, names: NDArray) -> NDArray[np.intp]:
    """Give replicates one number: rows of one name, or of a group whose rows all have the same values."""
    distinct = np.unique(np.column_stack([groups, np.nan_to_num(y, nan=np.inf)]), axis=0)[:, 0]
    is_one_sample = np.bincount(distinct.astype(np.intp))[groups] == 1
    return np.unique_inverse(np.where(is_one_sample, -1 - groups, np.unique_inverse(names)[1]))[1]


def targets_by_measured_rows(y: NDArray) -> Iterator[tuple[NDArray[np.bool_], NDArray[np.intp]]]:
    """Yield (row mask, target indices) for each set of targets measured on exactly the same rows.

    Such targets can share one matrix decomposition.
    """
    patterns: dict[bytes, list[int]] = {}
    for target, measured in enumerate(np.isfinite(y.T)):
        patterns.setdefault(measured.tobytes(), []).append(target)
    for targets in patterns.values():
        yield np.isfinite(y[:, targets[0]]), np.array(targets)
