"""One object found in a picture."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Patch:
    """An object's mask within its bounding box, whose top-left corner is (x, y)."""

    x: int
    y: int
    mask: NDArray[np.bool_]  # (height, width)

    def outline(self) -> NDArray[np.int32]:
        """The corners of the outer boundary: (points, 2) as x, y in the picture."""
        contours, _ = cv2.findContours(
            self.mask.astype(np.uint8),
            cv2.RETR_EXTERNAL,
            cv2.CHAIN_APPROX_SIMPLE,
            offset=(int(self.x), int(self.y)),
        )
        return np.asarray(max(contours, key=cv2.contourArea), np.int32).reshape(-1, 2)
