"""The held-out class probabilities that a model of objects keeps, from which a review learns its recall."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analysis.learning.splits import evenly_spaced_indices

MAX_ROWS_PER_CLASS = 2000


@dataclass(frozen=True, eq=False)
class ValidationScores:
    """Labelled objects, each scored by a model that was fitted without its group."""

    probabilities: NDArray[np.floating]  # (rows, classes), in the order of the model's classes
    classes: NDArray[np.integer]  # (rows,): the index of the true class
    groups: NDArray[np.integer]  # (rows,): objects of one lot or photo have the same number

    def __post_init__(self) -> None:
        rows, width = self.probabilities.shape
        if not self.classes.shape == self.groups.shape == (rows,):
            raise ValueError("Each row of validation scores needs one class and one group.")
        if not np.isin(self.classes, range(width)).all() or not np.isfinite(self.probabilities).all():
            raise ValueError("The validation scores do not match their classes.")

    @staticmethod
    def compact(
        probabilities: NDArray[np.floating], classes: NDArray[np.integer], groups: NDArray[np.generic]
    ) -> "ValidationScores":
        """Return the scores of at most `MAX_ROWS_PER_CLASS` rows of each class, without the groups' names."""
        by_class = [np.flatnonzero(classes == index) for index in range(probabilities.shape[1])]
        kept = np.concatenate(
            [rows[evenly_spaced_indices(len(rows), MAX_ROWS_PER_CLASS)] for rows in by_class]
        )
        return ValidationScores(
            probabilities[kept].astype(np.float32),
            classes[kept].astype(np.int16),
            np.unique_inverse(groups[kept])[1].astype(np.int32),
        )
