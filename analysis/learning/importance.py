"""Permutation importance, on rows that the scored model never saw."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from analysis.learning.frozen import Matrix, Step
from analysis.learning.report import Importance

ROWS_PER_FOLD = 200


def loss_increases(
    step: Step, X: Matrix, y: NDArray[np.intp], sets: Mapping[str, list[int]], rng: np.random.Generator
) -> list[float]:
    """How much shuffling each set of columns adds to the log loss.

    Classes are drawn equally often, so that a column which only marks a rare defect still shows.
    """
    weights = 1 / np.bincount(y)[y]
    rows = rng.choice(len(y), ROWS_PER_FOLD, p=weights / weights.sum())
    X, y = X[rows], y[rows]

    def loss(inputs: Matrix) -> float:
        return float(-np.log(step(inputs)[np.arange(len(y)), y].clip(1e-4)).mean())

    unshuffled, increases = loss(X), []
    for columns in sets.values():
        shuffled = X.copy()
        shuffled[:, columns] = rng.permutation(X[:, columns])
        increases.append(loss(shuffled) - unshuffled)
    return increases


def ranked(names: Sequence[str], increases_per_fold: Sequence[Sequence[float]]) -> list[Importance]:
    means, spreads = np.mean(increases_per_fold, axis=0), np.std(increases_per_fold, axis=0)
    return [
        {"column": names[index], "value": float(means[index]), "spread": float(spreads[index])}
        for index in np.argsort(-means, kind="stable")
    ]
