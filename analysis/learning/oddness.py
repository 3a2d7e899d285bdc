"""How unlike the others of its picture each object is, and how like the defects labelled so far."""

import numpy as np
from numpy.typing import NDArray

from analysis.learning.splits import evenly_spaced_indices

Points = NDArray[np.float32]

NEIGHBOURS = 10
MAX_COMPARED = 1000  # objects that each one is compared with, so that the time grows only linearly
SHRINKAGE = 1.0


def standardise(features: NDArray[np.floating]) -> Points:
    """Return one picture's features on a common scale, on which no single feature can dominate a distance."""
    if not len(features):
        return features.astype(np.float32)
    centred = np.nan_to_num(features - np.median(features, axis=0), posinf=0, neginf=0)
    spread = np.abs(centred).mean(axis=0)
    return np.asarray(np.arcsinh(centred / np.where(spread > 0, spread, 1)), np.float32)


def oddness(points: Points) -> NDArray[np.float64]:
    """Return each standardised object's mean distance to its ten nearest, as a multiple of the median one."""
    if len(points) < 2:
        return np.ones(len(points))
    compared = evenly_spaced_indices(len(points), MAX_COMPARED)
    squares = _squared_distances(points, points[compared])
    squares[compared, np.arange(len(compared))] = np.inf
    count = min(NEIGHBOURS, len(compared) - 1)
    distances = np.sqrt(np.partition(squares, count - 1, axis=1)[:, :count]).mean(axis=1, dtype=float)
    return np.asarray((distances + 1e-6) / (np.median(distances) + 1e-6))


def defect_likeness(points: Points, defect: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Return how far each object lies towards the labelled defects: 0 for the usual object, 1 for them.

    It is a shrunken linear discriminant. Most objects are sound, so all the others stand for the sound class.
    """
    if not defect.any() or defect.all():
        return np.zeros(len(points))
    centred = points - points[~defect].mean(axis=0)
    others = centred[~defect]
    covariance = others.T @ others / len(others) + SHRINKAGE * np.eye(points.shape[1])
    projected = centred @ np.linalg.solve(covariance, centred[defect].mean(axis=0))
    return np.asarray(projected / max(projected[defect].mean(), 1e-9))


def _squared_distances(points: Points, others: Points) -> Points:
    squares = (points**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * points @ others.T
    return np.asarray(squares.clip(min=0))
