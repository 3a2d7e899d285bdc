"""Split seeds that touch, with the splitter that the kernel pipeline uses."""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import find_objects
from skimage.segmentation import watershed

from analysis.imaging.segmentation.splitting import split_objects

MIN_PART_AREA = 0.5  # of the typical seed; an awn or a stalk stays with its seed


def split_touching_seeds(labels: NDArray[np.int32], contrast: NDArray[np.uint8]) -> None:
    """Give each seed of an object that holds several a new label of its own. Changes `labels` in place."""
    pieces, typical = split_objects((labels > 0).view(np.uint8), contrast)
    if typical is None:
        return
    markers = np.zeros_like(labels)
    windows = find_objects(labels)
    parts: dict[int, list[int]] = {}
    for number, piece in enumerate(pieces, len(windows) + 1):
        if piece.area >= MIN_PART_AREA * typical.area:
            x, y = piece.contour[0]
            parts.setdefault(labels[y, x], []).append(number)
            markers[piece.window][piece.mask > 0] = number
    for label, numbers in parts.items():
        if label and len(numbers) > 1:
            window = windows[label - 1]
            inside = labels[window] == label
            own = np.where(np.isin(markers[window], numbers), markers[window], 0)
            labels[window][inside] = watershed(~contrast[window], own, connectivity=2, mask=inside)[inside]
