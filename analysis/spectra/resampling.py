"""Resample new spectra onto the wavelengths that a model was trained on."""

import numpy as np
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.extraction import Finding
from analysis.features import Features
from analysis.learning.model import Model
from analysis.spectra.bands import describe_grid, locate_bands, wavelengths_nm

_MAX_ABSENT_SHARE = 0.1  # with more of the bands absent than this, the rest match by chance
_MAX_SHIFT = 0.25  # of a 95% half width, so about half a standard error
# In steps of the model's grid:
_MAX_GRID_STEP = 1.5
_MAX_GAP = 3.1  # two missing bands in a row
_MAX_OVERHANG = 0.51


def resample_to_model(features: Features, model: Model) -> tuple[Features, list[Finding]]:
    """Return the spectra on the model's bands, and a finding if any band was interpolated.

    Bands are matched by wavelength. One that is absent or NaN is interpolated if others lie close around it.
    """
    have, wanted = wavelengths_nm(features.columns), wavelengths_nm(model.columns)
    found = locate_bands(have, wanted)
    if np.mean(found < 0) > _MAX_ABSENT_SHARE:
        found[:] = -1  # another grid: using its near matches as they are would put kinks in the spectrum
    values = np.where(found >= 0, features.values[:, found], np.nan)
    missing = ~np.isfinite(values)
    if not missing.any():
        return Features(values, model.columns), []

    have[found[found >= 0]] = wanted[found >= 0]
    patterns, pattern_of_row = np.unique(np.isfinite(features.values), axis=0, return_inverse=True)
    for number, present in enumerate(patterns):
        rows = np.flatnonzero(pattern_of_row == number)
        gaps = np.flatnonzero(missing[rows[0]])
        if len(gaps):
            _check_coverage(np.sort(have[present]), wanted, gaps)
            _check_sensitivity(model, have[present], wanted, gaps)
            values[np.ix_(rows, gaps)] = _spline(
                have[present], features.values[np.ix_(rows, present)], wanted[gaps]
            )
    filled = wanted[missing.any(axis=0)]
    message = (
        f"{len(filled)} of the model's {len(wanted)} bands, the first at {filled[0]:g} nm, were "
        "interpolated. If these spectra come from another instrument, check them against lab values."
    )
    return Features(values, model.columns), [Finding("interpolated", message)]


def _check_coverage(have: NDArray, wanted: NDArray, gaps: NDArray) -> None:
    if len(have) < 4 or len(wanted) < 2:
        raise BadInputError(
            f"The model needs {describe_grid(wanted)}, but a spectrum has {len(have)} values."
        )
    both = f"the model needs {describe_grid(wanted)}, but these spectra have {describe_grid(have)}"
    steps, nm = np.abs(np.gradient(wanted))[gaps], wanted[gaps]
    if (np.maximum(have[0] - nm, nm - have[-1]) > _MAX_OVERHANG * steps).any():
        raise BadInputError(f"The wavelength range is not covered: {both}.")
    after = np.clip(np.searchsorted(have, nm), 1, len(have) - 1)
    spans = (have[after] - have[after - 1]) / steps
    if len(gaps) > _MAX_ABSENT_SHARE * len(wanted) and np.median(spans) > _MAX_GRID_STEP:
        raise BadInputError(f"The wavelengths are too far apart to interpolate: {both}.")
    if spans.max() > _MAX_GAP:
        widest = after[spans.argmax()]
        raise BadInputError(
            f"The model needs the bands between {have[widest - 1]:g} and {have[widest]:g} nm, "
            "but a spectrum has no values there."
        )


def _check_sensitivity(model: Model, have: NDArray, wanted: NDArray, gaps: NDArray) -> None:
    """Refuse to interpolate if that would shift the predictions for the model's canary rows.

    A precise model can depend on detail that interpolation loses.
    """
    (head,), rows = model.heads, model.canary.copy()
    assert head.margin
    rows[:, gaps] = _spline(have, _spline(wanted, rows, have), wanted[gaps])
    shifts = (head.predictor(rows) - head.predictor(model.canary)) / head.margin(model.canary)
    worst = np.abs(shifts).mean(axis=0)
    if worst.max() > _MAX_SHIFT:
        raise BadInputError(
            f"These spectra lack {len(gaps)} of the model's {describe_grid(wanted)}, the first at "
            f"{wanted[gaps[0]]:g} nm. Estimating them would distort “{head.targets[worst.argmax()]}”. "
            "Export the spectra with all wavelengths."
        )


def _spline(have: NDArray, values: NDArray, wanted: NDArray) -> NDArray:
    from scipy.interpolate import CubicSpline  # slow to import, and seldom needed

    order = np.argsort(have)
    return CubicSpline(have[order], values[:, order], axis=1)(wanted)
