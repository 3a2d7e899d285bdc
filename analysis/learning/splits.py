"""Splits that keep each group whole."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

TRAINING, VALIDATION, TEST = range(3)


def group_folds(
    groups: NDArray[Any], folds: int, seed: int, classes: NDArray[np.integer] | None = None
) -> NDArray[np.intp]:
    """Each row's fold. Folds are alike in size and in `classes`; with too few groups there are fewer."""
    names, group_of_row = np.unique(groups, return_inverse=True)
    class_of_row = np.zeros_like(group_of_row) if classes is None else np.unique_inverse(classes)[1]
    shares = np.zeros((len(names), class_of_row.max() + 1))
    np.add.at(shares, (group_of_row, class_of_row), 1)
    shares /= shares.sum(axis=0)
    shuffled = np.random.default_rng(seed).permutation(len(names))
    held = np.zeros((min(folds, len(names)), shares.shape[1]))
    fold_of_group = np.empty(len(names), np.intp)
    # Groups that hold much of a class choose first, and join the fold with least of what they bring.
    for group in shuffled[np.argsort(-shares[shuffled].max(axis=1), kind="stable")]:
        fold_of_group[group] = fold = np.argmin(held @ (shares[group] + 1e-9))
        held[fold] += shares[group]
    return fold_of_group[group_of_row]


def three_way_split(
    groups: NDArray[Any], seed: int, classes: NDArray[np.integer] | None = None
) -> NDArray[np.intp]:
    """TRAINING, VALIDATION or TEST for each row, about 4:1:1.

    Training gets every class, so with few groups either of the other parts may be empty.
    """
    fold = group_folds(groups, 6, seed, classes)
    part = np.select([fold == fold.max(), fold == fold.max() - 1], [VALIDATION, TEST], TRAINING)
    part[fold == 0] = TRAINING
    for label in np.unique(classes) if classes is not None else ():
        rows = np.flatnonzero(classes == label)
        if not (part[rows] == TRAINING).any():
            part[groups == groups[rows[0]]] = TRAINING
    return part
