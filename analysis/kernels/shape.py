"""Size and shape of one mask, in pixels, measured along its own axis."""

import math

import cv2
import numpy as np
from numba import njit
from numpy.typing import NDArray

from analysis.imaging.patch import Patch

PIXEL_VARIANCE = 1 / 12  # of a unit square about its centre; it keeps a one-pixel line's width above zero
DEPTH_SAMPLES_ACROSS = 24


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


@njit(cache=True, nogil=True)
def _crofton_perimeter(padded: NDArray[np.uint8]) -> float:
    """Estimate the perimeter from how often lines in four directions cross the boundary."""
    straight = diagonal = 0
    for y in range(padded.shape[0] - 1):
        row, below = padded[y], padded[y + 1]
        for x in range(padded.shape[1] - 1):
            straight += (row[x] != row[x + 1]) + (row[x] != below[x])
            diagonal += (row[x] != below[x + 1]) + (row[x + 1] != below[x])
    return math.pi / 8 * (straight + diagonal / math.sqrt(2))


@njit(cache=True)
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


@njit(cache=True)
def _pixels_within(polygon: NDArray[np.int32]) -> float:
    """Pixel centres inside or on a polygon, by Pick's theorem."""
    twice_area = on_edges = 0
    for corner in range(len(polygon)):
        x, y = polygon[corner, 0], polygon[corner, 1]
        step_x, step_y = polygon[corner - 1, 0] - x, polygon[corner - 1, 1] - y
        twice_area += x * step_y - y * step_x
        on_edges += math.gcd(step_x, step_y)
    return (abs(twice_area) + on_edges) / 2 + 1


@njit(cache=True, nogil=True)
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
