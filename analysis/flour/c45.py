"""Quinlan's C4.5 (release 8, which Weka calls J48), for numeric columns without missing values."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, xlogy

CONFIDENCE = 0.25
MIN_ROWS_PER_BRANCH = 2
PRUNING_SLACK_ERRORS = 0.1  # the simpler tree is kept unless it is worse by more than this
_Z = float(ndtri(1 - CONFIDENCE))


@dataclass
class Node:
    """A node of the tree: a leaf, or a test of one column against a threshold."""

    counts: NDArray[np.int64]  # training rows of each class
    column: int = -1
    threshold: float = 0.0
    branches: tuple["Node", ...] = ()  # none for a leaf; else up to the threshold, and above it

    def partition(self, X: NDArray[np.float64], rows: NDArray[np.intp]) -> tuple[NDArray[np.intp], ...]:
        low = X[rows, self.column] <= self.threshold
        return rows[low], rows[~low]


def learn_tree(X: NDArray[np.float64], y: NDArray[np.intp]) -> Node:
    """Grow and prune a tree, for classes numbered from 0."""
    learner = TreeBuilder(X, y)
    rows = np.arange(len(y))
    root, _ = learner.grow(rows)
    return learner.prune(root, rows)


def pessimistic_errors(counts: NDArray[np.int64]) -> float:
    """The errors expected of a leaf: the upper confidence limit of its error rate, times its rows."""
    n = int(counts.sum())
    errors = n - int(counts.max())
    if n == 0:
        return 0.0
    if errors == 0:
        return n * (1 - CONFIDENCE ** (1 / n))
    rate = (errors + 0.5) / n
    reach = _Z * (rate * (1 - rate) / n + _Z**2 / (4 * n**2)) ** 0.5
    return n * (rate + _Z**2 / (2 * n) + reach) / (1 + _Z**2 / n)


class TreeBuilder:
    """Grows and prunes trees on subsets of one training set, which are given as row indices."""

    def __init__(self, X: NDArray[np.float64], y: NDArray[np.intp]) -> None:
        self.X, self.y, self.classes = X, y, int(y.max()) + 1
        n = np.arange(len(y) + 1)
        self.n_log_n = xlogy(n, n) / np.log(2)

    def counts(self, rows: NDArray[np.intp]) -> NDArray[np.int64]:
        return np.bincount(self.y[rows], minlength=self.classes)

    def grow(self, rows: NDArray[np.intp]) -> tuple[Node, int]:
        """Return a tree and its number of training errors. A subtree that saves none becomes a leaf."""
        counts = self.counts(rows)
        errors_as_leaf = len(rows) - int(counts.max())
        test = self.best_test(rows, counts) if errors_as_leaf else None
        if test:
            node = Node(counts, *test)
            node.branches, errors = zip(*map(self.grow, node.partition(self.X, rows)), strict=True)
            if sum(errors) < errors_as_leaf:
                return node, sum(errors)
        return Node(counts), errors_as_leaf

    def best_test(self, rows: NDArray[np.intp], counts: NDArray[np.int64]) -> tuple[int, float] | None:
        """Return the column and threshold to split on, or None.

        Of the columns whose best cut gains at least the average, it is the one with the highest gain ratio.
        """
        n, n_log_n = len(rows), self.n_log_n
        min_rows = np.clip(0.1 * n / self.classes, MIN_ROWS_PER_BRANCH, 25)
        if n < 2 * min_rows:
            return None
        values = np.ascontiguousarray(self.X[rows].T)
        labels = self.y[rows][values.argsort()[:, :-1]]
        values.sort()
        below = np.arange(1, n)
        allowed = (values[:, :-1] < values[:, 1:]) & (below >= min_rows) & (n - below >= min_rows)

        sides = n_log_n[below] + n_log_n[n - below]
        bits_left = np.where(allowed, sides, np.inf)
        for label in np.flatnonzero(counts):
            seen = np.cumsum(labels == label, axis=1)
            bits_left -= n_log_n[seen] + n_log_n[counts[label] - seen]
        cuts = bits_left.argmin(axis=1)
        # Release 8 charges a column the bits it takes to name one of its cuts.
        charge = np.log2(np.maximum(allowed.sum(axis=1), 1))
        gains = (n_log_n[n] - n_log_n[counts].sum() - bits_left.min(axis=1) - charge) / n
        useful = gains > 1e-6
        if not useful.any():
            return None
        ratios = gains * n / (n_log_n[n] - sides[cuts])
        column = int(np.where(useful & (gains >= gains[useful].mean() - 1e-3), ratios, -np.inf).argmax())

        # A threshold is always a value seen in training: the largest that does not pass the cut's middle.
        known = self.X[:, column]
        return column, float(known[known <= values[column, cuts[column] : cuts[column] + 2].mean()].max())

    def prune(self, node: Node, rows: NDArray[np.intp]) -> Node:
        """Return the subtree, a leaf or its largest branch, whichever has the fewest expected errors."""
        counts = self.counts(rows)
        if not node.branches:
            return Node(counts)
        branches = tuple(map(self.prune, node.branches, node.partition(self.X, rows)))
        kept = Node(counts, node.column, node.threshold, branches)
        largest = max(branches, key=lambda branch: branch.counts.sum())
        if_kept, if_raised = self.expected_errors(kept, rows), self.expected_errors(largest, rows)
        if pessimistic_errors(counts) <= min(if_kept, if_raised) + PRUNING_SLACK_ERRORS:
            return Node(counts)
        return self.prune(largest, rows) if if_raised <= if_kept + PRUNING_SLACK_ERRORS else kept

    def expected_errors(self, node: Node, rows: NDArray[np.intp]) -> float:
        if not node.branches:
            return pessimistic_errors(self.counts(rows))
        return sum(map(self.expected_errors, node.branches, node.partition(self.X, rows)))
