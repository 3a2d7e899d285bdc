"""How far a spectrum is from a calibration's, within their principal components (T²) and outside them (Q)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analysis.learning.frozen import Matrix, Step


@dataclass(frozen=True, eq=False)
class HotellingQ(Step):
    """The larger of Hotelling's T² and the Q residual, each as a multiple of its limit.

    T² is a row's distance from the training rows within their principal components, and Q outside them.
    """

    centre: Matrix  # (columns,): the mean of the training rows
    loadings: Matrix  # (columns, components)
    variances: Matrix  # (components,)
    limits: Matrix  # of T² and Q

    def __call__(self, X: Matrix) -> Matrix:
        return self.ratios(X).max(axis=1, keepdims=True)

    def ratios(self, X: Matrix) -> NDArray[np.float64]:
        """(rows, 2): T² and Q over their limits."""
        scores = (X - self.centre) @ self.loadings
        residuals = X - self.centre - scores @ self.loadings.T
        return (
            np.column_stack([np.square(scores) @ (1 / self.variances), np.vecdot(residuals, residuals)])
            / self.limits
        )


@dataclass(frozen=True, eq=False)
class Widen(Step):
    """Half widths of intervals, which grow with a row's distance from the calibration."""

    half_widths: Matrix  # (targets,)
    floor: float = 0.2  # the error at the very centre, as a distance

    def __call__(self, distances: Matrix) -> Matrix:
        return np.sqrt(self.floor + distances) * self.half_widths
