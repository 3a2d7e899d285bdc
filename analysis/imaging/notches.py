"""Where two convex kernels meet, the outline has a notch at each end of their contact."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

REACH_PX = 5  # along the outline, to either side of a notch
LEAST_TURN = 0.8
LONGEST_CONTACT_PX = 80
WIDEST_AIM = 0.7  # how far a notch may point away from the one opposite


class Notches(NamedTuple):
    """Concave corners of outlines, the sharpest first. Touching kernels have one at each end of a seam."""

    indices: NDArray[np.intp]  # into the contours, laid end to end
    points: NDArray[np.complex128]  # x + iy
    aims: NDArray[np.complex128]  # unit vectors into the foreground


def find_notches(contours: Sequence[cv2.typing.MatLike]) -> Notches:
    """Find the notches of contours: chains of pixels in OpenCV's order, around objects or around holes."""
    points = np.concatenate(contours).reshape(-1, 2) @ np.array((1, 1j))
    sizes = np.array([len(contour) for contour in contours])
    starts, lengths = np.repeat(np.cumsum(sizes) - sizes, sizes), np.repeat(sizes, sizes)

    def along(indices: NDArray[np.intp], steps: NDArray[np.intp] | int) -> NDArray[np.intp]:
        return starts[indices] + (indices - starts[indices] + steps) % lengths[indices]

    every = np.arange(len(points))
    reach = np.minimum(REACH_PX, lengths // 4)
    arriving, leaving = points - points[along(every, -reach)], points[along(every, reach)] - points
    turn = np.angle(leaving * arriving.conj())
    # The tip of a slit turns by half a circle, which reads as either sign; that of a hair does too.
    turn[turn < -3.1] = np.pi
    found = np.flatnonzero(turn > LEAST_TURN)
    for steps in range(1, REACH_PX):
        is_peak = (turn[found] > turn[along(found, -steps)]) & (turn[found] >= turn[along(found, steps)])
        found = found[is_peak | (steps > reach[found])]
    found = found[np.argsort(-turn[found], kind="stable")]
    aims = np.exp(1j * np.angle(arriving[found])) - np.exp(1j * np.angle(leaving[found]))
    return Notches(found, points[found], aims / np.abs(aims))


def find_contacts(mask: NDArray[np.uint8]) -> NDArray[np.int32]:
    """Lines through the mask between notches that point at each other: (lines, 2 ends, x and y)."""
    contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    if not contours:
        return np.empty((0, 2, 2), np.int32)
    _, points, aims = find_notches(contours)
    places = np.column_stack((points.real, points.imag))
    pairs = KDTree(places).query_pairs(LONGEST_CONTACT_PX, output_type="ndarray")
    chords = points[pairs[:, 1]] - points[pairs[:, 0]]
    misses = np.abs(np.angle((chords * aims[pairs[:, 0]].conj(), -chords * aims[pairs[:, 1]].conj())))
    costs = (np.abs(chords) + REACH_PX) * (1 + 4 * (misses**2).sum(axis=0))
    aimed = np.flatnonzero(misses.max(axis=0, initial=0) < WIDEST_AIM)
    pairs = pairs[aimed[np.argsort(costs[aimed], kind="stable")]]
    x, y = np.linspace(places[pairs[:, 0]], places[pairs[:, 1]], 12).round().astype(np.intp).T
    taken: set[int] = set()
    lines = []
    for pair in pairs[mask[y, x].sum(axis=1) >= 11].tolist():
        if taken.isdisjoint(pair):
            taken.update(pair)
            lines.append(pair)
    return places[np.array(lines, np.intp).reshape(-1, 2)].astype(np.int32)
