"""The picture of a whole capture that a page shows."""

import cv2
import numpy as np
from numpy.typing import NDArray

LONG_SIDE_PX = 4096


def overview(pixels_bgr: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The picture as RGB, scaled down if its long side is over `LONG_SIDE_PX`."""
    height, width = pixels_bgr.shape[:2]
    scale = LONG_SIDE_PX / max(height, width)
    if scale < 1:
        size = (max(1, round(width * scale)), max(1, round(height * scale)))
        pixels_bgr = np.asarray(cv2.resize(pixels_bgr, size, interpolation=cv2.INTER_AREA), np.uint8)
    return np.asarray(cv2.cvtColor(pixels_bgr, cv2.COLOR_BGR2RGB), np.uint8)
