"""The 65 descriptors of a kernel's size, shape, colour and texture. docs/descriptors.md defines them."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.features import Column, Features
from analysis.imaging.colour import channel_histograms, summarise, summarise_hue
from analysis.imaging.patch import Patch
from analysis.imaging.texture import (
    cooccurrence,
    cooccurrence_measures,
    gradient_measures,
    run_length_measures,
)
from analysis.kernels.shape import Shape, measure_shape

# Each with the power of length in its unit.
GEOMETRY = {
    "area": 2,
    "perimeter": 1,
    "length": 1,
    "width": 1,
    "radius_max": 1,
    "radius_min": 1,
    "radius_ratio": 0,
    "circle_diameter": 1,
    "eccentricity": 0,
    "ellipse_area": 2,
    "major_axis": 1,
    "minor_axis": 1,
    "solidity": 0,
    "feret": 0,
    "malinowska": 0,
    "circularity_1": 1,
    "circularity_2": 1,
    "ellipsicity": 0,
    "blair_bliss": 0,
    "haralick": 0,
    "danielsson": 0,
}
COLOUR = tuple(
    Column(f"{channel}_{statistic}", "deg" if channel == "hue" else "")
    for channel in ("red", "green", "blue", "hue", "saturation", "value")
    for statistic in ("max", "min", "mean", "median", "sd")
)
TEXTURE = (
    *(Column(f"gradient_{name}") for name in ("mean", "variance", "skewness", "kurtosis", "zero_share")),
    *(Column(f"run_{name}") for name in ("sre", "lre", "gln", "rln", "fir")),
    *(Column(f"glcm_{name}") for name in ("contrast", "correlation", "energy", "homogeneity")),
)

GREY_LEVELS = 64
FOUR_DIRECTIONS = ((0, 1), (1, 1), (1, 0), (1, -1))
# The rim, where the background's colour bleeds in, as a share of the radius of the inscribed circle.
RIM_SHARE = 0.06
MIN_RIM_PX = 1.5


def describe(pixels: NDArray[np.uint8], patches: Sequence[Patch], mm_per_px: float | None) -> Features:
    """A row for each patch of a BGR picture, in millimetres or, without a scale, in pixels."""
    describe_one = partial(_describe, pixels)
    if len(patches) > 1:
        with ThreadPoolExecutor(cv2.getNumThreads()) as pool:
            rows = list(pool.map(describe_one, patches))
    else:
        rows = list(map(describe_one, patches))
    columns = _columns("mm" if mm_per_px else "px")
    values = np.array(rows, np.float32).reshape(len(rows), len(columns))
    values[:, : len(GEOMETRY)] *= (mm_per_px or 1.0) ** np.array(list(GEOMETRY.values()))
    return Features(values, columns, mm_per_px)


@cache
def _columns(length_unit: str) -> tuple[Column, ...]:
    units = ("", length_unit, f"{length_unit}2")
    return (*(Column(name, units[power]) for name, power in GEOMETRY.items()), *COLOUR, *TEXTURE)


def _describe(pixels: NDArray[np.uint8], patch: Patch) -> list[float]:
    height, width = patch.mask.shape
    crop = pixels[patch.y : patch.y + height, patch.x : patch.x + width].copy()
    shape = measure_shape(patch.mask)
    deepest = shape.depth.max()
    core = shape.depth > (max(MIN_RIM_PX, RIM_SHARE * deepest) if deepest > MIN_RIM_PX else 0)
    geometry = (shape.descriptors[name] for name in GEOMETRY)
    return [*geometry, *_colour(crop, core), *_texture(crop, core, shape)]


def _colour(crop: NDArray[np.uint8], core: NDArray[np.bool_]) -> list[float]:
    blue, green, red = channel_histograms(crop, core)
    hue, saturation, value = channel_histograms(cv2.cvtColor(crop, cv2.COLOR_BGR2HSV_FULL), core)
    return [
        *summarise(red),
        *summarise(green),
        *summarise(blue),
        *summarise_hue(hue),
        *summarise(saturation),
        *summarise(value),
    ]


def _texture(crop: NDArray[np.uint8], core: NDArray[np.bool_], shape: Shape) -> list[float]:
    grey = cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY)
    pairs = cooccurrence(grey, core, GREY_LEVELS, FOUR_DIRECTIONS)
    runs = run_length_measures(
        _laid_flat(grey, shape), _laid_flat(core.view(np.uint8), shape).view(bool), GREY_LEVELS
    )
    return [*gradient_measures(grey, core), *runs, *cooccurrence_measures(pairs)[:4]]


def _laid_flat(plane: NDArray, shape: Shape) -> NDArray:
    """Turned so that the kernel's axis runs along the rows. Interpolating would smooth by the angle."""
    x, y, cos, sin = shape.frame
    half_length = math.ceil(shape.descriptors["radius_max"])
    half_width = math.ceil(0.75 * shape.descriptors["width"])
    left, top = x - half_length * cos + half_width * sin, y - half_length * sin - half_width * cos
    return cv2.warpAffine(
        plane,
        np.array([[cos, -sin, left], [sin, cos, top]]),
        (2 * half_length + 1, 2 * half_width + 1),
        flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP,
    )
