"""Split seeds that touch, with the network that finds kernels in pictures."""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import distance_transform_edt, find_objects

from analysis.imaging.segmentation.objects import segment

MIN_PART_AREA = 0.5  # of the typical seed; an awn or a stalk stays with its seed


def split_touching_seeds(labels: NDArray[np.int32], contrast: NDArray[np.uint8]) -> None:
    """Give each seed of an object that holds several a new label of its own. Changes `labels` in place.

    The outer edges stay as the cube's own contrast drew them.
    """
    grey = cv2.convertScaleAbs(
        contrast * (labels > 0), alpha=200 / max(np.quantile(contrast[labels > 0], 0.9), 1)
    )
    found = segment(np.asarray(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR), np.uint8))
    if found is None:
        return
    is_seed = np.r_[False, found.areas_px2 >= MIN_PART_AREA * found.typical_area_px2]
    seeds = cv2.resize(
        found.labels * is_seed[found.labels], labels.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT
    )
    windows = find_objects(labels)
    count = len(windows)
    for label, window in enumerate(windows, 1):
        if window is None:
            continue
        inside = labels[window] == label
        own = np.where(inside, seeds[window], 0)
        numbers = np.unique(own[own > 0])
        if len(numbers) > 1:
            nearest = distance_transform_edt(own == 0, return_distances=False, return_indices=True)
            labels[window][inside] = count + 1 + np.searchsorted(numbers, own[tuple(nearest)][inside])
            count += len(numbers)
