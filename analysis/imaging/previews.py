"""Pictures for the browser: the overview of a capture, its thumbnail and the sprite sheet of its crops."""

from math import ceil, sqrt

import cv2
import numpy as np
from numpy.typing import NDArray
from simplejpeg import encode_jpeg

from analysis.extraction import Pictures
from analysis.imaging.patch import Patch

MAX_OVERVIEW_SIDE_PX = 4096

THUMBNAIL_PX = 480
OUTLINE_RGB = (64, 255, 160)


def make_overview(pixels_bgr: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The picture as RGB, halved until its long side is at most `MAX_OVERVIEW_SIDE_PX`."""
    shown = pixels_bgr
    while max(shown.shape) > MAX_OVERVIEW_SIDE_PX:
        shown = halve_picture(shown)
    in_place = None if shown is pixels_bgr else shown
    return np.asarray(cv2.cvtColor(shown, cv2.COLOR_BGR2RGB, dst=in_place), np.uint8)


def halve_picture(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The mean of each whole 2 × 2 block, which OpenCV takes twenty times faster than at any other ratio."""
    height, width = (max(1, side // 2) for side in pixels.shape[:2])
    whole = pixels[: 2 * height, : 2 * width]
    return np.asarray(cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA), np.uint8)


def jpeg_bytes(picture_rgb: NDArray[np.uint8]) -> bytes:
    return encode_jpeg(np.ascontiguousarray(picture_rgb), quality=88, colorsubsampling="420", fastdct=True)


def make_thumbnail(pictures: Pictures, full_width_px: int) -> NDArray[np.uint8]:
    """The overview at a card's size, with the objects outlined."""
    stride = max(1, max(pictures.overview.shape) // (2 * THUMBNAIL_PX))  # averaging every pixel costs 20 ms
    thinned = pictures.overview[::stride, ::stride]
    size = [max(1, round(side * THUMBNAIL_PX / max(thinned.shape[:2]))) for side in thinned.shape[1::-1]]
    small = cv2.resize(thinned, size, interpolation=cv2.INTER_AREA)
    scale = 16 * size[0] / full_width_px
    outlines = [(outline * scale).astype(np.int32) for outline in pictures.outlines]
    return np.asarray(cv2.polylines(small, outlines, True, OUTLINE_RGB, 1, cv2.LINE_AA, shift=4), np.uint8)


def make_sprite_sheet(crops: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The n crops in reading order, on a square sheet with ceil(√n) to a side."""
    count, height, width, _ = crops.shape
    side = ceil(sqrt(count))
    sheet = np.zeros((side, height, side, width, 3), np.uint8)
    for index, crop in enumerate(crops):
        sheet[index // side, :, index % side] = crop
    return sheet.reshape(side * height, side * width, 3)


def outline_contains(outline: NDArray[np.int32], point: list[int]) -> bool:
    """Whether the pixel at x, y is inside an outline or on it."""
    return cv2.pointPolygonTest(outline, (float(point[0]), float(point[1])), False) >= 0


def point_inside_outline(outline: NDArray[np.int32]) -> list[int]:
    """The x and y of a pixel deep inside an outline."""
    x, y, width, height = cv2.boundingRect(outline)
    scale = min(1.0, 200 / max(width, height))  # clutter can be as large as the scan
    inside = np.zeros((ceil(height * scale), ceil(width * scale)), np.uint8)
    cv2.fillPoly(inside, [((outline - (x, y)) * scale).astype(np.int32)], 1)
    column, row = Patch(0, 0, inside.view(np.bool_)).inner_point()
    return [x + round(column / scale), y + round(row / scale)]
