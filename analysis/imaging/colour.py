"""Colour statistics, taken from histograms so that a median costs no sort."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

LEVELS = 256
DEGREES_PER_HUE_LEVEL = 360 / LEVELS  # of OpenCV's COLOR_BGR2HSV_FULL
HUE_VECTORS = np.exp(2j * np.pi * np.arange(LEVELS) / LEVELS)

Summary = tuple[float, float, float, float, float]


@njit(cache=True, nogil=True)
def channel_histograms(pixels: NDArray[np.uint8], mask: NDArray[np.bool_]) -> NDArray[np.int32]:
    """(3, 256) counts of the masked pixels of an (h, w, 3) picture."""
    counts = np.zeros((3, LEVELS), np.int32)
    for y in range(mask.shape[0]):
        for x in range(mask.shape[1]):
            if mask[y, x]:
                for channel in range(3):
                    counts[channel, pixels[y, x, channel]] += 1
    return counts


@njit(cache=True)
def summarise(histogram: NDArray[np.int32]) -> Summary:
    """Maximum, minimum, mean, median and standard deviation of the levels that were counted."""
    count = total = squares = 0
    for level in range(len(histogram)):
        count += histogram[level]
        total += histogram[level] * level
        squares += histogram[level] * level * level
    seen = lowest = highest = lower_middle = upper_middle = 0
    for level in range(len(histogram)):
        if histogram[level]:
            highest = level
            if seen == 0:
                lowest = level
            if seen <= (count - 1) // 2:
                lower_middle = level
            if seen <= count // 2:
                upper_middle = level
            seen += histogram[level]
    mean = total / count
    deviation = np.sqrt(abs(squares / count - mean * mean))
    return float(highest), float(lowest), mean, (lower_middle + upper_middle) / 2, deviation


def summarise_hue(histogram: NDArray[np.int32]) -> Summary:
    """Like `histogram_statistics`, for hue in degrees, with the circle cut opposite the mean hue.

    Red is 0 and pink is negative: grain is never cyan, so that is where the mean jumps from 180 to -180.
    """
    direction = histogram @ HUE_VECTORS
    first = round(math.atan2(direction.imag, direction.real) / math.tau * LEVELS) - LEVELS // 2
    *places, deviation = summarise(np.concatenate((histogram[first:], histogram[:first])))
    highest, lowest, mean, median = ((first + place) * DEGREES_PER_HUE_LEVEL for place in places)
    return highest, lowest, mean, median, deviation * DEGREES_PER_HUE_LEVEL
