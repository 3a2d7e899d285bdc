"""Size and shape of kernels: measures of a mask, in pixels, and of its outline as a Fourier series.

The outline functions take many kernels at once, one to a row. Their points are complex numbers, x + iy.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.imaging.patch import Patch
from analysis.jit import cached_njit

PIXEL_VARIANCE = 1 / 12  # of a unit square about its centre; it keeps a one-pixel line's width above zero
DEPTH_SAMPLES_ACROSS = 24

Points = NDArray[np.complex128]
Measures = dict[str, NDArray[np.floating]]

OUTLINE_POINTS = 128
HARMONICS = np.fft.fftfreq(OUTLINE_POINTS, 1 / OUTLINE_POINTS).astype(int)
STAIRCASE_FILTER = np.exp(-((HARMONICS / 40) ** 2))
CORNER_REACH = {"fine": 3, "coarse": 9}  # in points to either side


def measure_shape(patch: Patch) -> dict[str, float]:
    """Measure one mask in pixels, along its own axis. Return the values by column name."""
    padded = np.zeros((patch.mask.shape[0] + 2, patch.mask.shape[1] + 2), np.uint8)
    padded[1:-1, 1:-1] = patch.mask
    contour = np.concatenate(patch.boundaries, dtype=np.int32).reshape(-1, 2)
    hull = np.asarray(cv2.convexHull(contour), np.int32).reshape(-1, 2)

    moments = cv2.moments(padded)
    area = moments["m00"]
    xx, xy, yy = moments["mu20"] / area, moments["mu11"] / area, moments["mu02"] / area
    middle, spread = (xx + yy) / 2 + PIXEL_VARIANCE, math.hypot((xx - yy) / 2, xy)
    major, minor = 4 * math.sqrt(middle + spread), 4 * math.sqrt(middle - spread)
    angle = math.atan2(2 * xy, xx - yy) / 2
    centre_x, centre_y = moments["m10"] / area - 1, moments["m01"] / area - 1

    perimeter = _crofton_perimeter(padded)
    along, across, radius_max, radius_min, haralick = _contour_measures(contour, centre_x, centre_y, angle)
    length, width = max(along, across), min(along, across)
    diameter = 2 * math.sqrt(area / math.pi)
    step = max(1, int(min(minor, 4 * area / perimeter) / DEPTH_SAMPLES_ACROSS))
    return {
        "area": area,
        "perimeter": perimeter,
        "length": length,
        "width": width,
        "radius_max": radius_max,
        "radius_min": radius_min,
        "radius_ratio": radius_max / radius_min,
        "circle_diameter": 2 * cv2.minEnclosingCircle(hull)[1] + 1,
        "eccentricity": math.sqrt(1 - (minor / major) ** 2),
        "ellipse_area": math.pi * major * minor / 4,
        "major_axis": major,
        "minor_axis": minor,
        "solidity": area / _pixels_within(hull),
        "feret": length / width,
        "malinowska": perimeter / (math.pi * diameter) - 1,
        "circularity_1": diameter,
        "circularity_2": perimeter / math.pi,
        "ellipsicity": major / minor,
        "blair_bliss": math.sqrt(area / (4 * math.pi * middle)),
        "haralick": haralick,
        "danielsson": area**3 / _summed_depth(padded, step) ** 2,
    }


@cached_njit(nogil=True)
def _crofton_perimeter(padded: NDArray[np.uint8]) -> float:
    """Estimate the perimeter from how often lines in four directions cross the boundary."""
    straight = diagonal = 0
    for y in range(padded.shape[0] - 1):
        row, below = padded[y], padded[y + 1]
        for x in range(padded.shape[1] - 1):
            straight += (row[x] != row[x + 1]) + (row[x] != below[x])
            diagonal += (row[x] != below[x + 1]) + (row[x + 1] != below[x])
    return math.pi / 8 * (straight + diagonal / math.sqrt(2))


@cached_njit()
def _contour_measures(
    contour: NDArray[np.int32], centre_x: float, centre_y: float, angle: float
) -> tuple[float, float, float, float, float]:
    """Extent along and across the axis, largest and smallest radius, and Haralick's coefficient."""
    front = back = left = right = farthest = total = squares = 0.0
    nearest, cos, sin = math.inf, math.cos(angle), math.sin(angle)
    for point in range(len(contour)):
        x, y = contour[point, 0] - centre_x, contour[point, 1] - centre_y
        along, across, radius = x * cos + y * sin, y * cos - x * sin, math.sqrt(x * x + y * y)
        front, back = max(front, along), min(back, along)
        left, right = max(left, across), min(right, across)
        farthest, nearest = max(farthest, radius), min(nearest, radius)
        total += radius
        squares += radius * radius
    haralick = total / math.sqrt(max(len(contour) * squares - 1, 1.0))
    # The contour runs through pixel centres, half a pixel inside the edge.
    return front - back + 1, left - right + 1, farthest + 0.5, nearest + 0.5, haralick


@cached_njit()
def _pixels_within(polygon: NDArray[np.int32]) -> float:
    """Pixel centres inside or on a polygon, by Pick's theorem."""
    twice_area = on_edges = 0
    for corner in range(len(polygon)):
        x, y = polygon[corner, 0], polygon[corner, 1]
        step_x, step_y = polygon[corner - 1, 0] - x, polygon[corner - 1, 1] - y
        twice_area += x * step_y - y * step_x
        on_edges += math.gcd(step_x, step_y)
    return (abs(twice_area) + on_edges) / 2 + 1


@cached_njit(nogil=True)
def _summed_depth(padded: NDArray[np.uint8], step: int) -> float:
    """The sum of the pixels' distances to the background, from exact ones at every `step`-th pixel.

    A full distance transform would cost as much as all the other descriptors together.
    """
    height, width = padded.shape
    vertical = np.zeros((height, width), np.int32)
    for y in range(height - 1):
        row, above, inside = vertical[y + 1], vertical[y], padded[y + 1]
        for x in range(width):
            row[x] = (above[x] + 1) * inside[x]
    for y in range(height - 2, 0, -1):
        row, below = vertical[y], vertical[y + 1]
        for x in range(width):
            row[x] = min(row[x], np.int32(below[x] + 1))
    total = 0.0
    for y in range((height - 1) % step // 2, height, step):
        for x in range((width - 1) % step // 2, width, step):
            nearest, offset = vertical[y, x] * vertical[y, x], 1
            while offset * offset < nearest:  # the empty border ends this before the row does
                rise = min(vertical[y, x - offset], vertical[y, x + offset])
                nearest = min(nearest, offset * offset + rise * rise)
                offset += 1
            total += math.sqrt(nearest)
    return max(total * step * step, 1.0)


def fourier_outlines(patches: Sequence[Patch]) -> Points:
    """(kernels, POINTS) coefficients in each patch's own pixels, starting at an end of the kernel."""
    boundaries = np.array([_boundary(patch) for patch in patches], np.float64).view(np.complex128)[..., 0]
    points = np.fft.ifft(np.fft.fft(boundaries) * STAIRCASE_FILTER)
    for _ in range(3):  # even spacing and the best ellipse depend on each other
        points = _respaced(points, _to_unit_circle(points))
    series = np.fft.fft(points, norm="forward")
    start = (np.angle(series[:, -1]) - np.angle(series[:, 1])) / 2
    return series * np.exp(1j * start[:, None] * HARMONICS)


def measure_outlines(series: Points) -> Measures:
    """Measure taper, bend, corners and notches from `fourier_outlines`.

    No measure depends on size, on which end comes first, or on which side lies up.
    """
    points = np.fft.ifft(series, norm="forward")
    rounded = _to_unit_circle(points)
    radius = np.abs(rounded)
    waves = np.fft.rfft(radius, norm="forward")
    measures: Measures = {
        "outline_taper": np.abs(waves[:, 3].real),
        "outline_bend": np.abs(waves[:, 3].imag),
        "outline_pointedness": waves[:, 4].real,
        "outline_twist": np.abs(waves[:, 4].imag),
        "outline_tips": waves[:, 6].real,
        "outline_dent": 1 - radius.min(axis=1),
        "outline_bulge": radius.max(axis=1) - 1,
        "outline_side_asymmetry": np.linalg.norm(waves[:, 1:].imag, axis=1),
        "outline_end_asymmetry": np.hypot(
            np.linalg.norm(waves[:, 1::2].real, axis=1), np.linalg.norm(waves[:, 2::2].imag, axis=1)
        ),
    }
    for first, last in ((3, 3), (4, 4), (5, 5), (6, 7), (8, 11), (12, 17), (18, 32)):
        name = f"outline_wave_{first}" if first == last else f"outline_waves_{first}_{last}"
        measures[name] = np.linalg.norm(waves[:, first : last + 1], axis=1)
    for scale, reach in CORNER_REACH.items():
        turn = _turning_angle(rounded, reach)
        around = np.roll(turn, OUTLINE_POINTS // 8, axis=1).reshape(len(turn), 4, -1)  # end, side, end, side
        ends, sides = around[:, ::2], around[:, 1::2]
        sharpest = _turning_angle(points, reach)
        measures |= {
            f"turn_{scale}_sd": turn.std(axis=1),
            f"turn_{scale}_min": turn.min(axis=1),
            f"turn_{scale}_max": turn.max(axis=1),
            f"turn_{scale}_median": np.median(turn, axis=1),
            f"turn_{scale}_concave": np.minimum(turn, 0).mean(axis=1),
            f"turn_{scale}_side_max": sides.max(axis=(1, 2)),
            f"turn_{scale}_sharpest": sharpest.max(axis=1),
            **lower_and_higher(f"turn_{scale}_end_max", ends.max(axis=2)),
            **lower_and_higher(f"turn_{scale}_end_min", ends.min(axis=2)),
            **lower_and_higher(f"turn_{scale}_side_mean", sides.mean(axis=2)),
        }
    return measures


def lower_and_higher(name: str, pairs: NDArray[np.floating]) -> Measures:
    """A measure of both ends or both sides, in an order that turning the kernel does not change."""
    return {f"{name}_lower": pairs.min(axis=1), f"{name}_higher": pairs.max(axis=1)}


def _boundary(patch: Patch) -> NDArray[np.number]:
    contour = max(patch.boundaries, key=len)[::-1, 0]  # reversed, so that a convex outline turns positively
    return contour.take(np.arange(OUTLINE_POINTS) * len(contour) // OUTLINE_POINTS, axis=0)


def _to_unit_circle(points: Points) -> Points:
    """Moved and stretched so that the best ellipse becomes the unit circle."""
    series = np.fft.fft(points, norm="forward")
    centred, forward, backward = points - series[:, :1], series[:, 1:2], series[:, -1:]
    area = np.maximum(np.abs(forward) ** 2 - np.abs(backward) ** 2, 0.25)
    return (forward.conj() * centred - backward * centred.conj()) / area


def _respaced(points: Points, ruler: Points) -> Points:
    """The same closed curves, with points evenly spaced along the matching curves of `ruler`."""
    closed = np.arange(OUTLINE_POINTS + 1) % OUTLINE_POINTS
    travelled = np.cumsum(np.abs(np.diff(ruler[:, closed], prepend=ruler[:, :1])) + 1e-9, axis=1)
    apart = 2 * np.arange(len(points))[:, None]  # so that one interpolation serves every kernel
    wanted = apart + np.arange(OUTLINE_POINTS) / OUTLINE_POINTS
    return np.interp(wanted, (apart + travelled / travelled[:, -1:]).ravel(), points[:, closed].ravel())


def _turning_angle(points: Points, reach: int) -> NDArray[np.float64]:
    """The angle in radians by which the outline turns at each point; negative in a notch."""
    ahead = np.roll(points, -reach, axis=1) - points
    return np.angle(ahead * np.roll(ahead, reach, axis=1).conj())
