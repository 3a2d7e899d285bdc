"""The feature matrix: what every pipeline extracts and every model reads."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analysis.errors import BadInputError

MM_PER_INCH = 25.4


@dataclass(frozen=True)
class FeatureColumn:
    """The name and unit of one feature. Datasets and model files store both fields."""

    name: str
    unit: str = ""

    @property
    def heading(self) -> str:
        """The name with its unit, as tables are headed: `area_mm2`, or `area_px2` without a scale."""
        return f"{self.name}_{self.unit}" if self.unit else self.name


@dataclass(frozen=True)
class Features:
    """A feature matrix with its columns' names, and the scale of the picture that it came from."""

    values: NDArray[np.float32]  # (rows, columns)
    columns: tuple[FeatureColumn, ...]
    mm_per_px: float | None = None

    def __len__(self) -> int:
        return len(self.values)

    def column(self, name: str) -> NDArray[np.float32]:
        return self.values[:, [column.name for column in self.columns].index(name)]

    def take(self, rows: Sequence[int] | NDArray[np.integer] | NDArray[np.bool_]) -> "Features":
        return Features(self.values[rows], self.columns, self.mm_per_px)

    @staticmethod
    def stack(parts: Sequence["Features"]) -> "Features":
        """Join the rows of matrices that have the same columns."""
        first = parts[0]
        if any(part.columns != first.columns for part in parts):
            raise BadInputError("Some of these captures have a scale and others none: they do not compare.")
        return Features(np.concatenate([part.values for part in parts]), first.columns, first.mm_per_px)
