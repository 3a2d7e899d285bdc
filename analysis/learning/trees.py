"""Decision trees as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.learning.frozen import Matrix, Step

CELLS_AT_ONCE = 50_000  # rows × trees; more would not fit in the processor's cache


class Tree(NamedTuple):
    """A decision tree as arrays with an entry per node. The root is first; children follow their parent."""

    is_leaf: NDArray[np.bool_]
    column: NDArray[np.integer]
    threshold: Matrix  # rows at or below it go left
    left: NDArray[np.integer]
    right: NDArray[np.integer]
    value: Matrix  # (nodes, width)


@dataclass(frozen=True, eq=False)
class Trees(Step):
    """`bias` plus the sum of the leaves that a row reaches.

    A leaf holds a value for every output, or a single value, in which case tree i adds to output
    i modulo the number of outputs.
    """

    roots: NDArray[np.int32]
    column: NDArray[np.int32]
    threshold: Matrix
    children: NDArray[np.int32]  # (nodes, 2); a leaf is both of its own children
    value: Matrix
    bias: Matrix

    def __post_init__(self) -> None:
        if (self.children < np.arange(len(self.children))[:, None]).any():
            raise ValueError("A node comes before its parent, so a row might never reach a leaf.")

    def __call__(self, X: Matrix) -> Matrix:
        parts = np.array_split(X, 1 + len(X) * len(self.roots) // CELLS_AT_ONCE)
        return np.concatenate([self._sum_leaves(part) for part in parts]) + self.bias

    def _sum_leaves(self, X: Matrix) -> Matrix:
        cells, children = X.ravel(), self.children.ravel().astype(np.intp)
        row_start = np.arange(len(X))[:, None] * X.shape[1]
        node = np.tile(self.roots.astype(np.intp), (len(X), 1))
        while True:
            goes_right = cells.take(row_start + self.column.take(node)) > self.threshold.take(node)
            node, parent = children.take(2 * node + goes_right), node
            if np.array_equal(node, parent):
                break
        rounds = len(self.roots) * self.value.shape[1] // len(self.bias)
        return self.value.take(node, axis=0).reshape(len(X), rounds, len(self.bias)).sum(axis=1)


def join(trees: Sequence[Tree], bias: Matrix) -> Trees:
    """Pack trees into one step that sums them."""
    sizes = [len(tree.is_leaf) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]], dtype=np.int32)
    nodes = Tree(*(np.concatenate(field) for field in zip(*trees, strict=True)))
    children = np.column_stack([nodes.left, nodes.right]) + np.repeat(roots, sizes)[:, None]
    children[nodes.is_leaf] = np.flatnonzero(nodes.is_leaf)[:, None]
    column = np.where(nodes.is_leaf, 0, nodes.column).astype(np.int32)
    return Trees(roots, column, nodes.threshold, children.astype(np.int32), nodes.value, bias)


def from_forest(estimators: Sequence[Any]) -> Trees:
    """Convert scikit-learn `DecisionTreeClassifier`s to a step that gives their mean class probabilities."""
    trees = [
        Tree(
            tree.children_left < 0,
            tree.feature,
            tree.threshold,
            tree.children_left,
            tree.children_right,
            tree.value[:, 0] / len(estimators),
        )
        for tree in (estimator.tree_ for estimator in estimators)
    ]
    return join(trees, np.zeros(trees[0].value.shape[1]))


def from_boosting(booster: Any) -> Trees:
    """Convert a `HistGradientBoostingClassifier` to a step of class scores. Softmax gives probabilities."""
    # With two classes the booster keeps one score, the second's log odds.
    widen = np.array([0.0, 1.0] if len(booster.classes_) == 2 else [1.0])
    trees = [
        Tree(
            nodes["is_leaf"].astype(bool),
            nodes["feature_idx"],
            nodes["num_threshold"],
            nodes["left"],
            nodes["right"],
            np.outer(nodes["value"], widen),
        )
        for nodes in (tree.nodes for stage in booster._predictors for tree in stage)
    ]
    return join(trees, booster._baseline_prediction.ravel() * widen)
