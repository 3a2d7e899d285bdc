"""New spectra on the wavelengths that a model was trained on."""

import numpy as np
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.extraction import Finding
from analysis.features import Column, Features
from analysis.spectra.bands import describe_grid, locate_bands, wavelengths_nm

# All in steps of the model's grid.
_COARSEST_GRID = 1.5
_WIDEST_GAP = 3.1  # two missing bands in a row
_LONGEST_OVERHANG = 0.51


def onto_bands(features: Features, columns: tuple[Column, ...]) -> tuple[Features, list[Finding]]:
    """Bands are matched by nm. One that is absent or NaN is interpolated if others lie close around it."""
    have, wanted = wavelengths_nm(features.columns), wavelengths_nm(columns)
    found = locate_bands(have, wanted)
    values = np.where(found >= 0, features.values[:, found], np.nan)
    missing = ~np.isfinite(values)
    if not missing.any():
        return Features(values, columns), []

    order = np.argsort(have)
    have, given = have[order], features.values[:, order]
    patterns, pattern_of_row = np.unique(np.isfinite(given), axis=0, return_inverse=True)
    for number, present in enumerate(patterns):
        rows = np.flatnonzero(pattern_of_row == number)
        gaps = np.flatnonzero(missing[rows[0]])
        if len(gaps):
            _check_reach(have[present], wanted, gaps)
            values[np.ix_(rows, gaps)] = _spline(have[present], given[np.ix_(rows, present)], wanted[gaps])
    gaps = wanted[missing.any(axis=0)]
    message = (
        f"{len(gaps)} of the model's {len(wanted)} bands, the first at {gaps[0]:g} nm, were interpolated. "
        "If these spectra come from another instrument, check them against lab values."
    )
    return Features(values, columns), [Finding("interpolated", message)]


def _check_reach(have: NDArray, wanted: NDArray, gaps: NDArray) -> None:
    if len(have) < 4 or len(wanted) < 2:
        raise BadInputError(
            f"The model needs {describe_grid(wanted)}, but a spectrum has {len(have)} values."
        )
    both = f"the model needs {describe_grid(wanted)}, but these spectra have {describe_grid(have)}"
    steps, nm = np.abs(np.gradient(wanted))[gaps], wanted[gaps]
    if (np.maximum(have[0] - nm, nm - have[-1]) > _LONGEST_OVERHANG * steps).any():
        raise BadInputError(f"The wavelength range is not covered: {both}.")
    after = np.clip(np.searchsorted(have, nm), 1, len(have) - 1)
    spans = (have[after] - have[after - 1]) / steps
    if len(gaps) > len(wanted) / 4 and np.median(spans) > _COARSEST_GRID:
        raise BadInputError(f"The wavelengths are too far apart to interpolate: {both}.")
    if spans.max() > _WIDEST_GAP:
        widest = after[spans.argmax()]
        raise BadInputError(
            f"The model needs the bands between {have[widest - 1]:g} and {have[widest]:g} nm, "
            "but a spectrum has no values there."
        )


def _spline(have: NDArray, values: NDArray, wanted: NDArray) -> NDArray:
    from scipy.interpolate import CubicSpline  # slow to import, and seldom needed

    return CubicSpline(have, values, axis=1)(wanted)
