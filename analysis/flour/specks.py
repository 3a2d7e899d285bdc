"""Husk specks: small spots that are clearly darker than the flour around them."""

from math import ceil, pi, sqrt
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.imaging.patch import Patch

MIN_DARKENING = 0.15  # as a share of the surrounding flour's brightness
MIN_DEVIATIONS = 4.0  # and in standard deviations of its grain, so that a coarse meal is not all specks
MIN_DIAMETER_MM = 0.15
MIN_AREA_PX = 3
SURROUND_MM = 6.0  # several times the largest flake, and smaller than the shading of a heap
SURROUND_CELLS = 9
MAD_TO_SD = 1.4826
MIN_MM_PER_PX = 0.04  # finer scans show the shadows between particles, and no more specks
MAX_PIXELS = 40e6
MAX_OUTLINES = 500


class Specks(NamedTuple):
    """How many specks were found, and the outlines of the largest."""

    total: int
    outlines: list[NDArray[np.int32]]  # of the largest only, each (points, 2) as x, y


def find_specks(pixels: NDArray[np.uint8], mm_per_px: float | None) -> Specks:
    """The specks in a BGR picture of flour. Without a scale, any spot of a few pixels counts."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    step = max(ceil(sqrt(grey.size / MAX_PIXELS)), round(MIN_MM_PER_PX / mm_per_px) if mm_per_px else 1)
    step = min(step, *grey.shape)
    grey = cv2.resize(grey, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
    surround_px, min_area_px = min(grey.shape) / 4, 0.0
    if mm_per_px:
        surround_px = SURROUND_MM / (mm_per_px * step)
        min_area_px = pi / 4 * (MIN_DIAMETER_MM / (mm_per_px * step)) ** 2

    darkening = _darkening(grey, surround_px)
    grain = robust_deviation(darkening[::5, ::5])
    dark = darkening > max(MIN_DARKENING, MIN_DEVIATIONS * grain)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(dark.view(np.uint8))
    areas_px = stats[1:, cv2.CC_STAT_AREA]
    total = int(np.count_nonzero(areas_px >= max(min_area_px, MIN_AREA_PX)))
    outlines = []
    for label in 1 + np.argsort(-areas_px, kind="stable")[: min(total, MAX_OUTLINES)]:
        x, y, width, height = stats[label, :4].tolist()
        outline = Patch(x, y, labels[y : y + height, x : x + width] == label).outline()
        corners = cv2.approxPolyDP(outline, 0.02 * max(width, height), closed=True)
        outlines.append(np.asarray(corners.reshape(-1, 2) * step + step // 2, np.int32))
    return Specks(total, outlines)


def robust_deviation(values: NDArray[np.float32]) -> float:
    """Estimate the standard deviation from the median absolute deviation, which ignores outliers."""
    return MAD_TO_SD * float(np.median(np.abs(values - np.median(values))))


def _darkening(grey: np.ndarray, surround_px: float) -> NDArray[np.float32]:
    """How much darker each pixel is than the median of its surround, as a share of that median."""
    shrink = min(SURROUND_CELLS / surround_px, 1)
    size = [max(round(side * shrink), 1) for side in grey.shape[::-1]]
    cells = cv2.medianBlur(cv2.resize(grey, size, interpolation=cv2.INTER_AREA), SURROUND_CELLS)
    shares = np.asarray(cv2.resize(np.maximum(cells, 1).astype(np.float32), grey.shape[::-1]), np.float32)
    np.divide(grey, shares, out=shares)
    return np.subtract(1, shares, out=shares)
