"""Redraw the outlines of a segmentation at the picture's full resolution.

The network says where an edge lies to a fraction of its own pixel. The detail that resizing removed is
added back along the local difference in colour between object and background, as in a guided filter
(He, Sun and Tang, 2010).
"""

from collections.abc import Sequence

import cv2
import numba
import numpy as np
from numpy.typing import NDArray

from analysis.imaging.patch import Patch
from analysis.imaging.segmentation.objects import Segmentation
from analysis.imaging.segmentation.watershed import bounding_boxes
from analysis.jit import cached_njit
from analysis.parallel import map_in_threads

NOISE_LEVELS = 25.0  # where object and background differ by less, the network's edge counts for more
OBJECTS_PER_TASK = 64


def trace_objects(
    pixels: NDArray[np.uint8], found: Segmentation, objects: Sequence[int]
) -> list[Patch | None]:
    """A patch of `pixels` for each of these objects, or None if none of it is left. No two overlap."""
    pixels = np.ascontiguousarray(pixels)
    boxes = bounding_boxes(found.labels, len(found.areas_px2))
    cover = np.asarray(
        found.maps.cover * (cv2.dilate((found.labels > 0).view(np.uint8), np.ones((3, 3), np.uint8)) > 0),
        np.float32,
    )

    arrays = pixels, found.picture, cover, found.labels
    zoom = len(pixels) / len(found.labels)
    smoothing_px = 2 * round(0.3 * zoom) + 1

    def trace_from(start: int) -> list[Patch | None]:
        return [
            _largest_patch(smoothing_px, *_redraw(*arrays, index + 1, boxes[index]))
            for index in objects[start : start + OBJECTS_PER_TASK]
        ]

    return [
        patch
        for part in map_in_threads(trace_from, range(0, len(objects), OBJECTS_PER_TASK))
        for patch in part
    ]


def _largest_patch(smoothing_px: int, mask: NDArray[np.uint8], x: int, y: int) -> Patch | None:
    """The largest region of a mask whose corner is at (x, y), without its holes and ragged pixels."""
    if not mask.size:
        return None
    if smoothing_px > 1:  # a majority vote, so neighbours still do not overlap
        window = (smoothing_px, smoothing_px)
        mask = np.asarray(cv2.blur(mask, window, borderType=cv2.BORDER_REPLICATE), np.uint8)
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return None
    contour = max(contours, key=cv2.contourArea)
    left, top, width, height = cv2.boundingRect(contour)
    filled = np.zeros((height, width), np.uint8)
    cv2.fillPoly(filled, [contour], 1, offset=(-left, -top))
    return Patch(x + left, y + top, filled.view(np.bool_))


@cached_njit(nogil=True, fastmath=True, error_model="numpy")
def _redraw(
    pixels: NDArray[np.uint8],
    small: NDArray[np.uint8],
    cover: NDArray[np.float32],
    labels: NDArray[np.int32],
    label: int,
    box: NDArray[np.int64],
) -> tuple[NDArray[np.uint8], int, int]:
    """One object's mask in `pixels`, with its corner as x, y. The other arrays are at the network's size.

    It goes through the cells between four of the network's pixels, and judges single pixels only in the
    cells that the outline crosses.
    """
    rows, columns = labels.shape
    height, width = pixels.shape[:2]
    zoom_y, zoom_x = height / rows, width / columns
    top, bottom = _first_pixel(box[0] - 2, zoom_y, height), _first_pixel(box[1] + 2, zoom_y, height)
    left, right = _first_pixel(box[2] - 2, zoom_x, width), _first_pixel(box[3] + 2, zoom_x, width)
    mask = np.zeros((bottom - top, right - left), np.uint8)
    slope, offsets, owners, shares = np.empty(3), np.empty(4), np.empty(4, np.int32), np.empty(4)
    for row in range(box[0] - 2, box[1] + 2):
        y_from, y_to = _first_pixel(row, zoom_y, height), _first_pixel(row + 1, zoom_y, height)
        for column in range(box[2] - 2, box[3] + 2):
            x_from, x_to = _first_pixel(column, zoom_x, width), _first_pixel(column + 1, zoom_x, width)
            own, lowest = 0, 1.0
            for corner in range(4):
                r, c = min(max(row + corner // 2, 0), rows - 1), min(max(column + corner % 2, 0), columns - 1)
                owners[corner], lowest = labels[r, c], min(lowest, cover[r, c])
                own += labels[r, c] == label
            if own == 4 and lowest > 0.9:
                mask[y_from - top : y_to - top, x_from - left : x_to - left] = 1
            elif own:
                _colour_slope(small, cover, row, column, slope)
                for corner in range(4):
                    r, c = (
                        min(max(row + corner // 2, 0), rows - 1),
                        min(max(column + corner % 2, 0), columns - 1),
                    )
                    offsets[corner] = cover[r, c] - _along(slope, small, r, c)
                for y in range(y_from, y_to):
                    down = (y + 0.5) / zoom_y - 0.5 - row
                    for x in range(x_from, x_to):
                        across = (x + 0.5) / zoom_x - 0.5 - column
                        shares[0], shares[1] = (1 - down) * (1 - across), (1 - down) * across
                        shares[2], shares[3] = down * (1 - across), down * across
                        level, mine, others = _along(slope, pixels, y, x), 0.0, 0.0
                        for corner in range(4):
                            level += shares[corner] * offsets[corner]
                            mine += shares[corner] * (owners[corner] == label)
                            others += shares[corner] * (owners[corner] != label and owners[corner] != 0)
                        mask[y - top, x - left] = level > 0.5 and mine > others + 1e-6
    return mask, left, top


@numba.njit(inline="always")
def _first_pixel(cell: int, zoom: float, limit: int) -> int:
    """The first full-size pixel whose centre is at or past the centre of the network's pixel `cell`."""
    return min(max(int(np.ceil((cell + 0.5) * zoom - 0.5)), 0), limit)


@numba.njit(inline="always")
def _along(slope: NDArray[np.float64], picture: NDArray[np.uint8], y: int, x: int) -> float:
    return slope[0] * picture[y, x, 0] + slope[1] * picture[y, x, 1] + slope[2] * picture[y, x, 2]


@numba.njit(inline="always")
def _colour_slope(
    small: NDArray[np.uint8], cover: NDArray[np.float32], row: int, column: int, slope: NDArray[np.float64]
) -> None:
    """Set `slope` to the change in cover per grey level of each channel, in 4 × 4 pixels around a cell."""
    count = total = squares = blue = green = red = blue_cover = green_cover = red_cover = 0.0
    for r in range(max(row - 1, 0), min(row + 3, len(cover))):
        for c in range(max(column - 1, 0), min(column + 3, cover.shape[1])):
            share = cover[r, c]
            count, total, squares = count + 1, total + share, squares + share * share
            blue, blue_cover = blue + small[r, c, 0], blue_cover + share * small[r, c, 0]
            green, green_cover = green + small[r, c, 1], green_cover + share * small[r, c, 1]
            red, red_cover = red + small[r, c, 2], red_cover + share * small[r, c, 2]
    mean = total / count
    spread = squares - total * mean + 0.05
    blue, green, red = (
        (blue_cover - blue * mean) / spread,
        (green_cover - green * mean) / spread,
        (red_cover - red * mean) / spread,
    )
    contrast = blue * blue + green * green + red * red + NOISE_LEVELS**2
    slope[0], slope[1], slope[2] = blue / contrast, green / contrast, red / contrast
