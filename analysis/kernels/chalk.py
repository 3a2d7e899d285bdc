"""Chalk in milled rice. Against a dark background it is brighter than the translucent endosperm."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.imaging.patch import Patch
from analysis.traits import TraitScan

QUANTILES = 100
CHALK_PER_ENDOSPERM = 1.2  # in grey level, where no threshold is set
MAX_BACKGROUND_PER_KERNEL = 0.6
WHITE = 255


def measure_greys(pixels_bgr: NDArray[np.uint8], patches: Sequence[Patch]) -> dict[str, NDArray[Any]]:
    """Return each kernel's grey levels as (kernels, QUANTILES) quantiles, and its background's (kernels,).

    Any threshold can be applied to these later, without the picture.
    """
    greys, backgrounds = np.empty((len(patches), QUANTILES), np.uint8), np.zeros(len(patches), np.uint8)
    middles = (np.arange(QUANTILES) + 0.5) / QUANTILES
    for row, patch in enumerate(patches):
        grey = cv2.cvtColor(pixels_bgr[patch.window], cv2.COLOR_BGR2GRAY)
        inside, outside = np.sort(grey[patch.mask], kind="stable"), np.sort(grey[~patch.mask], kind="stable")
        greys[row] = inside[(middles * len(inside)).astype(int)]
        backgrounds[row] = outside[len(outside) // 2] if len(outside) else 0
    return {"greys": greys, "background_greys": backgrounds}


def chalk_threshold(scan: TraitScan) -> int:
    """Return the scan's set threshold, or else one that holds while most kernels are mostly translucent."""
    return scan.chalk_threshold or min(round(CHALK_PER_ENDOSPERM * _kernel_grey(scan)), WHITE)


def chalk_shares(scan: TraitScan) -> NDArray[np.float64]:
    """Return the share of each object's area that is at or above the threshold, shape (rows,)."""
    return np.mean(scan.details["greys"] >= chalk_threshold(scan), axis=1)


def chalk_obstacle(scan: TraitScan) -> str:
    """Return why chalk cannot be measured in the scan, or "" if it can."""
    if "greys" not in scan.details:
        return "This scan was measured by an older version, without chalk. Open it and press “Measure again”."
    if np.median(scan.details["background_greys"]) > MAX_BACKGROUND_PER_KERNEL * _kernel_grey(scan):
        return "The background is too light to show chalk. Scan on a black background."
    if CHALK_PER_ENDOSPERM * _kernel_grey(scan) >= WHITE and not scan.chalk_threshold:
        return "The kernels are too bright to show chalk. Turn automatic exposure off."
    return ""


def _kernel_grey(scan: TraitScan) -> float:
    return float(np.median(scan.details["greys"][:, QUANTILES // 2]))
