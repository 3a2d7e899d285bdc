"""SHAP values of a frozen model: how much each column moves a prediction from that of a reference.

The model's slopes are integrated along the straight line from the reference to the row. These are the
Aumann-Shapley values, which `shap.GradientExplainer` estimates by sampling; for a linear model they are the
Shapley values themselves. Unlike swapping single columns, the line only visits rows that could exist.

Each stretch of the line uses secants, not tangents (DeepSHAP's rescale rule), so the values add up to the
prediction exactly however few stretches there are.
"""

from collections.abc import Callable
from functools import singledispatch

import numpy as np
from numpy.typing import NDArray

from analysis.learning.frozen import Step
from analysis.learning.steps import Activation, Affine, Chain, Join, Scale, Select

STRETCHES = 8
_ROWS_AT_ONCE = 64

# From slopes against a step's outputs, (stretches, rows, outputs), to slopes against its inputs.
Pullback = Callable[[NDArray], NDArray]


def shap_values(
    step: Step, X: NDArray, reference: NDArray, stretches: int = STRETCHES
) -> NDArray[np.float64]:
    """Return SHAP values, (rows, columns, outputs). Over columns they sum to `step(X) - step(reference)`."""
    knots = np.linspace(0, 1, stretches + 1)[:, None, None]
    blocks = []
    for start in range(0, len(X), _ROWS_AT_ONCE):
        offsets = X[start : start + _ROWS_AT_ONCE] - reference
        outputs, pullback = trace_step(step, reference + knots * offsets)
        seeds = (np.broadcast_to(unit, outputs[1:].shape) for unit in np.eye(outputs.shape[-1]))
        blocks.append(np.stack([pullback(seed).mean(axis=0) * offsets for seed in seeds], axis=-1))
    return np.concatenate(blocks)


@singledispatch
def trace_step(step: Step, path: NDArray) -> tuple[NDArray, Pullback]:
    """Return a step's outputs along `path`, (stretches + 1, rows, columns), and its pullback.

    Each kind of step registers its own rule.
    """
    raise TypeError(f"{type(step).__name__} has no rule for SHAP values.")


def apply_along_path(step: Step, path: NDArray) -> NDArray:
    """Apply a step to every point of `path`, (stretches + 1, rows, columns)."""
    return step(path.reshape(-1, path.shape[-1])).reshape(*path.shape[:2], -1)


def midpoints(path: NDArray) -> NDArray:
    """Return each stretch's midpoint. For a product or a square, the slope there equals the secant."""
    return (path[:-1] + path[1:]) / 2


def secants(function: Callable[[NDArray], NDArray], path: NDArray, values: NDArray) -> NDArray:
    """The slope of an elementwise function over each stretch, given its `values` along the path."""
    runs, rises = np.diff(path, axis=0), np.diff(values, axis=0)
    is_flat = np.abs(runs) <= 1e-9 * np.abs(path[:-1])
    starts = path[:-1][is_flat]
    runs[is_flat] = 1e-7 * np.abs(starts) + 1e-30
    rises[is_flat] = function(starts + runs[is_flat]) - values[:-1][is_flat]
    return rises / runs


@trace_step.register
def _chain(step: Chain, path: NDArray) -> tuple[NDArray, Pullback]:
    pullbacks = []
    for link in step.steps:
        path, link_pullback = trace_step(link, path)
        pullbacks.append(link_pullback)

    def pullback(slopes: NDArray) -> NDArray:
        for link_pullback in reversed(pullbacks):
            slopes = link_pullback(slopes)
        return slopes

    return path, pullback


@trace_step.register
def _join(step: Join, path: NDArray) -> tuple[NDArray, Pullback]:
    outputs, pullbacks = zip(*(trace_step(branch, path) for branch in step.steps), strict=True)
    edges = np.cumsum([output.shape[-1] for output in outputs[:-1]], dtype=int)

    def pullback(slopes: NDArray) -> NDArray:
        total = np.zeros_like(path[1:])
        for branch_pullback, share in zip(pullbacks, np.split(slopes, edges, axis=-1), strict=True):
            if share.any():
                total += branch_pullback(share)
        return total

    return np.concatenate(outputs, axis=-1), pullback


@trace_step.register
def _scale(step: Scale, path: NDArray) -> tuple[NDArray, Pullback]:
    return apply_along_path(step, path), lambda slopes: slopes / step.spread


@trace_step.register
def _select(step: Select, path: NDArray) -> tuple[NDArray, Pullback]:
    def pullback(slopes: NDArray) -> NDArray:
        total = np.zeros_like(path[1:])
        total[..., step.columns] = slopes
        return total

    return path[..., step.columns], pullback


@trace_step.register
def _affine(step: Affine, path: NDArray) -> tuple[NDArray, Pullback]:
    return apply_along_path(step, path), lambda slopes: slopes @ step.weights.T


@trace_step.register
def _activation(step: Activation, path: NDArray) -> tuple[NDArray, Pullback]:
    outputs = step(path)
    rates = secants(step, path, outputs)
    return outputs, lambda slopes: slopes * rates
