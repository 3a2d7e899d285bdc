"""Part a mask wherever it narrows or shows a seam. This cuts too often; `splitting` mends that."""

import cv2
import numba
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import find_objects

from analysis.imaging.notches import find_contacts
from analysis.imaging.pieces import Piece

NECK = 0.88  # a passage this much narrower than the parts on both sides is a neck
SEAM = 0.62  # a thin line with this share of the contrast on both sides is a seam
STEPS_PER_PX = 16
SPECK_PX2 = 6


def find_basins(
    mask: NDArray[np.uint8], contrast: NDArray[np.uint8]
) -> tuple[dict[int, Piece], list[tuple[int, int]]]:
    """Cut a mask at every neck and seam. Return the pieces by label, and the pairs of labels that touch.

    The pieces are the watershed basins of the distance to the nearest edge or seam.
    """
    bridged = cv2.morphologyEx(contrast, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    core = mask & (contrast > cv2.convertScaleAbs(bridged, alpha=SEAM))
    cv2.polylines(core, list(find_contacts(core)), False, 0, lineType=cv2.LINE_4)
    # With this margin, `_flood` needs no bounds checks.
    distance = cv2.distanceTransform(np.pad(core, 1), cv2.DIST_L2, cv2.DIST_MASK_5).ravel()
    places = np.flatnonzero(np.pad(mask, 1).view(np.bool_))
    heights = np.minimum(distance[places] * STEPS_PER_PX, 65535).astype(np.uint16)
    labels = np.zeros((mask.shape[0] + 2, mask.shape[1] + 2), np.int32)
    order = places[np.argsort(~heights, kind="stable")]
    parents, contacts = np.zeros(len(order) + 1, np.int32), np.zeros((len(order), 2), np.int32)
    count = _flood(
        order, np.asarray(distance, np.float32), labels.shape[1], labels.ravel(), parents, contacts
    )

    pieces = {}
    for label, window in enumerate(find_objects(labels), 1):
        if window and (inside := labels[window] == label).size >= SPECK_PX2:
            pieces[label] = Piece.largest_in(inside.view(np.uint8), window[1].start - 1, window[0].start - 1)
    pairs = np.unique(contacts[:count].view(np.int64)).view(np.int32).reshape(-1, 2).tolist()
    return pieces, [(first, second) for first, second in pairs if first in pieces and second in pieces]


@numba.njit(cache=True)
def _flood(
    order: NDArray[np.intp],
    distance: NDArray[np.float32],
    stride: int,
    labels: NDArray[np.int32],
    parents: NDArray[np.int32],
    contacts: NDArray[np.int32],
) -> int:
    """Label the pixels from the highest down, and return how many rows of `contacts` were filled.

    Basins are numbered as they appear, so of two the one with the larger number has the lower peak.
    """
    around = (-1, 1, -stride, stride, -stride - 1, -stride + 1, stride - 1, stride + 1)
    peaks = np.empty(len(parents), np.float32)
    basins = 0
    for place in order:
        height = distance[place]
        own, steepest = 0, -1.0
        for side in range(8):
            near = place + around[side]
            other = labels[near]
            if other == 0:
                continue
            while parents[other] != other:
                other = parents[other]
            labels[near] = other
            if own and other != own and height >= NECK * peaks[max(own, other)] - 0.3:
                parents[max(own, other)] = min(own, other)
                own = other = min(own, other)
            slope = (distance[near] - height) * (1.0 if side < 4 else 0.707)
            if slope > steepest:
                own, steepest = other, slope
        if own == 0:
            basins += 1
            own = parents[basins] = basins
            peaks[own] = height
        labels[place] = own

    survivors = 0
    for basin in range(1, basins + 1):  # from here on, `parents` holds each basin's final number
        if parents[basin] == basin:
            survivors += 1
            parents[basin] = survivors
        else:
            parents[basin] = parents[parents[basin]]
    for place in order:
        labels[place] = parents[labels[place]]
    count = 0
    for place in order:
        for side in range(4):
            if labels[place + around[side]] > labels[place]:
                contacts[count, 0], contacts[count, 1] = labels[place], labels[place + around[side]]
                count += 1
                break
    return count
