"""The pictures and the mask of a scan's kernels."""

import cmath
import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.extraction import Pictures
from analysis.imaging.overview import halved, overview
from analysis.imaging.patch import Patch

CROP_PX = 96


def draw_pictures(pixels_bgr: NDArray[np.uint8], patches: Sequence[Patch]) -> Pictures:
    """The overview of a scan, with each kernel's outline and upright crop."""
    outlines = [patch.outline() for patch in patches]
    return Pictures(overview(pixels_bgr), outlines, _upright_crops(pixels_bgr, outlines))


def draw_mask(shape: tuple[int, ...], patches: Sequence[Patch]) -> NDArray[np.uint16]:
    """A label picture: 0 for the background, and the row number + 1 on each kernel."""
    mask = np.zeros(shape[:2], np.uint16)
    for number, patch in enumerate(patches, 1):
        mask[patch.window][patch.mask] = number
    return mask


def _upright_crops(pixels_bgr: NDArray[np.uint8], outlines: Sequence[NDArray[np.int32]]) -> NDArray[np.uint8]:
    """Crop each kernel with its long axis vertical: (kernels, CROP_PX, CROP_PX, 3) RGB.

    All have one magnification, so that a half looks like a half. A rare long straw overflows its crop.
    """
    centres, axes, lengths_px = zip(*map(_long_axis, outlines), strict=True)
    px_per_crop_px = 1.15 * float(np.percentile(lengths_px, 95)) / CROP_PX
    shrunk = 1
    while px_per_crop_px >= 2 * shrunk:  # warping mixes only two pixels, and would skip the others
        pixels_bgr, shrunk = halved(pixels_bgr), 2 * shrunk
    crops = np.empty((len(outlines), CROP_PX, CROP_PX, 3), np.uint8)
    for crop, centre, axis in zip(crops, centres, axes, strict=True):
        down = axis * px_per_crop_px / shrunk
        right = -1j * down
        corner = (centre + 0.5 + 0.5j) / shrunk - (0.5 + 0.5j) - (right + down) * (CROP_PX - 1) / 2
        to_scan = np.array([[right.real, down.real, corner.real], [right.imag, down.imag, corner.imag]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        cv2.warpAffine(pixels_bgr, to_scan, (CROP_PX, CROP_PX), crop, flags, cv2.BORDER_REPLICATE)
        cv2.cvtColor(crop, cv2.COLOR_BGR2RGB, dst=crop)
    return crops


def _long_axis(outline: NDArray[np.int32]) -> tuple[complex, complex, float]:
    """The middle of an outline and the unit vector along it, as x + iy, and its length in pixels."""
    moments = cv2.moments(outline)
    axis = cmath.rect(1, math.atan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"]) / 2)
    turned = (outline[:, 0] + 1j * outline[:, 1]) / axis
    low, high = complex(turned.real.min(), turned.imag.min()), complex(turned.real.max(), turned.imag.max())
    return (low + high) / 2 * axis, axis, (high - low).real + 1
