"""Random numbers, colours and textures. Pictures are float32 BGR from 0 to 255."""

from functools import cache

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.random import Generator
from numpy.typing import NDArray

Field = NDArray[np.float32]

NOISE_TILE_PX = 512
NOISE_FEATURE_PX = 6


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def chance(rng: Generator, probability: float) -> bool:
    return rng.random() < probability


def ramp(values: NDArray[np.floating]) -> Field:
    return np.minimum(np.maximum(values, 0), 1, dtype=np.float32)


def blur(picture: MatLike, sigma_px: float) -> Field:
    return np.asarray(cv2.GaussianBlur(picture, (0, 0), sigma_px), np.float32)


def paint(picture: Field, colour: Field, cover: NDArray[np.floating]) -> None:
    """Blend a colour or another picture into `picture`, by a (h, w) `cover` from 0 to 1."""
    picture += (colour - picture) * cover[..., None]


def noise(
    rng: Generator, shape: tuple[int, ...], along_px: float, across_px: float | None = None, angle: float = 0
) -> Field:
    """A smooth random field of unit spread, with features of this size along and across `angle`."""
    along, across = NOISE_FEATURE_PX / along_px, NOISE_FEATURE_PX / (across_px or along_px)
    cos, sin = np.cos(angle), np.sin(angle)
    x, y = rng.uniform(0, NOISE_TILE_PX, 2)
    to_tile = np.array([[along * cos, along * sin, x], [-across * sin, across * cos, y]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    field = cv2.warpAffine(_noise_tile(), to_tile, shape[1::-1], flags=flags, borderMode=cv2.BORDER_REFLECT)
    return np.asarray(field, np.float32)


def hsv(hue_degrees: float, saturation: float, value: float) -> Field:
    pixel = np.array([[[hue_degrees % 360, saturation, value]]], np.float32)
    return np.asarray(cv2.cvtColor(pixel, cv2.COLOR_HSV2BGR)[0, 0], np.float32)


def any_colour(rng: Generator) -> Field:
    return hsv(rng.uniform(0, 360), rng.random(), rng.uniform(10, 255))


@cache
def _noise_tile() -> Field:
    white = np.random.default_rng(0).standard_normal((NOISE_TILE_PX, NOISE_TILE_PX), np.float32)
    smooth = blur(white, NOISE_FEATURE_PX / 4)
    return smooth / smooth.std()
