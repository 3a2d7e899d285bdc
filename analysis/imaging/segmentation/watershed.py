"""Turn the network's maps into numbered objects, by a watershed on their depth."""

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.imaging.segmentation.unet import WORKING_WIDTH_PX, Maps
from analysis.jit import cached_njit

MIN_PEAK_DEPTH = 0.45  # a lower peak is a bulge of its neighbour
MAX_SADDLE = 0.62  # two peaks are one object if the depth between them stays above this share of the lower
MIN_CUT_PX = 0.45 * WORKING_WIDTH_PX  # a shorter seam cannot be a cut through one object
MAX_NOTCH_PX = 2


def label_objects(maps: Maps) -> NDArray[np.int32]:
    """Number the objects from 1, with 0 for the background."""
    levels = np.where(maps.cover > 0.5, maps.depth * 254 + 1, 0).astype(np.uint8)
    pixels = np.flatnonzero(levels)
    deepest_first = pixels[np.argsort(~levels.ravel()[pixels], kind="stable")]
    return _join_convex_pairs(_watershed(levels, deepest_first, 255 * MIN_PEAK_DEPTH, MAX_SADDLE))


def _join_convex_pairs(labels: NDArray[np.int32]) -> NDArray[np.int32]:
    """Join neighbours that have no notch between them.

    The network sees about 100 px at a time, so it can cut a longer object such as a straw.
    """
    seams = []
    for before, after in ((labels[1:], labels[:-1]), (labels[:, 1:], labels[:, :-1])):
        is_seam = (before != after) & (before > 0) & (after > 0)
        seams.append(np.sort((before[is_seam], after[is_seam]), axis=0))
    pairs, lengths_px = np.unique(np.hstack(seams), axis=1, return_counts=True)
    boxes = bounding_boxes(labels, int(labels.max()))
    joined = np.arange(len(boxes) + 1)
    for one, other in pairs.T[lengths_px >= MIN_CUT_PX].tolist():
        both = boxes[[one - 1, other - 1]]
        window = labels[both[:, 0].min() : both[:, 1].max() + 1, both[:, 2].min() : both[:, 3].max() + 1]
        if _deepest_notch_px((window == one) | (window == other)) <= MAX_NOTCH_PX:
            joined[joined == joined[other]] = joined[one]
    numbers = np.unique_inverse(joined).inverse_indices.astype(np.int32)
    return labels if numbers.max() == len(boxes) else numbers[labels]


def _deepest_notch_px(mask: NDArray[np.bool_]) -> float:
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    contour = max(contours, key=len)
    hull = cv2.convexHull(contour)
    return max(
        cv2.pointPolygonTest(hull, point, measureDist=True) for point in contour.reshape(-1, 2).tolist()
    )


@cached_njit(nogil=True)
def bounding_boxes(labels: NDArray[np.int32], count: int) -> NDArray[np.int64]:
    """(count, 4): each object's first and last row, then its first and last column."""
    boxes = np.zeros((count, 4), np.int64)
    boxes[:, 0], boxes[:, 2] = labels.shape
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            if labels[y, x]:
                box = boxes[labels[y, x] - 1]
                box[0], box[1], box[2], box[3] = min(box[0], y), y, min(box[2], x), max(box[3], x)
    return boxes


@cached_njit(nogil=True)
def _watershed(
    levels: NDArray[np.uint8], order: NDArray[np.intp], min_peak: float, max_saddle: float
) -> NDArray[np.int32]:
    """Number the peaks of `levels` from 1, and give each pixel in `order` to the peak that it lies under."""
    height, width = levels.shape
    basins = np.zeros((height, width), np.int32)
    parents, peaks = np.zeros(len(order) + 1, np.int32), np.zeros(len(order) + 1, np.uint8)
    count = 0
    for pixel in order:
        y, x = divmod(pixel, width)
        own, steepest = 0, 0
        for row, column in ((y - 1, x), (y, x - 1), (y, x + 1), (y + 1, x)):
            if not (0 <= row < height and 0 <= column < width and basins[row, column]):
                continue
            other = basins[row, column]
            while parents[other] != other:
                other = parents[other]
            if own and other != own:
                higher, lower = min(own, other), max(own, other)
                if peaks[lower] < min_peak or levels[y, x] > max_saddle * peaks[lower]:
                    parents[lower] = own = other = higher
            if levels[row, column] > steepest:
                own, steepest = other, levels[row, column]
        if not own:
            own = count = count + 1
            parents[own], peaks[own] = own, levels[y, x]
        basins[y, x] = own
    labels, objects = np.zeros(count + 1, np.int32), 0
    for basin in range(1, count + 1):  # a parent comes before its children
        objects += parents[basin] == basin
        labels[basin] = objects if parents[basin] == basin else labels[parents[basin]]
    return labels[basins.ravel()].reshape(height, width)
