"""Take the shadows off coloured objects on white or grey, where a deep one passes for part of its object."""

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.imaging.foreground import DARK_LEVEL, DEEPEST_SHADOW, SQUARE, Foreground

LEAST_TINT = 6.0  # grey levels; objects with less are too like their shadows
SHADOW_TINT = 0.3  # of the objects' typical tint
WIDEST_SHADOW = 0.4  # in kernel widths; anything wider is a grey object
LEAST_FADE = 0.06  # of a shadow's contrast, left two or three pixels beyond it
LEAST_SHADOW_SHARE = 0.05  # of the foreground; less is only the grey markings of some objects


def trim_shadows(found: Foreground, kernel_width_px: float) -> bool:
    """Remove shadows from the foreground, in place, and return whether there were any.

    On white or grey, a deep shadow passes for part of its object. It is a narrow, untinted strip beside it.
    """
    if min(cv2.mean(found.background)[:3]) < 2 * DARK_LEVEL:
        return False
    grey = _merely_dimmed(found)
    side = 2 * round(WIDEST_SHADOW * kernel_width_px / 2) + 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
    tinted = cv2.morphologyEx(found.mask - grey, cv2.MORPH_CLOSE, SQUARE)
    bodies = cv2.bitwise_or(tinted, cv2.dilate(cv2.morphologyEx(grey, cv2.MORPH_OPEN, disc), SQUARE))
    # What lies within a body is a marking, and what lies far from any is a small grey object.
    outside = np.pad(bodies, 1)
    cv2.floodFill(outside, None, (0, 0), 2)
    beside = cv2.dilate(cv2.morphologyEx(bodies, cv2.MORPH_OPEN, SQUARE), disc, iterations=2)
    shadows = (grey > 0) & (beside > 0) & (outside[1:-1, 1:-1] == 2)
    if np.count_nonzero(shadows) < LEAST_SHADOW_SHARE * cv2.countNonZero(found.mask):
        return False
    if not _fade_away(shadows.view(np.uint8), found):
        return False
    deepest_nearby = cv2.dilate(found.contrast * shadows, SQUARE)
    np.copyto(found.edge_levels, np.maximum(found.edge_levels, deepest_nearby), where=shadows)
    found.mask[shadows] = found.contrast[shadows] = 0
    return True


def _fade_away(strips: NDArray[np.uint8], found: Foreground) -> bool:
    """Whether the strips continue faintly past the outline. Shadows do; mouldy kernels' grey ends do not."""
    beyond = cv2.subtract(cv2.dilate(strips, SQUARE, iterations=3), cv2.dilate(found.mask, SQUARE))
    return cv2.mean(found.contrast, beyond)[0] > LEAST_FADE * cv2.mean(found.contrast, strips)[0]


def _merely_dimmed(found: Foreground) -> NDArray[np.uint8]:
    """1 where the foreground is only a darker background. All 0 unless most of the foreground has a tint."""
    places = found.mask.view(np.bool_)
    colours, back = found.pixels[places].astype(np.float32), found.background[places].astype(np.float32)
    light = np.vecdot(colours, back) / (np.vecdot(back, back) + 1)
    rest = colours - light[:, None] * back
    tint = np.sqrt(np.vecdot(rest, rest) / 3)
    grey = np.zeros_like(found.mask)
    if (typical_tint := np.median(tint)) >= LEAST_TINT:
        grey[places] = (tint < SHADOW_TINT * typical_tint) & (light > 1 - DEEPEST_SHADOW) & (light < 1)
    return grey
