"""The descriptors of a kernel's size, shape, colour and texture. docs/descriptors.md defines them.

`describe_kernels` gives the paper's 65. `append_detail_descriptors` adds those for the default recipe.
"""

from collections.abc import Sequence
from functools import cache, partial

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.features import FeatureColumn, Features
from analysis.imaging.colour import channel_histograms, histogram_statistics, hue_statistics
from analysis.imaging.patch import Patch
from analysis.imaging.texture import (
    cooccurrence,
    cooccurrence_measures,
    gradient_measures,
    quantise,
    run_length_measures,
)
from analysis.kernels.shape import Measures, fourier_outlines, measure_outlines, measure_shape
from analysis.kernels.surface import measure_surfaces, warp_to_discs
from analysis.parallel import map_in_threads

# {name: power of length in its unit}: 2 is mm², 1 is mm and 0 has no unit.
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
    FeatureColumn(f"{channel}_{statistic}", "deg" if channel == "hue" else "")
    for channel in ("red", "green", "blue", "hue", "saturation", "value")
    for statistic in ("max", "min", "mean", "median", "sd")
)
TEXTURE = (
    *(
        FeatureColumn(f"gradient_{name}")
        for name in ("mean", "variance", "skewness", "kurtosis", "zero_share")
    ),
    *(FeatureColumn(f"run_{name}") for name in ("sre", "lre", "gln", "rln", "fir")),
    *(FeatureColumn(f"glcm_{name}") for name in ("contrast", "correlation", "energy", "homogeneity")),
)

GREY_LEVELS = 64
# The rim, where the background's colour bleeds in, as a share of the minor axis.
RIM_SHARE = 0.03
MIN_RIM_PX = 1
PATCHES_PER_TASK = 32

DETAIL_BATCH_KERNELS = 64  # so that their discs fit the processor's cache


def describe_kernels(
    pixels: NDArray[np.uint8], patches: Sequence[Patch], mm_per_px: float | None
) -> Features:
    """Return the 65 descriptors of each patch of a BGR picture, in mm or, without a scale, in pixels."""

    def describe_from(start: int) -> list[list[float]]:
        return [_describe_kernel(pixels, patch) for patch in patches[start : start + PATCHES_PER_TASK]]

    rows = [
        row
        for part in map_in_threads(describe_from, range(0, len(patches), PATCHES_PER_TASK))
        for row in part
    ]
    columns = _columns("mm" if mm_per_px else "px")
    values = np.array(rows, np.float32).reshape(len(rows), len(columns))
    values[:, : len(GEOMETRY)] *= (mm_per_px or 1.0) ** np.array(list(GEOMETRY.values()))
    return Features(values, columns, mm_per_px)


@cache
def _columns(length_unit: str) -> tuple[FeatureColumn, ...]:
    units = ("", length_unit, f"{length_unit}2")
    return (*(FeatureColumn(name, units[power]) for name, power in GEOMETRY.items()), *COLOUR, *TEXTURE)


def _describe_kernel(pixels: NDArray[np.uint8], patch: Patch) -> list[float]:
    crop = pixels[patch.window].copy()
    shape = measure_shape(patch)
    core = _core(patch.mask, max(MIN_RIM_PX, round(RIM_SHARE * shape["minor_axis"])))
    return [*map(shape.__getitem__, GEOMETRY), *_colour(crop, core), *_texture(crop, core)]


def _core(mask: NDArray[np.bool_], rim_px: int) -> NDArray[np.bool_]:
    """The mask without its rim, or all of a mask that is nothing but rim."""
    eroded = cv2.erode(mask.view(np.uint8), _disc(rim_px), borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    return eroded.view(np.bool_) if eroded.any() else np.ascontiguousarray(mask)


@cache
def _disc(radius: int) -> NDArray[np.uint8]:
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    return (np.hypot(x, y) < radius + 0.5).astype(np.uint8)


def _colour(crop: NDArray[np.uint8], core: NDArray[np.bool_]) -> list[float]:
    blue, green, red = channel_histograms(crop, core)
    hsv = np.asarray(cv2.cvtColor(crop, cv2.COLOR_BGR2HSV_FULL), np.uint8)
    hue, saturation, value = channel_histograms(hsv, core)
    return [
        *histogram_statistics(red),
        *histogram_statistics(green),
        *histogram_statistics(blue),
        *hue_statistics(hue),
        *histogram_statistics(saturation),
        *histogram_statistics(value),
    ]


def _texture(crop: NDArray[np.uint8], core: NDArray[np.bool_]) -> list[float]:
    grey = np.asarray(cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY), np.uint8)
    quantised = quantise(grey, core, GREY_LEVELS)
    return [
        *gradient_measures(grey, core),
        *run_length_measures(quantised, GREY_LEVELS),
        *cooccurrence_measures(cooccurrence(quantised, GREY_LEVELS))[:4],
    ]


def append_detail_descriptors(
    features: Features, pixels_bgr: NDArray[np.uint8], patches: Sequence[Patch]
) -> Features:
    """Append outline and surface descriptors to `features`, which has a row per patch. They need no scale."""
    batches = [
        patches[start : start + DETAIL_BATCH_KERNELS]
        for start in range(0, len(patches), DETAIL_BATCH_KERNELS)
    ]
    measured = map_in_threads(partial(_measure_details, pixels_bgr), batches)
    values = np.hstack([np.array(list(batch.values()), np.float32) for batch in measured]).T
    columns = (*features.columns, *map(FeatureColumn, measured[0]))
    return Features(np.hstack([features.values, values]), columns, features.mm_per_px)


def _measure_details(pixels_bgr: NDArray[np.uint8], patches: Sequence[Patch]) -> Measures:
    series = fourier_outlines(patches)
    return measure_outlines(series) | measure_surfaces(warp_to_discs(pixels_bgr, patches, series))
