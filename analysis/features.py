"""The feature matrix: what every pipeline extracts and every model reads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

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
    # Release 0.1.0 ignored colour profiles. Its rows and models compare only with rows measured that way.
    unprofiled: NDArray[np.float32] | None = None  # those rows, if a profile changed `values`
    profile_ignored: bool = False  # `values` are such rows

    def __len__(self) -> int:
        return len(self.values)

    def column(self, name: str) -> NDArray[np.float32]:
        return self.values[:, [column.name for column in self.columns].index(name)]

    def take(self, rows: Sequence[int] | NDArray[np.integer] | NDArray[np.bool_]) -> "Features":
        return self.rearranged(lambda values: values[rows], self.columns)

    def rearranged(
        self, change: Callable[[NDArray[np.float32]], NDArray[np.float32]], columns: tuple[FeatureColumn, ...]
    ) -> "Features":
        unprofiled = None if self.unprofiled is None else change(self.unprofiled)
        return replace(self, values=change(self.values), columns=columns, unprofiled=unprofiled)

    @property
    def values_ignoring_profile(self) -> NDArray[np.float32]:
        return self.values if self.unprofiled is None else self.unprofiled

    @staticmethod
    def stack(parts: Sequence["Features"]) -> "Features":
        """Join the rows of matrices that have the same columns. If one ignored its profile, all do."""
        first = parts[0]
        if any(part.columns != first.columns for part in parts):
            raise BadInputError(
                "Some of these scans have a resolution and others have none, so they cannot be "
                "compared. Type the missing dpi."
            )
        unprofiled = None
        if any(part.profile_ignored or part.unprofiled is not None for part in parts):
            unprofiled = np.concatenate([part.values_ignoring_profile for part in parts])
            if any(part.profile_ignored for part in parts):
                return Features(unprofiled, first.columns, first.mm_per_px, profile_ignored=True)
        values = np.concatenate([part.values for part in parts])
        return Features(values, first.columns, first.mm_per_px, unprofiled)
