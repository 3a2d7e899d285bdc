"""Find the objects of a scan on a reduced copy, in which a kernel is about 25 pixels wide."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.imaging.segmentation.foreground import (
    SQUARE_3X3,
    Foreground,
    background_candidates,
    find_foreground,
    trim_shadows,
)
from analysis.imaging.segmentation.pieces import KERNELS_SAMPLED, Piece, TypicalSize
from analysis.imaging.segmentation.splitting import split_objects

FIRST_PASS_PX2 = 2.2e6
MAX_REDUCED_PX2 = 12e6
KERNEL_WIDTHS_PX = (15, 26, 56)  # minimum, target and maximum
FEW_KERNELS = 5
AMPLE_CONTRAST = 35  # grey levels


class BackgroundGuess(NamedTuple):
    """A guess at the background, as `find_foreground` takes it."""

    colour: NDArray[np.float32]
    hides_objects: bool = False


@dataclass(frozen=True)
class Segmentation:
    """The pieces found on a reduced copy of a scan."""

    step: int  # pixels of the scan along the side of one reduced pixel
    backdrop: BackgroundGuess
    foreground: Foreground
    pieces: list[Piece]
    typical: TypicalSize

    @cached_property
    def alike(self) -> list[Piece]:
        return [piece for piece in self.pieces if self.typical.resembles(piece)]

    @property
    def is_mostly_kernels(self) -> bool:
        alike_px2 = sum(piece.area for piece in self.alike)
        return len(self.alike) >= FEW_KERNELS and alike_px2 > 0.4 * cv2.countNonZero(self.foreground.mask)

    @cached_property
    def is_faint(self) -> bool:
        """Whether the kernels' contrast barely exceeds the threshold, so that parts may be missing."""
        kernels = (self.alike or self.pieces)[:: len(self.alike) // KERNELS_SAMPLED + 1]
        contrast = np.median([piece.mean(self.foreground.contrast) for piece in kernels])
        return bool(contrast < min(2.2 * self.foreground.level, AMPLE_CONTRAST))

    @property
    def covered_share(self) -> float:
        return cv2.countNonZero(self.foreground.mask) / self.foreground.mask.size


def segment_scan(pixels: NDArray[np.uint8]) -> Segmentation | None:
    """The objects of a BGR picture; None if nothing in it is shaped like a kernel."""
    area_px2 = pixels.shape[0] * pixels.shape[1]
    best = _first_pass(pixels, step=max(1, round((area_px2 / FIRST_PASS_PX2) ** 0.5)))
    if best is None:
        return None
    min_width, wanted, max_width = KERNEL_WIDTHS_PX
    finest = int(np.ceil((area_px2 / MAX_REDUCED_PX2) ** 0.5))
    better_step = max(finest, round(best.step * best.typical.width / wanted))
    if not min_width <= best.typical.width <= max_width and better_step != best.step:
        best = _segment_at(pixels, better_step, best.backdrop) or best
    if trim_shadows(best.foreground, best.typical.width):
        return _split_foreground(best.step, best.backdrop, best.foreground) or best
    return best


def _first_pass(pixels: NDArray[np.uint8], step: int) -> Segmentation | None:
    """Segment with each likely background colour, and return the best result."""
    best = None
    colours = background_candidates(pixels)
    for colour in colours:
        found = _segment_at(pixels, step, BackgroundGuess(colour))
        if found and (best is None or _is_better(found, best)):
            best = found
        # Otherwise the kernels may lie on a sheet or dish that was itself taken for an object.
        if best and (best.covered_share < 0.05 or best.is_mostly_kernels):
            break
    if best and not best.is_faint:
        return best
    found = _segment_at(pixels, step, BackgroundGuess(colours[0], hides_objects=True))
    if found and found.is_mostly_kernels:
        return found if best is None or found.typical.support > best.typical.support else best
    return best


def downsample(pixels: NDArray[np.uint8], step: int) -> NDArray[np.uint8]:
    """One pixel for each whole block of `step` × `step`, from its centre, which keeps seams sharp."""
    height, width = (max(1, side // step) for side in pixels.shape[:2])
    return np.asarray(cv2.resize(pixels[: height * step, : width * step], (width, height)), np.uint8)


def _segment_at(pixels: NDArray[np.uint8], step: int, backdrop: BackgroundGuess) -> Segmentation | None:
    return _split_foreground(step, backdrop, find_foreground(downsample(pixels, step), *backdrop))


def _split_foreground(step: int, backdrop: BackgroundGuess, foreground: Foreground) -> Segmentation | None:
    if cv2.countNonZero(cv2.erode(foreground.mask, SQUARE_3X3)) < 0.1 * cv2.countNonZero(foreground.mask):
        return None  # speckle
    pieces, typical = split_objects(foreground.mask, foreground.contrast)
    return Segmentation(step, backdrop, foreground, pieces, typical) if typical else None


def _is_better(found: Segmentation, best: Segmentation) -> bool:
    if found.typical.support > 2 * best.typical.support:
        return True
    # What `best` holds may be a dish, with the kernels in it, or a kernel, with its markings.
    whole_px2 = sum(piece.area for piece in found.pieces if not piece.is_cut_off(found.foreground.mask.shape))
    alike_px2 = sum(piece.area for piece in found.alike)
    return len(best.alike) < FEW_KERNELS <= len(found.alike) and alike_px2 > 0.7 * whole_px2
