"""Colour histograms in BGR, HSV, L*a*b* (D65) and intensity, and the statistics taken from them.

Statistics come from histograms so that a median needs no sort. `fine_histograms` converts sRGB itself,
because OpenCV rounds a* and b* to whole units, which is more than they vary across a flour.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.jit import cached_njit

LEVELS = 256
DEGREES_PER_HUE_LEVEL = 360 / LEVELS  # of OpenCV's COLOR_BGR2HSV_FULL
HUE_VECTORS = np.exp(2j * np.pi * np.arange(LEVELS) / LEVELS)

HistogramStatistics = tuple[float, float, float, float, float]

STEPS_PER_LEVEL = 15  # odd, so that each whole level is the middle of a step


@cached_njit(nogil=True)
def channel_histograms(pixels: NDArray[np.uint8], mask: NDArray[np.bool_]) -> NDArray[np.int32]:
    """(3, 256) counts of the masked pixels of an (h, w, 3) picture."""
    counts = np.zeros((3, LEVELS), np.int32)
    for y in range(mask.shape[0]):
        for x in range(mask.shape[1]):
            if mask[y, x]:
                for channel in range(3):
                    counts[channel, pixels[y, x, channel]] += 1
    return counts


@cached_njit()
def histogram_statistics(histogram: NDArray[np.int32]) -> HistogramStatistics:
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


def hue_statistics(histogram: NDArray[np.int32]) -> HistogramStatistics:
    """Like `histogram_statistics`, for hue in degrees, with the circle cut opposite the mean hue.

    Red is 0 and pink is negative: grain is never cyan, so that is where the mean jumps from 180 to -180.
    """
    direction = histogram @ HUE_VECTORS
    first = round(math.atan2(direction.imag, direction.real) / math.tau * LEVELS) - LEVELS // 2
    *places, deviation = histogram_statistics(np.concatenate((histogram[first:], histogram[:first])))
    highest, lowest, mean, median = ((first + place) * DEGREES_PER_HUE_LEVEL for place in places)
    return highest, lowest, mean, median, deviation * DEGREES_PER_HUE_LEVEL


class Channel(NamedTuple):
    """A colour channel, whose 256 levels stand for `lowest`, `lowest + per_level` and so on."""

    name: str
    lowest: float
    per_level: float

    def mean_and_deviation(self, histogram: NDArray[np.int32]) -> tuple[float, float]:
        _, _, mean, _, deviation = histogram_statistics(histogram)
        per_step = self.per_level / STEPS_PER_LEVEL
        return self.lowest + (mean - STEPS_PER_LEVEL // 2) * per_step, deviation * per_step


CHANNELS = (
    Channel("hue", -180, 360 / 256),  # cut at cyan, so that pink lies next to brown
    Channel("saturation", 0, 1 / 255),
    Channel("value", 0, 1 / 255),
    Channel("lab_l", 0, 100 / 255),
    Channel("lab_a", -128, 1),
    Channel("lab_b", -128, 1),
    Channel("intensity", 0, 1),  # the mean of red, green and blue
)
_COLOURS_PER_BLOCK = 512
_STEPS = LEVELS * STEPS_PER_LEVEL
_STEPS_PER_UNIT = np.array([STEPS_PER_LEVEL / channel.per_level for channel in CHANNELS])
# The 1e-9 puts a value that lies exactly on a step's edge into the upper step, whatever the rounding.
_STEP_OF_ZERO = STEPS_PER_LEVEL / 2 + 1e-9 - _STEPS_PER_UNIT * [channel.lowest for channel in CHANNELS]

_ENCODED = np.arange(LEVELS) / 255
_LINEAR = np.where(_ENCODED > 0.04045, ((_ENCODED + 0.055) / 1.055) ** 2.4, _ENCODED / 12.92)
_XYZ_FROM_RGB = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
) / [[0.95047], [1], [1.08883]]


@cached_njit(nogil=True, inline="always")
def _lab_cube_root(ratio: float) -> float:
    """CIE's cube root, by Halley's method, which the compiler can vectorise, unlike a library call."""
    root = np.sqrt(np.sqrt(ratio))
    root *= 0.8 + 0.2 * root
    for _ in range(2):
        cube = root * root * root
        root *= (cube + 2 * ratio) / (2 * cube + ratio)
    return root if ratio > 0.008856 else 7.787 * ratio + 16 / 116


def fine_histograms(pixels: NDArray[np.uint8]) -> NDArray[np.int32]:
    """(7, 256 × 15) counts of an (h, w, 3) BGR picture, a row for each of `CHANNELS`."""
    # A flour has far fewer colours than pixels, and sorting costs less than converting.
    colours, pixel_counts = np.unique_counts(cv2.cvtColor(pixels, cv2.COLOR_BGR2BGRA).view(np.uint32))
    return _count_colours(colours.view(np.uint8).reshape(-1, 4), pixel_counts)


@cached_njit(nogil=True, error_model="numpy", fastmath={"contract"})
def _count_colours(colours_bgra: NDArray[np.uint8], pixel_counts: NDArray[np.intp]) -> NDArray[np.int32]:
    """Convert distinct colours and count them. Each stage has its own loop, so that it is vectorised."""
    counts = np.zeros((7, _STEPS), np.int32)
    encoded, linear, values = (
        np.empty((3, _COLOURS_PER_BLOCK)),
        np.empty((3, _COLOURS_PER_BLOCK)),
        np.empty((7, _COLOURS_PER_BLOCK)),
    )
    for start in range(0, len(colours_bgra), _COLOURS_PER_BLOCK):
        colours, weights = (
            colours_bgra[start : start + _COLOURS_PER_BLOCK],
            pixel_counts[start : start + _COLOURS_PER_BLOCK],
        )
        width = len(colours)
        for x in range(width):
            for primary in range(3):
                encoded[primary, x] = level = colours[x, 2 - primary]
                linear[primary, x] = _LINEAR[level]
        for x in range(width):
            red, green, blue = encoded[0, x], encoded[1, x], encoded[2, x]
            most = max(red, green, blue)
            chroma = most - min(red, green, blue)
            if most == red:
                sixths = green - blue
            elif most == green:
                sixths = blue - red + 2 * chroma
            else:
                sixths = red - green - 2 * chroma
            hue = 60 * sixths / max(chroma, 1)
            values[0, x] = hue - 360 if hue >= 180 - 180 / 256 else hue
            values[1, x], values[2, x] = chroma / max(most, 1), most * (1 / 255)
            values[6, x] = (red + green + blue) * (1 / 3)
        for axis in range(3):
            of_red, of_green, of_blue = _XYZ_FROM_RGB[axis]
            for x in range(width):
                ratio = of_red * linear[0, x] + of_green * linear[1, x] + of_blue * linear[2, x]
                encoded[axis, x] = _lab_cube_root(ratio)
        for x in range(width):
            fx, fy, fz = encoded[0, x], encoded[1, x], encoded[2, x]
            values[3, x], values[4, x], values[5, x] = 116 * fy - 16, 500 * (fx - fy), 200 * (fy - fz)
        for x in range(width):
            for channel in range(7):
                step = values[channel, x] * _STEPS_PER_UNIT[channel] + _STEP_OF_ZERO[channel]
                counts[channel, np.uint32(step)] += weights[x]
    return counts


def coarsen_histograms(histograms: NDArray[np.int32]) -> NDArray[np.int64]:
    """Sum fine histograms into 256 bins each."""
    return histograms.reshape(*histograms.shape[:-1], LEVELS, STEPS_PER_LEVEL).sum(axis=-1)
