"""Name the likely cause of each value or scan that a calibration gave no weight."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from analysis.learning.report import Slip

_FITS_WITHIN = 3.5  # typical errors, for a corrected value to count as the likely one
_DECIMAL_SHIFTS = 10.0 ** np.array([-3, -2, -1, 1, 2, 3])


def scan_slips(rows: NDArray, row_noun: str) -> Iterator[Slip]:
    for row in rows.tolist():
        yield {
            "row": row,
            "kind": "scan",
            "target": "",
            "partner": None,
            "measured": None,
            "predicted": None,
            "likely": None,
            "message": f"The {row_noun} is very unlike the others. Check the scan.",
        }


def value_slips(
    target: str, rows: NDArray, measured: NDArray, predicted: NDArray, typical_error: float
) -> Iterator[Slip]:
    """Yield a slip for each of these samples. The arrays hold only samples whose value got no weight."""
    tolerance = _FITS_WITHIN * typical_error
    partners = _swapped_pairs(measured, predicted, tolerance)
    for place, (value, expected) in enumerate(zip(measured.tolist(), predicted.tolist(), strict=True)):
        slip: Slip = {
            "row": int(rows[place]),
            "kind": "value",
            "target": target,
            "partner": None,
            "measured": value,
            "predicted": expected,
            "likely": None,
            "message": f"{target} is {value:.4g}, but the other samples predict {expected:.4g}.",
        }
        shifted = min(value * _DECIMAL_SHIFTS, key=lambda one: abs(one - expected))
        if (partner := partners.get(place)) is not None:
            slip["kind"], slip["partner"] = "swap", int(rows[partner])
            slip["likely"] = float(measured[partner])
            slip["message"] += f" It may be swapped with a sample that has {slip['likely']:.4g}."
        elif abs(shifted - expected) <= min(tolerance, abs(expected) / 2):
            slip["kind"], slip["likely"] = "decimal", float(f"{shifted:.12g}")
            slip["message"] += f" The decimal point may be in the wrong place: {shifted:.4g} would fit."
        yield slip


def _swapped_pairs(measured: NDArray, predicted: NDArray, tolerance: float) -> dict[int, int]:
    """Pair the samples that each fit the other's value, best fit first. Both are keys of the result."""
    misfits = np.abs(measured - predicted[:, None])
    misfits = np.maximum(misfits, misfits.T)
    errors = measured - predicted
    partners: dict[int, int] = {}
    for one, other in sorted(combinations(range(len(measured)), 2), key=lambda pair: misfits[pair]):
        fits = misfits[one, other] <= tolerance and errors[one] * errors[other] < 0
        if fits and not {one, other} & partners.keys():
            partners |= {one: other, other: one}
    return partners
