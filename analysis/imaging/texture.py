"""Texture of an 8-bit grey picture: co-occurrence, gradient, run lengths, binary patterns and Fourier.

A function that takes a mask never counts a pixel outside it.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.jit import cached_njit
from analysis.parallel import map_in_threads

TextureMeasures = tuple[float, float, float, float, float]

LBP_PATTERNS = 10

# A diagonal neighbour lies between four pixels. Its bilinear weights, 1 - 1/√2 for each of the two side
# pixels against 1/√2 for the corner, are kept whole so that a flat patch ties exactly.
LBP_SIDE_WEIGHT, LBP_CORNER_WEIGHT = 29289, 70711

# Working in blocks, only one array is as large as the picture; the rest stay in the processor's cache.
FFT_BLOCK_PIXELS = 1 << 17


@cached_njit(nogil=True)
def quantise(grey: NDArray[np.uint8], mask: NDArray[np.bool_], levels: int) -> NDArray[np.uint8]:
    """Levels from 1, and 0 outside the mask, with a margin of 0 above and on both sides: (h + 1, w + 2)."""
    quantised = np.zeros((grey.shape[0] + 1, grey.shape[1] + 2), np.uint8)
    for y in range(grey.shape[0]):
        row, greys, inside = quantised[y + 1, 1:], grey[y], mask[y]
        for x in range(len(greys)):
            row[x] = ((np.uint16(greys[x]) * np.uint16(levels) >> np.uint16(8)) + np.uint8(1)) * inside[x]
    return quantised


@cached_njit(nogil=True)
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


@cached_njit(nogil=True)
def cooccurrence_measures(counts: NDArray[np.int32]) -> TextureMeasures:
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


@cached_njit(nogil=True, fastmath={"reassoc", "nsz", "nnan"})
def gradient_measures(grey: NDArray[np.uint8], mask: NDArray[np.bool_]) -> TextureMeasures:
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


@cached_njit(nogil=True)
def run_length_measures(quantised: NDArray[np.uint8], levels: int) -> TextureMeasures:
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


def _pattern_of(code: int) -> int:
    turned = code >> 1 | (code & 1) << 7
    return code.bit_count() if (code ^ turned).bit_count() <= 2 else LBP_PATTERNS - 1


_PATTERN_OF_CODE = np.array([_pattern_of(code) for code in range(256)])


def lbp_histogram(grey: NDArray[np.uint8]) -> NDArray[np.int32]:
    """Count the ten local binary patterns, among the pixels that have all their neighbours.

    The patterns are rotation-invariant and uniform, of 8 neighbours at radius 1 (Ojala et al., 2002).
    """
    codes = np.empty((grey.shape[0] - 2, grey.shape[1] - 2), np.uint8)
    _write_lbp_codes(np.ascontiguousarray(grey), codes)
    counts = cv2.calcHist([codes], [0], None, [256], [0, 256]).ravel()
    return np.bincount(_PATTERN_OF_CODE, counts).astype(np.int32)


@cached_njit(nogil=True)
def _write_lbp_codes(grey: NDArray[np.uint8], codes: NDArray[np.uint8]) -> None:
    for row in range(codes.shape[0]):
        above, level, below = grey[row], grey[row + 1], grey[row + 2]
        for x in range(codes.shape[1]):
            centre = np.int32(level[x + 1])
            east, north = level[x + 2] - centre, above[x + 1] - centre
            west, south = level[x] - centre, below[x + 1] - centre
            codes[row, x] = (
                (east >= 0)
                | (LBP_SIDE_WEIGHT * (east + north) + LBP_CORNER_WEIGHT * (above[x + 2] - centre) >= 0) << 1
                | (north >= 0) << 2
                | (LBP_SIDE_WEIGHT * (north + west) + LBP_CORNER_WEIGHT * (above[x] - centre) >= 0) << 3
                | (west >= 0) << 4
                | (LBP_SIDE_WEIGHT * (west + south) + LBP_CORNER_WEIGHT * (below[x] - centre) >= 0) << 5
                | (south >= 0) << 6
                | (LBP_SIDE_WEIGHT * (south + east) + LBP_CORNER_WEIGHT * (below[x + 2] - centre) >= 0) << 7
            )


class FourierMeasures(NamedTuple):
    """Texture from the magnitudes of a picture's Fourier transform.

    p is the magnitudes without the zero frequency, scaled to sum to 1, and f is in cycles per pixel.
    """

    energy: float  # Σ p²
    entropy: float  # −Σ p log₂ p
    inertia: float  # Σ p f²
    homogeneity: float  # Σ p / (1 + f²)


def fourier_measures(grey: NDArray[np.uint8]) -> FourierMeasures:
    """Measure the Fourier spectrum of a grey picture. All four measures are 0 for a flat one."""
    height, width = grey.shape
    across, down = np.fft.rfftfreq(width).astype(np.float32), np.fft.fftfreq(height).astype(np.float32)
    level = grey[::4, ::4].mean().round()  # subtracted, so that float32 is precise enough for the texture
    half = np.empty((len(across), height), np.complex64)
    # A real FFT omits the negative frequencies, so each counts twice, except zero and Nyquist.
    copies = np.where(np.arange(len(across)) * 2 % width == 0, 1.0, 2.0)

    # The scale cancels out. With the default one, NumPy would compute in float64, seven times slower.
    def transform_rows(rows: slice) -> None:
        half[:, rows] = np.fft.rfft(np.subtract(grey[rows], level, dtype=np.float32), norm="ortho").T

    def sum_columns(block: slice) -> NDArray[np.float64]:
        magnitude = np.abs(np.fft.fft(half[block], norm="ortho"))
        if block.start == 0:
            magnitude[0, 0] = 0
        squared_frequency = across[block, None] ** 2 + down**2
        factors = (magnitude, np.log2(magnitude + 1e-20), squared_frequency, 1 / (1 + squared_frequency))
        return [magnitude.sum(axis=1), *(np.vecdot(magnitude, factor) for factor in factors)] @ copies[block]

    map_in_threads(transform_rows, _fft_blocks(height, width))
    sums = map_in_threads(sum_columns, _fft_blocks(*half.shape))
    total, squares, logs, inertia, homogeneity = np.sum(sums, axis=0)
    if total == 0:
        return FourierMeasures(0, 0, 0, 0)
    return FourierMeasures(
        squares / total**2, np.log2(total) - logs / total, inertia / total, homogeneity / total
    )


def _fft_blocks(lines: int, length: int) -> list[slice]:
    # A multiple of 16, since the FFT vectorises over several lines.
    block_lines = 16 * (1 + FFT_BLOCK_PIXELS // (16 * length))
    return [slice(start, start + block_lines) for start in range(0, lines, block_lines)]
