"""Find the parts of a cube's objects that are not seed: trays, labels and shadows.

A probe is the reflectance in a few bands, (bands, lines, samples).
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.imaging.patch import Patch

MIN_RECTANGLE_FILL = 0.92  # an ellipse fills 0.79 of its rectangle
MAX_SHEET_SPREAD = 0.04  # of its level, for its typical pixel; a cup of grain is less even
MIN_ALIKE = 3
MIN_UNLIKE_RADIANS = 0.1
MIN_LOAD_PX = 100  # of what lies on a tray
MIN_SEED_TINT = 0.15  # a seed's range over the bands, as a share of its level, with the tray as white
MIN_LIT_SHARE = 0.25


def sheet_pixels(probe: NDArray[np.uint8], patch: Patch, others: Sequence[Patch]) -> NDArray[np.bool_] | None:
    """Return the bare part of an object that is a tray or a label, or None if it is neither.

    Such an object is an even rectangle that carries something, or is unlike the other objects.
    """
    outline = patch.outline()
    if cv2.contourArea(outline) <= MIN_RECTANGLE_FILL * np.prod(cv2.minAreaRect(outline)[1]):
        return None
    colour = _colour(probe, patch)
    pixels = np.moveaxis(probe[:, *patch.window], 0, -1).astype(np.float32)
    if np.median(np.abs(pixels[patch.mask] - colour).mean(axis=1)) > MAX_SHEET_SPREAD * colour.mean():
        return None
    inside = cv2.erode(patch.mask.view(np.uint8), np.ones((5, 5), np.uint8), borderValue=(0,)) > 0
    load = inside & ~_is_alike(pixels, colour)
    load = cv2.morphologyEx(load.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)) > 0
    if load.sum() >= MIN_LOAD_PX:
        return patch.mask & ~load
    if len(others) < MIN_ALIKE:
        return None
    colours = np.array([_colour(probe, other) for other in others])
    usual = np.median(colours, axis=0)
    return (
        patch.mask if _is_alike(colours, usual).sum() >= MIN_ALIKE and not _is_alike(colour, usual) else None
    )


def _is_alike(spectra: NDArray, spectrum: NDArray) -> NDArray[np.bool_]:
    """Whether spectra have this one's shape, however bright they are."""
    lengths = np.linalg.norm(spectra, axis=-1) * np.linalg.norm(spectrum)
    return spectra @ spectrum >= np.cos(MIN_UNLIKE_RADIANS) * lengths


def shadow_pixels(probe: NDArray[np.uint8], patch: Patch, background: NDArray) -> NDArray[np.bool_]:
    """Return the part of a seed's object that is the tray in shade: darker, but of the same spectrum."""
    ratios = probe[:, *patch.window] / np.maximum(background, 1).astype(np.float32)[:, None, None]
    level = ratios.mean(axis=0)
    tint = np.ptp(ratios, axis=0) / np.maximum(level, 0.01)
    seed_tint = np.quantile(tint[patch.mask], 1 - MIN_LIT_SHARE)
    return patch.mask & (seed_tint >= MIN_SEED_TINT) & (tint < seed_tint / 4) & (level < 1)


def _colour(probe: NDArray[np.uint8], patch: Patch) -> NDArray[np.float64]:
    return np.median(probe[:, *patch.window][:, patch.mask], axis=1)
