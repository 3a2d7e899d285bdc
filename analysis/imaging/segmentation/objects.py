"""Find the objects in a picture: estimate their width, and run the network at the scale that suits it."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.imaging.previews import halve_picture
from analysis.imaging.segmentation.unet import WORKING_WIDTH_PX, Maps, predict_maps
from analysis.imaging.segmentation.watershed import label_objects

PREVIEW_AREAS_PX2 = (2.5e3, 2.5e4, 1.5e5)  # the sizes at which the network first estimates the kernels' width
LAST_PREVIEW_AREAS_PX2 = (1.2e6, 6e6)  # tried in turn while nothing is found
MAX_WORKING_AREA_PX2 = 16e6
SMALL_AREA_PX2 = 2.5e5  # such a picture is quick enough to run mirrored too, which steadies its outlines
MAX_ENLARGEMENT = 3.0
WIDTH_TOLERANCE = 1.25  # kernels this much wider or narrower than the working width need another pass
MAX_PASSES = 3
MIN_CONFIDENCE = 0.9
MIN_DISTINCT_DEPTH = 0.75
MAX_SLENDERNESS = 5  # area over squared width


@dataclass(frozen=True)
class Segmentation:
    """The objects of a resized picture. Arrays of objects are indexed by label - 1."""

    picture: NDArray[np.uint8]  # (h, w, 3) BGR, as the network saw it
    maps: Maps
    labels: NDArray[np.int32]  # (h, w): 0 for background

    @cached_property
    def areas_px2(self) -> NDArray[np.intp]:
        return np.bincount(self._owners)

    @cached_property
    def widths_px(self) -> NDArray[np.float64]:
        return self.mean(self.maps.width_px)

    @cached_property
    def confidences(self) -> NDArray[np.float64]:
        """Near 1 where the network is sure that there is an object: its cover, away from the edge."""
        return self.mean(self.maps.cover * self.maps.depth) / self.mean(self.maps.depth)

    @cached_property
    def peak_depths(self) -> NDArray[np.float32]:
        """Near 1 where the network is sure where the object ends and its neighbours begin."""
        peaks = np.zeros(len(self.areas_px2), np.float32)
        np.maximum.at(peaks, self._owners, self.maps.depth.ravel()[self._pixels])
        return peaks

    @cached_property
    def contact_shares(self) -> NDArray[np.float64]:
        """The share of each object's outline that touches another object."""
        padded, width = np.pad(self.labels, 1).ravel(), self.labels.shape[1]
        pixels = self._pixels + 2 * (self._pixels // width) + width + 3  # their places in `padded`
        neighbours = padded[pixels + np.array([[-1], [1], [-width - 2], [width + 2]])]
        is_edge = neighbours != self._owners + 1
        edges, contacts = is_edge.sum(axis=0), (is_edge & (neighbours > 0)).sum(axis=0)
        return np.bincount(self._owners, contacts) / np.bincount(self._owners, edges)

    @cached_property
    def weights(self) -> NDArray[np.float64]:
        """How much each counts towards what is typical: its length, so neither dust nor a stone decides."""
        return (self.confidences > MIN_CONFIDENCE) * self.areas_px2 / self.widths_px

    @cached_property
    def working_widths_px(self) -> NDArray[np.float64]:
        """The widths that set the scale. A very slender object counts as wider, so that it is seen whole."""
        is_distinct = self.peak_depths > MIN_DISTINCT_DEPTH
        return np.maximum(self.widths_px, is_distinct * self.areas_px2 / self.widths_px / MAX_SLENDERNESS)

    @cached_property
    def typical_width_px(self) -> float | None:
        """None if the network is sure of no object. It errs low, since too fine a scale does less harm."""
        return _weighted_quantile(self.working_widths_px, self.weights, 0.35)

    @cached_property
    def typical_area_px2(self) -> float:
        return _weighted_quantile(self.areas_px2, self.weights, 0.5) or float(self.areas_px2.max())

    def mean(self, values: NDArray[np.number]) -> NDArray[np.float64]:
        """The mean of a (h, w) map over each object."""
        return np.bincount(self._owners, values.ravel()[self._pixels]) / self.areas_px2

    @cached_property
    def _pixels(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.labels)

    @cached_property
    def _owners(self) -> NDArray[np.int32]:
        return self.labels.ravel()[self._pixels] - 1


class Pyramid:
    """Resizes a picture quickly, from the nearest of its repeated halves."""

    def __init__(self, pixels: NDArray[np.uint8]) -> None:
        self.levels = [pixels]
        self.area_px2 = pixels.shape[0] * pixels.shape[1]

    def resized(self, scale: float) -> NDArray[np.uint8]:
        level = max(0, int(np.log2(1.2 / scale)))
        while len(self.levels) <= level:
            self.levels.append(halve_picture(self.levels[-1]))
        height, width = self.levels[0].shape[:2]
        size = max(1, round(width * scale)), max(1, round(height * scale))
        # Halving drops an odd last row or column, so the pixels are placed by the full size.
        zoom = np.divide((width, height), size) / 2**level
        to_level = np.c_[np.diag(zoom), (zoom - 1) / 2]
        flags = (cv2.INTER_CUBIC if scale > 1 else cv2.INTER_LINEAR) | cv2.WARP_INVERSE_MAP
        resized = cv2.warpAffine(
            self.levels[level], to_level, size, flags=flags, borderMode=cv2.BORDER_REPLICATE
        )
        return np.asarray(resized, np.uint8)


def segment(pixels: NDArray[np.uint8], width_px: float | None = None) -> Segmentation | None:
    """The objects of a BGR picture, found at the scale that suits its kernels. None if it shows none.

    `width_px` is a first guess at the kernels' width, where the caller has one.
    """
    pyramid = Pyramid(pixels)
    width_px = width_px or _estimate_width_px(pyramid)
    if width_px is None:
        return None
    max_scale = min(MAX_ENLARGEMENT, (MAX_WORKING_AREA_PX2 / pyramid.area_px2) ** 0.5)
    scale = min(WORKING_WIDTH_PX / width_px, max_scale)
    for _ in range(MAX_PASSES):
        size = pyramid.area_px2 * scale**2 / SMALL_AREA_PX2
        found = _segment(pyramid.resized(scale), flips=4 if size < 1 else 2 if size < 2 else 1)
        if found.typical_width_px is None:
            return found if found.labels.any() else None
        better = min(scale * WORKING_WIDTH_PX / found.typical_width_px, max_scale)
        if 1 / WIDTH_TOLERANCE < better / scale < WIDTH_TOLERANCE:
            break
        scale = better
    return found


def _estimate_width_px(pyramid: Pyramid) -> float | None:
    """The working width of the objects that the network sees most of in small previews of the picture."""
    widths_px, weights = np.empty(0), np.empty(0)
    for area_px2 in (*PREVIEW_AREAS_PX2, *LAST_PREVIEW_AREAS_PX2):
        if area_px2 in LAST_PREVIEW_AREAS_PX2 and weights.any():
            break
        scale = min(1.0, (area_px2 / pyramid.area_px2) ** 0.5)
        found = _segment(pyramid.resized(scale), flips=1)
        reliability = np.exp(-(np.log2(found.widths_px / WORKING_WIDTH_PX) ** 2) / 4)
        widths_px = np.r_[widths_px, found.working_widths_px / scale]
        weights = np.r_[weights, found.weights * reliability / scale]
        if scale == 1:
            break
    return _weighted_quantile(widths_px, weights, 0.5)


def _segment(picture: NDArray[np.uint8], flips: int) -> Segmentation:
    maps = predict_maps(picture, flips)
    return Segmentation(picture, maps, label_objects(maps))


def _weighted_quantile(
    values: NDArray[np.number], weights: NDArray[np.floating], quantile: float
) -> float | None:
    if not weights.any():
        return None
    return float(np.quantile(values, quantile, weights=weights, method="inverted_cdf"))
