"""Why a number predicted from a spectrum must not pass for an ordinary one."""

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from analysis.learning.report import Report
from analysis.spectra.bands import quantity

_RANGE_SLACK = 0.05  # of the calibrated range: the samples at its ends must not fail by their own error
_MILLING_RATES = ("brr|brownrice", "mrr|milledrice", "hrr|headrice")  # each at most the one before


def objections(
    report: Report, X: NDArray, values: NDArray, in_domain: NDArray[np.bool_]
) -> Iterator[tuple[np.intp, str, str]]:
    """A row, a finding's code, and a cause that reads after the sample's name. The weightiest come first."""
    nm, usual = np.array(report["shap"]["wavelengths_nm"]), np.array(report["shap"]["mean_spectrum"])
    for row in np.flatnonzero(~in_domain):
        cause = _other_quantity(nm, usual, X[row]) or "is unlike the samples that the model was trained on"
        yield row, "out-of-domain", cause

    names = [figures["target"] for figures in report["regression"]]
    for upper, lower in pairwise(_milling_rates(names)):
        for row in np.flatnonzero(values[:, lower] > values[:, upper]):
            more, less = (f"{names[place]} ({values[row, place]:.4g})" for place in (lower, upper))
            yield row, "impossible-order", f"has a predicted {more} above its {less}, which is impossible"

    for figures, column in zip(report["regression"], values.T, strict=True):
        low, high = figures["low"], figures["high"]
        slack = _RANGE_SLACK * (high - low)
        for row in np.flatnonzero(~((low - slack <= column) & (column <= high + slack))):
            predicted = f"has a predicted {figures['target']} of {column[row]:.4g}"
            yield row, "out-of-range", f"{predicted}, outside the calibrated {low:.4g} to {high:.4g}"


def _other_quantity(nm: NDArray, usual: NDArray, spectrum: NDArray) -> str:
    given, trained = quantity(nm, spectrum), quantity(nm, usual)
    if {given, trained} == {"absorbance", "reflectance"}:
        return f"looks like {given}, but the model was trained on {trained}"
    sizes = np.abs(spectrum).mean(), np.abs(usual).mean()
    if 30 * min(sizes) < max(sizes) < 300 * min(sizes):
        return "is on a scale about 100 times off the model's (percent against fractions?)"
    return ""


def _milling_rates(names: list[str]) -> list[int]:
    """The places of BRR, MRR and HRR among the targets, in that order, where there are any."""
    plain = [re.sub("[^a-z]", "", name.lower()) for name in names]
    return [
        place
        for pattern in _MILLING_RATES
        for place, name in enumerate(plain)
        if re.fullmatch(f"({pattern})(rate|yield|recovery)?(pct|percent)?", name)
    ]
