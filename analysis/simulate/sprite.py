"""A canvas, in millimetres, on which one simulated object is painted lying along x."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

Field = NDArray[np.float32]

NOISE_TILE_PX = 256


@cache
def _noise_tile() -> Field:
    """Smooth noise of unit spread, with features about 8 px across."""
    white = np.random.default_rng(0).standard_normal((NOISE_TILE_PX, NOISE_TILE_PX), np.float32)
    smooth = cv2.GaussianBlur(white, (0, 0), 2)
    return (smooth / smooth.std()).astype(np.float32)


def ramp(values: ArrayLike) -> Field:
    return np.asarray(values, np.float32).clip(0, 1)


class Sprite:
    """A canvas, in millimetres, on which one simulated object is painted lying along x."""

    def __init__(self, rng: np.random.Generator, px_per_mm: float, length_mm: float, width_mm: float) -> None:
        self.rng = rng
        self.px_per_mm = px_per_mm
        columns, rows = (int(side * px_per_mm) + 4 for side in (length_mm, width_mm))
        self.x = (np.arange(columns, dtype=np.float32)[None] - columns / 2) / px_per_mm
        self.y = (np.arange(rows, dtype=np.float32)[:, None] - rows / 2) / px_per_mm
        self.colour = np.zeros((3, rows, columns), np.float32)
        self.light = np.ones((rows, columns), np.float32)
        self.alpha = np.zeros((rows, columns), np.float32)

    def noise(self, along_mm: float, across_mm: float) -> Field:
        """A fresh random field of unit spread, with features of about this size at any resolution."""
        x, y = self.rng.uniform(0, NOISE_TILE_PX, 2)
        to_tile = np.array([[8 / along_mm / self.px_per_mm, 0, x], [0, 8 / across_mm / self.px_per_mm, y]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        size = self.alpha.shape[::-1]
        field = cv2.warpAffine(_noise_tile(), to_tile, size, flags=flags, borderMode=cv2.BORDER_WRAP)
        return np.asarray(field, np.float32)

    def inside(self, depth_mm: ArrayLike) -> Field:
        """How much of each pixel a shape covers, given the pixel's depth inside the shape's edge."""
        return ramp(np.multiply(depth_mm, self.px_per_mm) + 0.5)

    def spot(self, x_mm: float, y_mm: float, along_mm: float, across_mm: float) -> Field:
        """1 at a point, 0 on the ellipse with these semi-axes, negative beyond."""
        return np.asarray(1 - np.hypot((self.x - x_mm) / along_mm, (self.y - y_mm) / across_mm), np.float32)

    def paint(self, rgb: ArrayLike, cover: ArrayLike = 1) -> None:
        self.colour += (np.asarray(rgb, np.float32)[:, None, None] - self.colour) * ramp(cover)

    def scanned(self, degrees: float) -> NDArray[np.uint8]:
        """The object lit, turned and cropped: (height, width, 4), RGB with alpha."""
        lit = (self.colour * self.light).clip(0, 255).astype(np.uint8)
        rgba = cv2.merge([*lit, (self.alpha * 255).astype(np.uint8)])
        rows, columns = self.alpha.shape
        turn = cv2.getRotationMatrix2D((columns / 2, rows / 2), degrees, 1)
        width, height = (np.abs(turn[:, :2]) @ (columns, rows)).astype(int) + 2
        turn[:, 2] += ((width - columns) / 2, (height - rows) / 2)
        turned = cv2.warpAffine(rgba, turn, (width, height))
        x, y, width, height = cv2.boundingRect(np.ascontiguousarray(turned[..., 3]))
        return turned[y : y + height, x : x + width].astype(np.uint8)
