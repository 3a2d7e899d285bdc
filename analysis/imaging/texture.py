"""Texture of the masked pixels of an 8-bit grey picture. No pixel outside the mask is ever counted."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

Measures = tuple[float, float, float, float, float]


@njit(cache=True, nogil=True)
def quantise(grey: NDArray[np.uint8], mask: NDArray[np.bool_], levels: int) -> NDArray[np.uint8]:
    """Levels from 1, and 0 outside the mask, with a margin of 0 above and on both sides: (h + 1, w + 2)."""
    quantised = np.zeros((grey.shape[0] + 1, grey.shape[1] + 2), np.uint8)
    for y in range(grey.shape[0]):
        row, greys, inside = quantised[y + 1, 1:], grey[y], mask[y]
        for x in range(len(greys)):
            row[x] = ((np.uint16(greys[x]) * np.uint16(levels) >> np.uint16(8)) + np.uint8(1)) * inside[x]
    return quantised


@njit(cache=True, nogil=True)
def cooccurrence(quantised: NDArray[np.uint8], levels: int) -> NDArray[np.int32]:
    """(levels, levels) counts of neighbouring pixels, in four directions together."""
    # Separate counters per direction are faster: with one, each addition would wait for the one before.
    counts = np.zeros((levels + 1, levels + 1, 4), np.int32)
    for y in range(len(quantised) - 1):
        above, row = quantised[y], quantised[y + 1]
        for x in range(len(row) - 2):
            level = row[x + 1]
            if level:
                counts[level, row[x], 0] += 1
                counts[level, above[x], 1] += 1
                counts[level, above[x + 1], 2] += 1
                counts[level, above[x + 2], 3] += 1
    return counts[1:, 1:, 0] + counts[1:, 1:, 1] + counts[1:, 1:, 2] + counts[1:, 1:, 3]


@njit(cache=True, nogil=True)
def cooccurrence_measures(counts: NDArray[np.int32]) -> Measures:
    """Contrast, correlation, energy, homogeneity and entropy (nats) of the matrix made symmetric.

    They follow scikit-image's `graycoprops`. With no pairs at all, they are those of a flat picture.
    """
    total = first = second = contrast = squares = homogeneity = sum_n_log_n = 0.0
    for i in range(len(counts)):
        for j in range(len(counts)):
            pairs = float(counts[i, j] + counts[j, i])
            if pairs:
                gap = (i - j) * (i - j)
                total += pairs
                first += pairs * i
                second += pairs * i * i
                contrast += pairs * gap
                squares += pairs * pairs
                homogeneity += pairs / (1 + gap)
                sum_n_log_n += pairs * math.log(pairs)
    if total == 0:
        return 0.0, 1.0, 1.0, 1.0, 0.0
    variance = second / total - (first / total) * (first / total)
    correlation = 1 - contrast / total / (2 * variance) if contrast else 1.0
    entropy = math.log(total) - sum_n_log_n / total
    return contrast / total, correlation, math.sqrt(squares) / total, homogeneity / total, entropy


@njit(cache=True, nogil=True, fastmath={"reassoc", "nsz", "nnan"})
def gradient_measures(grey: NDArray[np.uint8], mask: NDArray[np.bool_]) -> Measures:
    """Mean, variance, skewness, excess kurtosis and zero share of the central-difference magnitude."""
    count = zeros = sum1 = sum2 = sum3 = sum4 = 0.0
    for y in range(grey.shape[0] - 2):
        above, row, below = grey[y], grey[y + 1], grey[y + 2]
        top, middle, bottom = mask[y], mask[y + 1], mask[y + 2]
        for x in range(grey.shape[1] - 2):
            # A weight instead of a branch lets the compiler vectorise the loop.
            weight = np.float32(top[x + 1] & middle[x] & middle[x + 1] & middle[x + 2] & bottom[x + 1])
            across = np.float32(row[x + 2]) - np.float32(row[x])
            down = np.float32(below[x + 1]) - np.float32(above[x + 1])
            square = weight * (across * across + down * down) * np.float32(0.25)
            magnitude = np.float64(np.sqrt(square))
            count += float(weight)
            zeros += float(weight * np.float32(square == 0))
            sum1 += magnitude
            sum2 += float(square)
            sum3 += magnitude * square
            sum4 += np.float64(square) * square
    if count == 0:
        return 0.0, 0.0, 0.0, 0.0, 1.0
    mean, raw2, raw3, raw4 = sum1 / count, sum2 / count, sum3 / count, sum4 / count
    variance = raw2 - mean * mean
    if variance <= 1e-4 * raw2:  # an even slope: what is left is rounding
        return mean, 0.0, 0.0, 0.0, zeros / count
    third = raw3 - mean * (3 * raw2 - 2 * mean * mean)
    fourth = raw4 - mean * (4 * raw3 - mean * (6 * raw2 - 3 * mean * mean))
    skewness, kurtosis = third / (variance * math.sqrt(variance)), fourth / (variance * variance) - 3
    return mean, variance, skewness, kurtosis, zeros / count


@njit(cache=True, nogil=True)
def run_length_measures(quantised: NDArray[np.uint8], levels: int) -> Measures:
    """Galloway's SRE, LRE, GLN, RLN and fraction in runs, of the mean of four directions' matrices."""
    height, width = quantised.shape[0] - 1, quantised.shape[1] - 2
    longest = max(height, width)
    # Two rows at a time: the length so far of each pixel's four runs.
    runs_above, runs_here = np.zeros((width + 2, 4), np.uint32), np.zeros((width + 2, 4), np.uint32)
    by_level, reached = np.zeros(levels + 1, np.int64), np.zeros((longest + 2, 4), np.int64)
    for y in range(height):
        above, row = quantised[y], quantised[y + 1]
        for x in range(width):
            level = row[x + 1]
            if level:
                # Noise makes a run's end unpredictable, so this multiplies instead of branching on it.
                lengths = (
                    np.uint32(runs_here[x, 0] * (level == row[x]) + 1),
                    np.uint32(runs_above[x, 1] * (level == above[x]) + 1),
                    np.uint32(runs_above[x + 1, 2] * (level == above[x + 1]) + 1),
                    np.uint32(runs_above[x + 2, 3] * (level == above[x + 2]) + 1),
                )
                started = 0
                for direction in range(4):
                    runs_here[x + 1, direction] = lengths[direction]
                    reached[lengths[direction], direction] += 1
                    started += int(lengths[direction] == 1)
                by_level[level] += started
        runs_above, runs_here = runs_here, runs_above
    runs = short = long = same_level = same_length = pixels = 0.0
    for length in range(1, longest + 1):
        count = 0.0
        for direction in range(4):
            count += (reached[length, direction] - reached[length + 1, direction]) / 4
        runs += count
        short += count / (length * length)
        long += count * length * length
        same_length += count * count
        pixels += count * length
    for of_level in by_level:
        same_level += of_level * of_level / 16
    return short / runs, long / runs, same_level / runs, same_length / runs, runs / pixels
