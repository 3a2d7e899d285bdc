"""Checks that flag a number predicted from a spectrum: out of domain, impossible or out of range."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from analysis.learning.model import Model
from analysis.milling import find_milling_rates
from analysis.spectra.bands import detect_quantity, wavelengths_nm

_RANGE_SLACK = 0.05  # of the calibrated range: so that ordinary errors at its ends are not flagged


def check_predictions(
    model: Model, X: NDArray, values: NDArray, in_domain: NDArray[np.bool_]
) -> Iterator[tuple[np.intp, str, str]]:
    """Yield (row, finding code, cause) for each failed check, the most serious first.

    `X` is (rows, bands) and `values` is (rows, targets). A cause reads on from the sample's name.
    """
    report, nm, training_mean = model.report, wavelengths_nm(model.columns), model.training_mean
    for row in np.flatnonzero(~in_domain):
        cause = (
            _quantity_mismatch(nm, training_mean, X[row])
            or "is unlike the samples that the model was trained on"
        )
        yield row, "out-of-domain", cause

    names = [figures["target"] for figures in report["regression"]]
    for upper, lower in pairwise(find_milling_rates(names)):
        for row in np.flatnonzero(values[:, lower] > values[:, upper]):
            more, less = (f"{names[index]} ({values[row, index]:.4g})" for index in (lower, upper))
            yield row, "impossible-order", f"has a predicted {more} above its {less}, which is impossible"

    for figures, column in zip(report["regression"], values.T, strict=True):
        low, high = figures["low"], figures["high"]
        slack = _RANGE_SLACK * (high - low)
        for row in np.flatnonzero(~((low - slack <= column) & (column <= high + slack))):
            predicted = f"has a predicted {figures['target']} of {column[row]:.4g}"
            yield row, "out-of-range", f"{predicted}, outside the calibrated range of {low:.4g} to {high:.4g}"


def _quantity_mismatch(nm: NDArray, training_mean: NDArray, spectrum: NDArray) -> str:
    """Describe a mismatch of quantity or scale with the training spectra, or return "" if there is none."""
    given, trained = detect_quantity(nm, spectrum), detect_quantity(nm, training_mean)
    if {given, trained} == {"absorbance", "reflectance"}:
        return f"looks like {given}, but the model was trained on {trained}"
    sizes = np.abs(spectrum).mean(), np.abs(training_mean).mean()
    if 30 * min(sizes) < max(sizes) < 300 * min(sizes):
        return (
            "has values about 100 times larger or smaller than the training spectra (percent instead of "
            "0 to 1, or the reverse)"
        )
    return ""
