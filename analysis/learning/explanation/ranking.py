"""Rank columns by permutation importance on held-out rows, and compare two rankings. NumPy only."""

from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from analysis.learning.frozen import Matrix, Step
from analysis.learning.report import Importance

ROWS_PER_FOLD = 200


def permutation_importance(
    step: Step,
    X: Matrix,
    y: NDArray[np.intp],
    held: NDArray[np.bool_],
    sets: Mapping[str, list[int]],
    rng: np.random.Generator,
) -> dict[str, float]:
    """Return how much shuffling each set of columns adds to the log loss of the `held` rows.

    Classes are drawn equally often, so that a column which only marks a rare defect still shows. The
    shuffled values come from all rows, since a fold may hold a single class.
    """

    def draw(rows: NDArray[np.intp]) -> NDArray[np.intp]:
        weights = 1 / np.bincount(y[rows])[y[rows]]
        return rng.choice(rows, ROWS_PER_FOLD, p=weights / weights.sum())

    rows, donors = draw(np.flatnonzero(held)), draw(np.arange(len(y)))

    def loss(columns: list[int]) -> float:
        inputs = X[rows]
        inputs[:, columns] = X[rng.permutation(donors)[:, None], columns]
        return float(-np.log(step(inputs)[np.arange(len(rows)), y[rows]].clip(1e-4)).mean())

    unshuffled = loss([])
    return {name: loss(columns) - unshuffled for name, columns in sets.items()}


def rank_importances(increases_per_fold: Sequence[Mapping[str, float]]) -> list[Importance]:
    """Return each column's mean importance over the folds and its standard deviation, largest first."""
    names = list(increases_per_fold[0])
    increases = [list(fold.values()) for fold in increases_per_fold]
    means, spreads = np.mean(increases, axis=0), np.std(increases, axis=0)
    return [
        {"column": names[index], "value": float(means[index]), "spread": float(spreads[index])}
        for index in np.argsort(-means, kind="stable")
    ]


def jaccard(first: Iterable[Hashable], second: Iterable[Hashable]) -> float:
    """Return the Jaccard index of two selections: their intersection over their union."""
    one, other = set(first), set(second)
    return len(one & other) / len(one | other) if one or other else 1.0
