"""Surface descriptors of a kernel (ends, crease, spots and wrinkles), from its picture warped onto a disc.

On the disc every kernel has the same size and lies along the rows, so one set of zones and filters serves
all. Colours are logarithms relative to the kernel's median, which removes exposure and colour cast.
"""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.imaging.patch import Patch
from analysis.kernels.shape import Measures, Points, lower_and_higher

Planes = NDArray[np.float32]

SIDE = 32
REACH = 0.93  # of the way to the outline; beyond it the background's colour bleeds in
FOLLOWED_HARMONICS = np.arange(-6, 7)
BLACK_LEVEL = 12  # added before the logarithm, or the noise of a black spot would be its largest feature
CHANNELS = ("light", "redness", "yellowness")
FROM_LOG_BGR = np.array([[0.2, 0.5, 0.3], [0, -1, 1], [-1, 0.5, 0.5]], np.float32)
BLUR_WIDTHS = {"fine": 0.8, "medium": 1.7, "coarse": 3.6}


def _grid(side: int) -> Points:
    steps = (np.arange(side) + 0.5) * 2 / side - 1
    return steps + 1j * steps[:, None]


GRID = _grid(SIDE)
DISC = np.abs(GRID) <= 1
INSIDE = np.flatnonzero(DISC)
ALONG, ACROSS, RADIUS = GRID.real[DISC], GRID.imag[DISC], np.abs(GRID[DISC])
ZONES = np.column_stack(
    [
        ALONG < -0.6,
        ALONG > 0.6,
        ACROSS < -0.5,
        ACROSS > 0.5,
        RADIUS < 0.45,
        RADIUS > 0.85,
        (np.abs(ACROSS) < 0.15) & (np.abs(ALONG) < 0.7),
    ]
).astype(np.float32)
ZONES /= ZONES.sum(axis=0)


def warp_to_discs(pixels_bgr: NDArray[np.uint8], patches: Sequence[Patch], series: Points) -> Planes:
    """Warp each kernel onto a disc: (channels, kernels, SIDE, SIDE). The corners repeat the disc's edge."""
    coefficients = series[:, FOLLOWED_HARMONICS].astype(np.complex64)
    places = (coefficients @ _disc_basis()).view(np.float32).reshape(len(patches), 2 * SIDE, 2 * SIDE, 2)
    sampled = np.empty((len(patches), 2 * SIDE, 2 * SIDE, 3), np.uint8)
    for patch, where, face in zip(patches, places, sampled, strict=True):
        cv2.remap(pixels_bgr[patch.window], where, None, cv2.INTER_LINEAR, face, cv2.BORDER_REPLICATE)
    # Sampled twice as finely and averaged, so that fine grain does not pass for spots.
    small = cv2.resize(sampled.reshape(-1, 2 * SIDE, 3), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    logs = np.log(small.reshape(-1, 3) + np.float32(BLACK_LEVEL))
    return (FROM_LOG_BGR @ logs.T).reshape(3, len(patches), SIDE, SIDE)


def measure_surfaces(planes: Planes) -> Measures:
    """Measure colour by zone, spots, streaks, crease and asymmetry on the discs from `warp_to_discs`."""
    measures: Measures = {}
    inside = _inside(planes)
    for channel, values in zip(CHANNELS, inside, strict=True):
        *quantiles, median = _quantiles(values, (1, 5, 25, 75, 95, 99, 50))
        measures[f"{channel}_level"] = median
        for percent, quantile in zip((1, 5, 25, 75, 95, 99), quantiles, strict=True):
            measures[f"{channel}_p{percent}"] = quantile - median
        measures |= _by_zone(channel, values @ ZONES - median[:, None])

    centred = inside - inside.mean(axis=2, keepdims=True)
    spread = _rms(centred) + 1e-3
    for one, other in ((0, 1), (0, 2), (1, 2)):
        covariance = (centred[one] * centred[other]).mean(axis=1)
        measures[f"{CHANNELS[one]}_with_{CHANNELS[other]}"] = covariance / (spread[one] * spread[other])

    sharper = planes[0]
    for scale, width in BLUR_WIDTHS.items():
        blurred = _blur(planes[0], width)
        measures |= _spots(f"spots_{scale}", _inside(sharper - blurred))
        measures |= _streaks(f"streaks_{scale}", sharper)
        sharper = blurred
    for channel, plane in zip(CHANNELS[1:], planes[1:], strict=True):
        stains = _inside(_blur(plane, BLUR_WIDTHS["fine"]) - _blur(plane, BLUR_WIDTHS["coarse"]))
        measures[f"{channel}_stains"] = _rms(stains)
    return measures | _crease(planes[0] - sharper) | _asymmetry(planes[0])


def _by_zone(name: str, means: Planes) -> Measures:
    return {
        **lower_and_higher(f"{name}_end", means[:, 0:2]),
        **lower_and_higher(f"{name}_side", means[:, 2:4]),
        f"{name}_centre": means[:, 4],
        f"{name}_rim": means[:, 5],
        f"{name}_midline": means[:, 6],
    }


def _spots(name: str, detail: Planes) -> Measures:
    """The strength of one scale's detail, and its extremes and zone means relative to that strength."""
    size = np.abs(detail)
    strength = size.mean(axis=1)
    unit = strength + 1e-4
    darkest, dark, light, lightest = _quantiles(detail, (0.3, 5, 95, 99.7))
    return {
        f"{name}_strength": strength,
        f"{name}_darkest": darkest / unit,
        f"{name}_dark": dark / unit,
        f"{name}_light": light / unit,
        f"{name}_lightest": lightest / unit,
        **_by_zone(name, size @ ZONES / unit[:, None]),
    }


def _streaks(name: str, plane: Planes) -> Measures:
    """The share of the change in brightness that runs across the kernel, as over a lengthwise wrinkle."""
    middle = plane[:, SIDE // 6 : -(SIDE // 6), SIDE // 6 : -(SIDE // 6)]
    across, along = (np.abs(np.diff(middle, axis=axis)).mean(axis=(1, 2)) + 1e-4 for axis in (1, 2))
    return {name: across / (across + along)}


def _crease(detail: Planes) -> Measures:
    """The darkest and the lightest line along the kernel, and the darkest across it."""
    middle = detail[:, SIDE // 5 : -(SIDE // 5), SIDE // 5 : -(SIDE // 5)]
    lengthwise, crosswise = middle.mean(axis=2), middle.mean(axis=1)
    return {
        "crease_depth": -lengthwise.min(axis=1),
        "ridge_height": lengthwise.max(axis=1),
        "crack_depth": -crosswise.min(axis=1),
    }


def _asymmetry(plane: Planes) -> Measures:
    return {
        "light_side_asymmetry": _rms(_inside(plane - plane[:, ::-1])),
        "light_end_asymmetry": _rms(_inside(plane - plane[:, :, ::-1])),
    }


def _inside(planes: Planes) -> Planes:
    return planes.reshape(*planes.shape[:-2], -1).take(INSIDE, axis=-1)


def _rms(values: Planes) -> Planes:
    return np.sqrt(np.vecdot(values, values) / values.shape[-1])


def _quantiles(values: Planes, percents: Sequence[float]) -> Planes:
    return np.sort(values)[:, [round(percent / 100 * (values.shape[1] - 1)) for percent in percents]].T


def _blur(planes: Planes, width: float) -> Planes:
    matrix = _blur_matrix(width)
    return matrix.T @ (planes.reshape(-1, SIDE) @ matrix).reshape(planes.shape)


@cache
def _blur_matrix(width: float) -> Planes:
    steps = np.arange(SIDE)
    weights = np.exp(-0.5 * ((steps[:, None] - steps) / width) ** 2).round(6)  # subnormal floats are slow
    return (weights / weights.sum(axis=0)).astype(np.float32)


@cache
def _disc_basis() -> NDArray[np.complex64]:
    """The matrix from an outline's harmonics to points inside it (their harmonic extension to the disc)."""
    grid, harmonics = _grid(2 * SIDE).ravel(), FOLLOWED_HARMONICS[:, None]
    radius = REACH * np.minimum(np.abs(grid), 1)
    basis = radius ** np.abs(harmonics) * np.exp(1j * harmonics * np.angle(grid))
    return basis.round(6).astype(np.complex64)
