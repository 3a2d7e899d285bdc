"""The 55 colour, intensity and texture features of every tile."""

from collections.abc import Callable, Sequence
from itertools import pairwise, product

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.extraction import Region
from analysis.flour.pyramid import pyramid_tiles
from analysis.imaging.colour import CHANNELS, LEVELS, coarsen_histograms, fine_histograms
from analysis.imaging.texture import FourierMeasures, cooccurrence_measures, fourier_measures, lbp_histogram
from analysis.parallel import map_in_threads

Counts = NDArray[np.int32]

HSV, LAB, INTENSITY = slice(0, 3), slice(3, 6), 6


def describe_tiles(pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
    """The (21, 55) features of a BGR picture of flour: rows as `pyramid_tiles`, columns as `COLUMNS`."""
    grey = np.asarray(cv2.transform(pixels, np.full((1, 3), 1 / 3)), np.uint8)
    boxes = pyramid_tiles(Region(0, 0, grey.shape[1], grey.shape[0]))
    colours = _count_per_tile(boxes, fine_histograms, pixels, reach=(0, 0))
    patterns = _count_per_tile(boxes, lbp_histogram, grey, reach=(2, 2))
    pairs = _count_per_tile(boxes, _pairs_along_rows, grey, reach=(1, 0))
    inertia, correlation, energy, homogeneity, entropy = np.transpose([*map(cooccurrence_measures, pairs)])
    columns = (
        _colour(colours),
        patterns / patterns.sum(axis=1, keepdims=True),
        *(entropy, inertia, energy, correlation, homogeneity),
        _fourier([box.crop(grey) for box in boxes]),
    )
    return np.column_stack(columns).astype(np.float32)


def _count_per_tile(
    boxes: Sequence[Region],
    count: Callable[[NDArray[np.uint8]], Counts],
    picture: NDArray[np.uint8],
    reach: tuple[int, int],
) -> Counts:
    """Apply `count` to each box, and stack the results.

    Counts add up, so the picture is cut into cells and each is read once, however many boxes overlap it.
    `reach` is how many more pixels, to the right and downwards, `count` needs beyond the one it counts.
    """
    spans = [(box.x, box.x + box.width - reach[0], box.y, box.y + box.height - reach[1]) for box in boxes]
    across, down = (pairwise(np.unique(edges).tolist()) for edges in np.hsplit(np.array(spans), 2))
    cells = [(*columns, *rows) for rows, columns in product(down, across)]

    def count_cell(cell: tuple[int, ...]) -> Counts:
        left, right, top, bottom = cell
        return count(picture[top : bottom + reach[1], left : right + reach[0]])

    counts = map_in_threads(count_cell, cells)
    totals = np.zeros((len(boxes), *counts[0].shape), np.int32)
    for total, (left, right, top, bottom) in zip(totals, spans, strict=True):
        for (x, _, y, _), counted in zip(cells, counts, strict=True):
            if left <= x < right and top <= y < bottom:
                total += counted
    return totals


def _fourier(tiles: Sequence[NDArray[np.uint8]]) -> list[FourierMeasures]:
    """The first tile is the whole region. It is measured alone, because it takes the most memory."""
    return [fourier_measures(tiles[0]), *map_in_threads(fourier_measures, tiles[1:])]


def _pairs_along_rows(grey: NDArray[np.uint8]) -> Counts:
    """(256, 256) counts of each pixel's level and the next one's."""
    pairs = cv2.calcHist([grey[:, :-1], grey[:, 1:]], [0, 1], None, [LEVELS] * 2, [0, LEVELS] * 2)
    return pairs.astype(np.int32)


def _colour(histograms: NDArray[np.int32]) -> NDArray[np.float64]:
    """The (tiles, 36) colour features, from histograms of shape (tiles, channels, steps)."""
    moments = np.array(
        [
            [one.mean_and_deviation(counts) for one, counts in zip(CHANNELS, tile, strict=True)]
            for tile in histograms
        ]
    )
    counts = coarsen_histograms(histograms)
    heights = counts / counts.sum(axis=-1, keepdims=True)
    shapes = _height_moments(heights)
    entropy_bits = -np.vecdot(heights[:, INTENSITY], np.log2(heights[:, INTENSITY] + 1e-300))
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
