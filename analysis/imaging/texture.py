"""Texture of the masked pixels of an 8-bit grey picture. No pixel outside the mask is ever counted."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

Measures = tuple[float, float, float, float, float]


@njit(cache=True, nogil=True)
def cooccurrence(
    grey: NDArray[np.uint8], mask: NDArray[np.bool_], levels: int, offsets: tuple[tuple[int, int], ...]
) -> NDArray[np.int32]:
    """(levels, levels) counts of pixel pairs, summed over (down, right) offsets with down ≥ 0."""
    height, width = grey.shape
    counts = np.zeros((levels, levels), np.int32)
    scale = np.uint32(levels)
    for down, right in offsets:
        start, stop = max(0, -right), width - max(0, right)
        for y in range(height - down):
            here, there = grey[y, start:stop], grey[y + down, start + right :]
            here_inside, there_inside = mask[y, start:stop], mask[y + down, start + right :]
            for x in range(len(here)):
                if here_inside[x] & there_inside[x]:
                    counts[here[x] * scale >> np.uint32(8), there[x] * scale >> np.uint32(8)] += 1
    return counts


@njit(cache=True, nogil=True)
def cooccurrence_measures(counts: NDArray[np.int32]) -> Measures:
    """Contrast, correlation, energy, homogeneity and entropy (nats) of the matrix made symmetric.

    They follow scikit-image's `graycoprops`. With no pairs at all, they are those of a flat picture.
    """
    total = first = second = contrast = squares = homogeneity = surprise = 0.0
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
                surprise += pairs * math.log(pairs)
    if total == 0:
        return 0.0, 1.0, 1.0, 1.0, 0.0
    variance = second / total - (first / total) * (first / total)
    correlation = 1 - contrast / total / (2 * variance) if contrast else 1.0
    entropy = math.log(total) - surprise / total
    return contrast / total, correlation, math.sqrt(squares) / total, homogeneity / total, entropy


@njit(cache=True, nogil=True, fastmath={"reassoc", "nsz", "nnan"})
def gradient_measures(grey: NDArray[np.uint8], mask: NDArray[np.bool_]) -> Measures:
    """Mean, variance, skewness, excess kurtosis and zero share of the central-difference magnitude."""
    count = zeros = sum1 = sum2 = sum3 = sum4 = 0.0
    for y in range(grey.shape[0] - 2):
        above, row, below = grey[y], grey[y + 1], grey[y + 2]
        top, middle, bottom = mask[y], mask[y + 1], mask[y + 2]
        for x in range(grey.shape[1] - 2):
            # A weight instead of a branch lets the loop run on vectors.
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
def run_length_measures(grey: NDArray[np.uint8], mask: NDArray[np.bool_], levels: int) -> Measures:
    """Galloway's SRE, LRE, GLN, RLN and fraction in runs, of the mean of four directions' matrices."""
    height, width = grey.shape
    longest = max(height, width)
    # Two rows at a time, with a margin: each pixel's level (0 outside) and its runs' lengths so far.
    above, row = np.zeros(width + 2, np.int32), np.zeros(width + 2, np.int32)
    runs_above, runs_here = np.zeros((width + 2, 4), np.uint32), np.zeros((width + 2, 4), np.uint32)
    by_level, reached = np.zeros(levels + 1, np.int64), np.zeros((longest + 2, 4), np.int64)
    for y in range(height):
        for x in range(width):
            row[x + 1] = ((grey[y, x] * levels >> 8) + 1) * mask[y, x]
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
                by_level[np.uint32(level)] += started
        above, row, runs_above, runs_here = row, above, runs_here, runs_above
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
