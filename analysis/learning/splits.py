"""Cross-validation folds and train/test splits that keep each group whole."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

MIN_GROUPS = 3  # needed to validate a model

TRAINING, VALIDATION, TEST = range(3)


def group_folds(
    groups: NDArray[Any], folds: int, seed: int, classes: NDArray[np.integer] | None = None
) -> NDArray[np.intp]:
    """Return each row's fold, balanced by size and by `classes`. Too few groups give fewer folds."""
    names, group_of_row = np.unique(groups, return_inverse=True)
    class_of_row = np.zeros_like(group_of_row) if classes is None else np.unique_inverse(classes)[1]
    shares = np.zeros((len(names), class_of_row.max() + 1))
    np.add.at(shares, (group_of_row, class_of_row), 1)
    shares /= shares.sum(axis=0)
    shuffled = np.random.default_rng(seed).permutation(len(names))
    held = np.zeros((min(folds, len(names)), shares.shape[1]))
    fold_of_group = np.empty(len(names), np.intp)
    # Assign the groups with the largest share of a class first, each to the fold with least of its classes.
    for group in shuffled[np.argsort(-shares[shuffled].max(axis=1), kind="stable")]:
        fold_of_group[group] = fold = np.argmin(held @ (shares[group] + 1e-9))
        held[fold] += shares[group]
    return fold_of_group[group_of_row]


def kennard_stone_test_rows(
    X: NDArray[np.float64], classes: NDArray[np.integer], groups: NDArray[Any], test_share: float
) -> NDArray[np.bool_]:
    """Return a mask of the test rows: the groups left after Kennard-Stone selects the training groups.

    A group is represented by the mean of its rows. Selection runs separately for each combination of classes,
    so that training gets them all.
    """
    members = rows_by_name(groups)
    centres = np.array([X[rows].mean(axis=0) for rows in members])
    mixes = np.array([str(np.unique(classes[rows])) for rows in members])
    is_test = np.zeros(len(members), bool)
    for mix in np.unique(mixes):
        alike = np.flatnonzero(mixes == mix)
        order = kennard_stone_order(centres[alike])
        is_test[alike[order[len(alike) - round(test_share * len(alike)) :]]] = True
    return is_test[np.unique_inverse(groups)[1]]


def kennard_stone_order(X: NDArray[np.float64]) -> list[int]:
    """Order the rows: the two furthest apart, then always the one furthest from all chosen so far."""
    lengths = (X**2).sum(axis=1)
    distances = lengths[:, None] + lengths - 2 * X @ X.T
    order, nearest = [int(distances.max(axis=1).argmax())], np.full(len(X), np.inf)
    while len(order) < len(X):
        nearest = np.minimum(nearest, distances[order[-1]])
        nearest[order[-1]] = -np.inf
        order.append(int(nearest.argmax()))
    return order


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


def merge_groups(groups: NDArray[Any], *others: NDArray[Any]) -> NDArray[Any]:
    """Join the groups whose rows share a value in any of `others`. Each takes its lowest member's name."""
    from scipy.sparse import coo_array  # slow to import, and only training needs it
    from scipy.sparse.csgraph import connected_components

    names, group_of_row = np.unique_inverse(groups)
    rows, size = len(groups), len(groups) * (1 + len(others))
    values = np.concatenate([np.unique_inverse(one)[1] + rows * place for place, one in enumerate(others, 1)])
    links = coo_array(
        (np.ones(len(values)), (np.tile(group_of_row, len(others)), values)), shape=(size, size)
    )
    merged = connected_components(links, directed=False)[1][: len(names)]
    return names[np.unique(merged, return_index=True)[1]][merged[group_of_row]]


def first_copies(X: NDArray[np.floating]) -> NDArray[np.intp]:
    """Return, for each row, the index of the first row that is identical to it."""
    first: dict[bytes, int] = {}
    return np.array([first.setdefault(values.tobytes(), row) for row, values in enumerate(X)], np.intp)


def rows_by_name(names: NDArray[Any]) -> list[NDArray[np.intp]]:
    """Return the row indices of each distinct name, in the names' sorted order."""
    _, index, counts = np.unique(names, return_inverse=True, return_counts=True)
    return np.split(np.argsort(index, kind="stable"), np.cumsum(counts))[:-1]


def evenly_spaced_indices(count: int, limit: int) -> NDArray[np.intp]:
    """Return at most `limit` of `count` indices, evenly spaced from the first to the last."""
    return np.linspace(0, count - 1, min(count, limit)).round().astype(np.intp)
