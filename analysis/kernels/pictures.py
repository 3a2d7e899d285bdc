"""The pictures and the mask of a scan's kernels."""

from collections.abc import Sequence
from math import ceil

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.extraction import Pictures
from analysis.imaging.overview import overview
from analysis.imaging.patch import Patch

CROP_PX = 96


def draw_pictures(pixels_bgr: NDArray[np.uint8], patches: Sequence[Patch]) -> Pictures:
    outlines = [patch.outline() for patch in patches]
    return Pictures(overview(pixels_bgr), outlines, _upright_crops(pixels_bgr, outlines))


def draw_mask(shape: tuple[int, ...], patches: Sequence[Patch]) -> NDArray[np.uint16]:
    mask = np.zeros(shape[:2], np.uint16)
    for number, patch in enumerate(patches, 1):
        height, width = patch.mask.shape
        mask[patch.y : patch.y + height, patch.x : patch.x + width][patch.mask] = number
    return mask


def _upright_crops(pixels_bgr: NDArray[np.uint8], outlines: Sequence[NDArray[np.int32]]) -> NDArray[np.uint8]:
    """All at one magnification, so that a half looks like a half. A rare long straw overflows its crop."""
    centres, axes, lengths_px = zip(*map(_long_axis, outlines), strict=True)
    px_per_crop_px = 1.15 * float(np.percentile(lengths_px, 95)) / CROP_PX
    # Warping mixes only two pixels, so a large kernel is warped to a multiple of the crop and then averaged.
    oversampling = ceil(px_per_crop_px / 2)
    side = CROP_PX * oversampling
    crops = np.empty((len(outlines), CROP_PX, CROP_PX, 3), np.uint8)
    for crop, centre, (along_x, along_y) in zip(crops, centres, axes, strict=True):
        turn = np.array([[along_y, along_x], [-along_x, along_y]]) * px_per_crop_px / oversampling
        to_scan = np.column_stack((turn, centre - turn.sum(axis=1) * (side - 1) / 2))
        warped = cv2.warpAffine(
            pixels_bgr,
            to_scan,
            (side, side),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        small = cv2.resize(warped, (CROP_PX, CROP_PX), interpolation=cv2.INTER_AREA)
        cv2.cvtColor(small, cv2.COLOR_BGR2RGB, dst=crop)
    return crops


def _long_axis(outline: NDArray[np.int32]) -> tuple[NDArray[np.float64], NDArray[np.float64], float]:
    """The middle of an outline, the unit vector along its length, and that length."""
    moments = cv2.moments(outline)
    angle = np.arctan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"]) / 2
    frame = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    turned = outline @ frame.T
    low, high = turned.min(axis=0), turned.max(axis=0)
    return (low + high) / 2 @ frame, frame[0], high[0] - low[0] + 1
