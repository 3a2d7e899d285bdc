"""The 55 colour, intensity and texture features of every tile."""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from analysis.extraction import Region
from analysis.flour.pyramid import TILES_PER_SIDE, tiles
from analysis.imaging.colour import LEVELS
from analysis.imaging.colour_spaces import CHANNELS, by_level, fine_histograms
from analysis.imaging.patterns import pattern_shares
from analysis.imaging.spectrum import spectrum_measures
from analysis.imaging.texture import cooccurrence, cooccurrence_measures

HSV, LAB, INTENSITY = slice(0, 3), slice(3, 6), 6
NEXT_ALONG_ROW = ((0, 1),)


def describe(pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
    """(21, 55) for a BGR picture that is all flour: rows as `tiles`, columns as `COLUMNS`."""
    grey = np.asarray(cv2.transform(pixels, np.full((1, 3), 1 / 3)), np.uint8)
    boxes = tiles(Region(0, 0, grey.shape[1], grey.shape[0]))
    # Histograms add up, so only the smallest tiles are counted.
    side = TILES_PER_SIDE[-1]
    finest = np.array([fine_histograms(box.crop(pixels).copy()) for box in boxes[-(side**2) :]])
    histograms = np.concatenate(
        [
            finest.reshape(parts, side // parts, parts, side // parts, -1).sum(axis=(1, 3), dtype=np.int32)
            for parts in TILES_PER_SIDE
        ],
        axis=None,
    ).reshape(len(boxes), len(CHANNELS), -1)
    textures = [_texture(np.ascontiguousarray(box.crop(grey))) for box in boxes]
    return np.column_stack([_colour(histograms), textures]).astype(np.float32)


def _colour(histograms: NDArray[np.int32]) -> NDArray[np.float64]:
    """(tiles, 36) from (tiles, channels, steps)."""
    moments = np.array(
        [
            [one.mean_and_deviation(counts) for one, counts in zip(CHANNELS, tile, strict=True)]
            for tile in histograms
        ]
    )
    counts = by_level(histograms)
    heights = counts / counts.sum(axis=-1, keepdims=True)
    shapes = _height_moments(heights)
    entropy_bits = entr(heights[:, INTENSITY]).sum(axis=-1) / np.log(2)
    parts = (moments[:, HSV], shapes[:, HSV], moments[:, LAB], shapes[:, LAB])
    parts_of_intensity = (moments[:, INTENSITY], entropy_bits, shapes[:, INTENSITY])
    return np.hstack([part.reshape(len(histograms), -1) for part in (*parts, *parts_of_intensity)])


def _height_moments(heights: NDArray[np.float64]) -> NDArray[np.float64]:
    """Standard deviation, excess kurtosis and skewness of the bins' heights, along a new last axis."""
    deviation = heights.std(axis=-1)
    scores = (heights - 1 / LEVELS) / np.maximum(deviation, 1e-12)[..., None]
    squares = scores * scores
    return np.stack(
        [deviation, (squares * squares).mean(axis=-1) - 3, (squares * scores).mean(axis=-1)], axis=-1
    )


def _texture(grey: NDArray[np.uint8]) -> list[float]:
    pairs = cooccurrence(grey, np.ones(grey.shape, bool), LEVELS, NEXT_ALONG_ROW)
    inertia, correlation, energy, homogeneity, entropy = cooccurrence_measures(pairs)
    return [
        *pattern_shares(grey),
        entropy,
        inertia,
        energy,
        correlation,
        homogeneity,
        *spectrum_measures(grey),
    ]
