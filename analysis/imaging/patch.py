"""One object found in a picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

OUTLINE_TOLERANCE_PX = 0.7  # enough to straighten the staircase of a slanting edge


@dataclass(frozen=True)
class Patch:
    """An object's mask within its bounding box, whose top-left corner is (x, y)."""

    x: int
    y: int
    mask: NDArray[np.bool_]  # (height, width)

    @property
    def window(self) -> tuple[slice, slice]:
        """Its box, as an index into the picture."""
        height, width = self.mask.shape
        return slice(self.y, self.y + height), slice(self.x, self.x + width)

    @cached_property
    def boundaries(self) -> Sequence[cv2.typing.MatLike]:
        """The chain of pixels around each part of the mask: (points, 1, 2) as x, y within the box."""
        return cv2.findContours(self.mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]

    @property
    def solidity(self) -> float:
        """The area inside the outer boundary over that of its convex hull."""
        chain = max(self.boundaries, key=cv2.contourArea)
        return cv2.contourArea(chain) / max(cv2.contourArea(cv2.convexHull(chain)), 1)

    def inner_point(self) -> tuple[int, int]:
        """x, y in the picture: the box's middle if that is well inside, else the deepest pixel."""
        height, width = self.mask.shape
        y, x, margin = height // 2, width // 2, min(height, width) // 10
        if not self.mask[y - margin : y + margin + 1, x - margin : x + margin + 1].all():
            depth = cv2.distanceTransform(np.pad(self.mask, 1).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_3)
            x, y = cv2.minMaxLoc(depth[1:-1, 1:-1])[3]
        return self.x + x, self.y + y

    def outline(self) -> NDArray[np.int32]:
        """The corners of the outer boundary: (points, 2) as x, y in the picture."""
        chain = max(self.boundaries, key=cv2.contourArea)
        corners = cv2.approxPolyDP(chain, OUTLINE_TOLERANCE_PX, closed=True)
        return np.add(corners[:, 0], (self.x, self.y), dtype=np.int32)
