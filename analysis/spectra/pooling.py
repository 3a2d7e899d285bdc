"""One spectrum for a sample, from all of its captures, and one grid for many samples."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress, groupby

import numpy as np

from analysis.errors import BadInputError
from analysis.features import Column, Features
from analysis.spectra.bands import describe_grid, locate_bands, match_bands, quantity, wavelengths_nm

# As a share of a capture's bands: the ends may be trimmed differently, but the grid must be the same.
MIN_SHARED_BANDS = 0.8


def pool(extracted: Sequence[Features]) -> Features:
    """Return a sample's spectrum: the mean over all its seeds, on the bands that every capture has."""
    grids = [wavelengths_nm(features.columns) for features in extracted]
    shared = np.ones(len(grids[0]), bool)
    for grid in grids[1:]:
        shared &= locate_bands(grid, grids[0]) >= 0
        if shared.sum() < MIN_SHARED_BANDS * max(len(grid), len(shared)):
            raise BadInputError(
                f"The captures of this sample have different wavelengths: {describe_grid(grids[0])} "
                f"and {describe_grid(grid)}."
            )
    columns = tuple(compress(extracted[0].columns, shared))
    parts = [match_bands(features, columns).values for features in extracted]
    if {quantity(grids[0][shared], part.mean(axis=0)) for part in parts} >= {"reflectance", "absorbance"}:
        raise BadInputError("Some captures of this sample are in reflectance and some in absorbance.")
    mean = np.concatenate(parts).mean(axis=0, dtype=np.float64, keepdims=True)
    return Features(mean.astype(np.float32), columns)


def align(parts: Sequence[Features]) -> list[Features | None]:
    """Return the spectra on the bands that they share; None for those too far from the commonest grid."""
    counts: Counter[tuple[Column, ...]] = Counter()
    for grid, run in groupby(part.columns for part in parts):  # comparing is far quicker than hashing
        counts[grid] += len(list(run))
    grids = [grid for grid, _ in counts.most_common()]
    usual, alike = wavelengths_nm(grids[0]), []
    shared = np.ones(len(usual), bool)
    for grid in grids:
        narrower = shared & (locate_bands(wavelengths_nm(grid), usual) >= 0)
        if narrower.sum() >= MIN_SHARED_BANDS * len(usual):
            shared = narrower
            alike.append(grid)
    columns = tuple(compress(grids[0], shared))
    return [match_bands(part, columns) if part.columns in alike else None for part in parts]
