"""The steps that any pipeline's models may hold, including decision trees as arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.learning.domain import HotellingQ, NearestCentre, Shift, Widen
from analysis.learning.frozen import Matrix, Step

CELLS_AT_ONCE = 50_000  # rows × trees; more would not fit in the processor's cache


@dataclass(frozen=True, eq=False)
class Chain(Step):
    """Applies its steps one after another."""

    steps: tuple[Step, ...]

    def __call__(self, X: Matrix) -> Matrix:
        for step in self.steps:
            X = step(X)
        return X

    def part_scores(self, X: Matrix) -> Matrix | None:
        scores = self.steps[0].part_scores(X) if self.steps else None
        if scores is None:
            return None
        return Chain(self.steps[1:])(scores.reshape(-1, scores.shape[2])).reshape(*scores.shape[:2], -1)


@dataclass(frozen=True, eq=False)
class Mean(Step):
    steps: tuple[Step, ...]

    def __call__(self, X: Matrix) -> Matrix:
        return np.mean([step(X) for step in self.steps], axis=0)


@dataclass(frozen=True, eq=False)
class Join(Step):
    """The outputs of several steps, side by side."""

    steps: tuple[Step, ...]

    def __call__(self, X: Matrix) -> Matrix:
        return np.hstack([step(X) for step in self.steps])


@dataclass(frozen=True, eq=False)
class Select(Step):
    columns: NDArray[np.intp]

    def __call__(self, X: Matrix) -> Matrix:
        return X[:, self.columns]


@dataclass(frozen=True, eq=False)
class Scale(Step):
    centre: Matrix
    spread: Matrix

    def __call__(self, X: Matrix) -> Matrix:
        return (X - self.centre) / self.spread

    @staticmethod
    def standardising(X: Matrix) -> "Scale":
        means = X.mean(axis=0)
        varies = np.ptp(X, axis=0) > 1e-10 * np.abs(means)  # by more than rounding
        return Scale(means, np.where(varies, X.std(axis=0), 1.0))


@dataclass(frozen=True, eq=False)
class Affine(Step):
    weights: Matrix  # (inputs, outputs)
    bias: Matrix

    def __call__(self, X: Matrix) -> Matrix:
        return X @ self.weights + self.bias


def softmax(X: Matrix) -> Matrix:
    powers = np.exp(X - X.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


ACTIVATIONS: dict[str, Callable[[Matrix], Matrix]] = {
    "logistic": lambda X: np.exp(-np.logaddexp(0, -X)),
    "relu": lambda X: np.maximum(X, 0),
    "softmax": softmax,
    "tanh": np.tanh,
}


@dataclass(frozen=True, eq=False)
class Activation(Step):
    name: str

    def __call__(self, X: Matrix) -> Matrix:
        return ACTIVATIONS[self.name](X)


@dataclass(frozen=True, eq=False)
class Temper(Step):
    """Temperature scaling: turns positive scores into probabilities, keeping their order.

    A temperature above 1 softens them, and one below 1 sharpens them.
    """

    temperature: float = 1.0

    def __call__(self, X: Matrix) -> Matrix:
        return softmax(np.log(np.maximum(X, 1e-12)) / self.temperature)


def fit_temperature(probabilities: Matrix, y: NDArray[np.intp]) -> Temper:
    """Fit the temperature that minimises the log loss on the true classes `y`."""

    def loss(temper: Temper) -> float:
        tempered = temper(probabilities)
        # Add the loss of one pseudo-error, so that a few easy rows cannot make the model overconfident.
        error_rate = 1 - tempered.max(axis=1).mean() + 1e-12
        return float(-np.log(tempered[np.arange(len(y)), y]).sum() - np.log(error_rate))

    return min((Temper(float(temperature)) for temperature in np.geomspace(0.5, 16, 31)), key=loss)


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


def pack_trees(trees: Sequence[Tree], bias: Matrix) -> Trees:
    """Pack trees into one step that sums them."""
    sizes = [len(tree.is_leaf) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]], dtype=np.int32)
    nodes = Tree(*(np.concatenate(field) for field in zip(*trees, strict=True)))
    children = np.column_stack([nodes.left, nodes.right]) + np.repeat(roots, sizes)[:, None]
    children[nodes.is_leaf] = np.flatnonzero(nodes.is_leaf)[:, None]
    column = np.where(nodes.is_leaf, 0, nodes.column).astype(np.int32)
    return Trees(roots, column, nodes.threshold, children.astype(np.int32), nodes.value, bias)


def trees_from_forest(estimators: Sequence[Any]) -> Trees:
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
    return pack_trees(trees, np.zeros(trees[0].value.shape[1]))


def trees_from_boosting(booster: Any) -> Trees:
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
    return pack_trees(trees, booster._baseline_prediction.ravel() * widen)


SHARED_STEPS = (
    Activation,
    Affine,
    Chain,
    HotellingQ,
    Join,
    Mean,
    NearestCentre,
    Scale,
    Select,
    Shift,
    Temper,
    Trees,
    Widen,
)


def allowed_steps(pipeline: str) -> dict[str, type[Step]]:
    """Return the step classes that a model file may name: the shared ones and the pipeline's `STEPS`."""
    module = f"analysis.{pipeline}.steps"
    own = import_module(module).STEPS if find_spec(module) else ()
    return {kind.__name__: kind for kind in (*SHARED_STEPS, *own)}
