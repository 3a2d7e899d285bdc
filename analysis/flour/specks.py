"""Husk specks: small spots that are clearly darker than the flour around them."""

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.imaging.patch import Patch

LEAST_DARKENING = 0.15  # as a share of the surrounding flour's brightness
LEAST_DEVIATIONS = 4.0  # and in standard deviations of its grain, so that a coarse meal is not all specks
LEAST_DIAMETER_MM = 0.15
LEAST_AREA_PX = 3
SURROUND_MM = 6.0  # several times the largest flake, and smaller than the shading of a heap
SURROUND_CELLS = 9
MAD_TO_SD = 1.4826


class Specks:
    """The specks in a BGR picture of flour. Without a scale, any spot of a few pixels counts."""

    def __init__(self, pixels: NDArray[np.uint8], mm_per_px: float | None) -> None:
        grey = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), np.uint8)
        surround_px = SURROUND_MM / mm_per_px if mm_per_px else min(grey.shape) / 4
        darkening = _darkening(grey, surround_px)
        grain = MAD_TO_SD * float(np.median(np.abs(darkening[::5, ::5])))
        dark = darkening > max(LEAST_DARKENING, LEAST_DEVIATIONS * grain)
        _, self._labels, self._stats, _ = cv2.connectedComponentsWithStats(dark.view(np.uint8))
        areas_px = self._stats[1:, cv2.CC_STAT_AREA]
        least_px = np.pi / 4 * (LEAST_DIAMETER_MM / mm_per_px) ** 2 if mm_per_px else 0
        self.count = int(np.count_nonzero(areas_px >= max(least_px, LEAST_AREA_PX)))
        self._largest_first = 1 + np.argsort(-areas_px, kind="stable")[: self.count]

    def largest(self, most: int) -> list[Patch]:
        patches = []
        for label in self._largest_first[:most]:
            x, y, width, height = self._stats[label, :4].tolist()
            patches.append(Patch(x, y, self._labels[y : y + height, x : x + width] == label))
        return patches


def _darkening(grey: NDArray[np.uint8], surround_px: float) -> NDArray[np.float32]:
    """How much darker each pixel is than the median of its surround, as a share of that median."""
    shrink = min(SURROUND_CELLS / surround_px, 1)
    size = [max(round(side * shrink), 1) for side in grey.shape[::-1]]
    cells = cv2.medianBlur(cv2.resize(grey, size, interpolation=cv2.INTER_AREA), SURROUND_CELLS)
    shares = cv2.resize(np.maximum(cells, 1).astype(np.float32), grey.shape[::-1])
    np.divide(grey, shares, out=shares)
    return np.subtract(1, shares, out=shares)
