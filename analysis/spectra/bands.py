"""Spectra as features, with a column per band named by its wavelength in nm: matching and averaging them."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import compress, groupby

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analysis.errors import BadInputError
from analysis.features import FeatureColumn, Features

FX17_RANGE_NM = (980.0, 1684.0)  # 200 of a Specim FX17's 224 bands; the rest are noisy
ROUNDING_NM = 0.501  # what writing wavelengths as whole numbers can move them by
# Where grain absorbs strongly (water, then starch), each with a shoulder beside it where it does not.
_PEAKS_AND_SHOULDERS_NM = ((1450, 1300), (1930, 1850), (1200, 1110))

# As a share of a capture's bands: the ends may be trimmed differently, but the grid must be the same.
MIN_SHARED_BANDS = 0.8


def band_columns(wavelengths: ArrayLike) -> tuple[FeatureColumn, ...]:
    return _band_columns(tuple(np.asarray(wavelengths).tolist()))


@lru_cache(maxsize=16)  # every row of a table has the same
def _band_columns(wavelengths: tuple[float, ...]) -> tuple[FeatureColumn, ...]:
    return tuple(FeatureColumn(f"{round(nm, 3):.10g}") for nm in wavelengths)


def wavelengths_nm(columns: Sequence[FeatureColumn]) -> NDArray[np.float64]:
    """Parse the wavelengths from the names of band columns."""
    return np.array([float(column.name) for column in columns])


def describe_grid(nm: NDArray[np.floating]) -> str:
    return f"{len(nm)} bands from {nm.min():g} to {nm.max():g} nm"


def bands_within(
    nm: NDArray[np.floating], range_nm: tuple[float, float] | None, name: str
) -> NDArray[np.intp]:
    """Return the indices of the bands within `range_nm`, by rising wavelength. `name` is for the error."""
    low, high = range_nm or (-np.inf, np.inf)
    order = np.argsort(nm)
    kept = order[(nm[order] >= low) & (nm[order] <= high)]
    if not len(kept):
        raise BadInputError(
            f"{name}: it has {describe_grid(nm)}, none in the instrument's range of {low:g} to {high:g} nm."
        )
    return kept


def locate_bands(have_nm: NDArray[np.floating], wanted_nm: NDArray[np.floating]) -> NDArray[np.intp]:
    """Return each wanted band's index in `have_nm`, or -1 where it is absent."""
    distances = np.abs(wanted_nm[:, None] - have_nm)
    step_nm = np.median(np.diff(np.sort(wanted_nm))) if len(wanted_nm) > 1 else np.inf
    return np.where(distances.min(axis=1) <= min(ROUNDING_NM, step_nm / 5), distances.argmin(axis=1), -1)


def match_bands(features: Features, columns: Sequence[FeatureColumn]) -> Features:
    """Select the bands of `columns` from the spectra. Refuses spectra that lack any of them."""
    if features.columns == tuple(columns):
        return features
    have, wanted = wavelengths_nm(features.columns), wavelengths_nm(columns)
    found = locate_bands(have, wanted)
    if (found < 0).any():
        raise BadInputError(
            f"The wavelengths do not match: {describe_grid(wanted)} are needed, but these spectra have "
            f"{describe_grid(have)} and none at {wanted[found < 0][0]:g} nm."
        )
    return Features(features.values[:, found], tuple(columns))


def detect_quantity(nm: NDArray[np.floating], spectrum: NDArray[np.floating]) -> str:
    """Return "reflectance", "absorbance" or "unknown", by whether grain's absorption bands dip or peak."""
    for peak_nm, shoulder_nm in _PEAKS_AND_SHOULDERS_NM:
        if nm[0] <= shoulder_nm and peak_nm <= nm[-1]:
            peak, shoulder = np.interp([peak_nm, shoulder_nm], nm, spectrum)
            if abs(peak - shoulder) > 0.1 * np.ptp(spectrum):
                return "absorbance" if peak > shoulder else "reflectance"
    # Such values are too high for reflectance as a fraction, and too low for a percentage.
    return "absorbance" if spectrum.min() > 1.2 and spectrum.max() < 8 else "unknown"


def mean_spectrum_of(extracted: Sequence[Features]) -> Features:
    """Return a sample's spectrum: the mean over all its seeds, on the bands that every capture has."""
    grids = [wavelengths_nm(features.columns) for features in extracted]
    shared = np.ones(len(grids[0]), bool)
    for grid in grids[1:]:
        shared &= locate_bands(grid, grids[0]) >= 0
        if shared.sum() < MIN_SHARED_BANDS * max(len(grid), len(shared)):
            raise BadInputError(
                f"The scans of this sample have different wavelengths: {describe_grid(grids[0])} and "
                f"{describe_grid(grid)}. Remove one of them."
            )
    columns = tuple(compress(extracted[0].columns, shared))
    parts = [match_bands(features, columns).values for features in extracted]
    if {detect_quantity(grids[0][shared], part.mean(axis=0)) for part in parts} >= {
        "reflectance",
        "absorbance",
    }:
        raise BadInputError(
            "Some scans of this sample are in reflectance and some in absorbance. Remove one kind."
        )
    mean = np.concatenate(parts).mean(axis=0, dtype=np.float64, keepdims=True)
    return Features(mean.astype(np.float32), columns)


def align_spectra(parts: Sequence[Features]) -> list[Features | None]:
    """Return the spectra on the bands that they share; None for those too far from the commonest grid."""
    counts: Counter[tuple[FeatureColumn, ...]] = Counter()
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
