"""The picture of a whole capture that a page shows."""

import cv2
import numpy as np
from numpy.typing import NDArray

LONG_SIDE_PX = 4096


def overview(pixels_bgr: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The picture as RGB, halved until its long side is at most `MAX_OVERVIEW_SIDE_PX`."""
    shown = pixels_bgr
    while max(shown.shape) > LONG_SIDE_PX:
        shown = halved(shown)
    in_place = None if shown is pixels_bgr else shown
    return np.asarray(cv2.cvtColor(shown, cv2.COLOR_BGR2RGB, dst=in_place), np.uint8)


def halved(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The mean of each whole 2 × 2 block, which OpenCV takes twenty times faster than at any other ratio."""
    height, width = (max(1, side // 2) for side in pixels.shape[:2])
    whole = pixels[: 2 * height, : 2 * width]
    return np.asarray(cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA), np.uint8)
