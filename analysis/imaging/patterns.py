"""Local binary patterns: 8 neighbours at radius 1, rotation-invariant and uniform (Ojala et al., 2002)."""

import cv2
import numpy as np
from numba import njit
from numpy.typing import NDArray

PATTERNS = 10

# A diagonal neighbour lies between four pixels. Its bilinear weights, 1 - 1/√2 for each of the two side
# pixels against 1/√2 for the corner, are kept whole so that a flat patch ties exactly.
SIDE_WEIGHT, CORNER_WEIGHT = 29289, 70711


def _pattern_of(code: int) -> int:
    turned = code >> 1 | (code & 1) << 7
    return code.bit_count() if (code ^ turned).bit_count() <= 2 else PATTERNS - 1


_PATTERN_OF_CODE = np.array([_pattern_of(code) for code in range(256)])


def pattern_counts(grey: NDArray[np.uint8]) -> NDArray[np.int32]:
    """Count the ten local binary patterns, among the pixels that have all their neighbours.

    The patterns are rotation-invariant and uniform, of 8 neighbours at radius 1 (Ojala et al., 2002).
    """
    codes = np.empty((grey.shape[0] - 2, grey.shape[1] - 2), np.uint8)
    _write_codes(np.ascontiguousarray(grey), codes)
    counts = cv2.calcHist([codes], [0], None, [256], [0, 256]).ravel()
    return np.bincount(_PATTERN_OF_CODE, counts).astype(np.int32)


@njit(cache=True, nogil=True)
def _write_codes(grey: NDArray[np.uint8], codes: NDArray[np.uint8]) -> None:
    for row in range(codes.shape[0]):
        above, level, below = grey[row], grey[row + 1], grey[row + 2]
        for x in range(codes.shape[1]):
            centre = np.int32(level[x + 1])
            east, north = level[x + 2] - centre, above[x + 1] - centre
            west, south = level[x] - centre, below[x + 1] - centre
            codes[row, x] = (
                (east >= 0)
                | (SIDE_WEIGHT * (east + north) + CORNER_WEIGHT * (above[x + 2] - centre) >= 0) << 1
                | (north >= 0) << 2
                | (SIDE_WEIGHT * (north + west) + CORNER_WEIGHT * (above[x] - centre) >= 0) << 3
                | (west >= 0) << 4
                | (SIDE_WEIGHT * (west + south) + CORNER_WEIGHT * (below[x] - centre) >= 0) << 5
                | (south >= 0) << 6
                | (SIDE_WEIGHT * (south + east) + CORNER_WEIGHT * (below[x + 2] - centre) >= 0) << 7
            )
