"""The steps that any pipeline's models may hold."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec

import numpy as np
from numpy.typing import NDArray

from analysis.learning.domain.distance import NearestCentre
from analysis.learning.domain.hotelling import HotellingQ, Widen
from analysis.learning.domain.shift import Shift
from analysis.learning.frozen import Matrix, Step
from analysis.learning.trees import Trees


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
        return Scale(X.mean(axis=0), np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1.0))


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


def best_temper(probabilities: Matrix, y: NDArray[np.intp]) -> Temper:
    """Fit the temperature that minimises the log loss on the true classes `y`."""

    def loss(temper: Temper) -> float:
        tempered = temper(probabilities)
        # Add the loss of one pseudo-error, so that a few easy rows cannot make the model overconfident.
        error_rate = 1 - tempered.max(axis=1).mean() + 1e-12
        return float(-np.log(tempered[np.arange(len(y)), y]).sum() - np.log(error_rate))

    return min((Temper(float(temperature)) for temperature in np.geomspace(0.5, 16, 31)), key=loss)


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
