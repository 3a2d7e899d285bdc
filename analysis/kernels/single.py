"""Outline the one kernel of a crop, which may touch the border."""

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.imaging.foreground import commonest_colours, find_foreground
from analysis.imaging.patch import Patch
from analysis.kernels.pieces import Piece
from analysis.kernels.segmentation import reduce
from analysis.kernels.tracing import trace

SHORT_SIDE_PX = 100


def find_single(pixels: NDArray[np.uint8]) -> Patch:
    """The large object nearest the middle; the whole picture if nothing stands out."""
    step = max(1, min(pixels.shape[:2]) // SHORT_SIDE_PX)
    reduced = reduce(pixels, step)
    # A tight crop is nearly all kernel, but not in its corners.
    reach = max(1, min(reduced.shape[:2]) // 12)
    ends = np.r_[:reach, -reach:0]
    (colour,) = commonest_colours(reduced[np.ix_(ends, ends)].reshape(-1, 3), 1)
    foreground = find_foreground(reduced, colour, cells=6, rounds=3)
    closed = cv2.morphologyEx(np.pad(foreground.mask, 2), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    pieces = Piece.all_in(np.asarray(closed[2:-2, 2:-2], np.uint8))
    if not pieces:
        return Patch(0, 0, np.ones(pixels.shape[:2], np.bool_))
    size = np.array(reduced.shape[1::-1])

    def prominence(piece: Piece) -> float:
        off_centre = np.hypot(*(piece.contour.mean(axis=0) / size - 0.5))
        return float(piece.area * np.exp(-((off_centre / 0.3) ** 2)))

    return trace(pixels, step, foreground, [max(pieces, key=prominence)])[0]
