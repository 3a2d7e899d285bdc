"""Find the objects of a scan on a reduced copy, in which a kernel is about 25 pixels wide."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.imaging.foreground import SQUARE, Foreground, background_candidates, find_foreground
from analysis.imaging.pieces import Piece, Typical
from analysis.imaging.splitting import split

FIRST_LOOK_PX2 = 2.2e6
LARGEST_LOOK_PX2 = 12e6
KERNEL_WIDTHS_PX = (15, 26, 56)  # least, wanted and most


@dataclass(frozen=True)
class Segmentation:
    step: int  # pixels of the scan along the side of one reduced pixel
    foreground: Foreground
    pieces: list[Piece]
    typical: Typical

    @property
    def covered_share(self) -> float:
        return cv2.countNonZero(self.foreground.mask) / self.foreground.mask.size


def segment(pixels: NDArray[np.uint8]) -> Segmentation | None:
    """None if nothing in the picture is shaped like a kernel."""
    area_px2 = pixels.shape[0] * pixels.shape[1]
    step = max(1, round((area_px2 / FIRST_LOOK_PX2) ** 0.5))
    best = None
    for colour in background_candidates(pixels):
        found = _segment_at(pixels, step, colour)
        if found and (best is None or found.typical.support > 2 * best.typical.support):
            best, best_colour = found, colour
        if best and _is_mostly_kernels(best):
            break
    if best is None:
        return None
    least, wanted, most = KERNEL_WIDTHS_PX
    finest = int(np.ceil((area_px2 / LARGEST_LOOK_PX2) ** 0.5))
    better_step = max(finest, round(step * best.typical.width / wanted))
    if least <= best.typical.width <= most or better_step == step:
        return best
    return _segment_at(pixels, better_step, best_colour) or best


def reduce(pixels: NDArray[np.uint8], step: int) -> NDArray[np.uint8]:
    """One pixel for each whole block of `step` × `step`, from its centre, which keeps seams sharp."""
    height, width = (max(1, side // step) for side in pixels.shape[:2])
    return np.asarray(cv2.resize(pixels[: height * step, : width * step], (width, height)), np.uint8)


def _segment_at(pixels: NDArray[np.uint8], step: int, colour: NDArray[np.float32]) -> Segmentation | None:
    foreground = find_foreground(reduce(pixels, step), colour)
    if cv2.countNonZero(cv2.erode(foreground.mask, SQUARE)) < 0.1 * cv2.countNonZero(foreground.mask):
        return None  # speckle
    pieces, typical = split(foreground.mask, foreground.contrast)
    return Segmentation(step, foreground, pieces, typical) if typical else None


def _is_mostly_kernels(found: Segmentation) -> bool:
    """Otherwise the kernels may lie on a sheet or tray that was itself taken for an object."""
    kernels_px2 = sum(piece.area for piece in found.pieces if found.typical.resembles(piece))
    return found.covered_share < 0.05 or kernels_px2 > 0.4 * found.covered_share * found.foreground.mask.size
