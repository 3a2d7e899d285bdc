"""Find the objects of a scan on a reduced copy, in which a kernel is about 25 pixels wide."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.imaging.foreground import SQUARE, Foreground, background_candidates, find_foreground
from analysis.imaging.pieces import Piece, Typical
from analysis.imaging.splitting import split

FIRST_LOOK_PX2 = 2.2e6
LARGEST_LOOK_PX2 = 12e6
KERNEL_WIDTHS_PX = (15, 26, 56)  # least, wanted and most
FEW_KERNELS = 5


@dataclass(frozen=True)
class Segmentation:
    step: int  # pixels of the scan along the side of one reduced pixel
    foreground: Foreground
    pieces: list[Piece]
    typical: Typical

    @cached_property
    def alike(self) -> list[Piece]:
        return [piece for piece in self.pieces if self.typical.resembles(piece)]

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
        if found and (best is None or _is_better(found, best)):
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


def _is_better(found: Segmentation, best: Segmentation) -> bool:
    if found.typical.support > 2 * best.typical.support:
        return True
    # What `best` holds may be a dish, with the kernels in it, or a kernel, with its markings.
    whole_px2 = sum(piece.area for piece in found.pieces if not piece.is_cut_off(found.foreground.mask.shape))
    alike_px2 = sum(piece.area for piece in found.alike)
    return len(best.alike) < FEW_KERNELS <= len(found.alike) and alike_px2 > 0.7 * whole_px2


def _is_mostly_kernels(found: Segmentation) -> bool:
    """Otherwise the kernels may lie on a sheet or dish that was itself taken for an object."""
    kernels_px2 = sum(piece.area for piece in found.alike) if len(found.alike) >= FEW_KERNELS else 0
    return found.covered_share < 0.05 or kernels_px2 > 0.4 * found.covered_share * found.foreground.mask.size
