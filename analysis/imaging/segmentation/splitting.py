"""Split a foreground mask into one piece per object.

A watershed first cuts the mask at every neck, dark seam and pair of facing notches, which is too often.
Kernels are convex and alike in size, so each piece gets a cost that grows as it departs from that.
Neighbours are then joined, and pieces cut between two notches, whenever the total cost falls.
"""

import heapq
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations, count, product
from typing import NamedTuple

import cv2
import numba
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import find_objects
from scipy.spatial import KDTree

from analysis.imaging.segmentation.pieces import Piece, TypicalSize, pixel_area, rectangle_sides

NOTCH_REACH_PX = 5  # along the outline, to either side of a notch
MIN_NOTCH_TURN_RAD = 0.8
MAX_CONTACT_PX = 80
MAX_AIM_ERROR_RAD = 0.7  # how far a notch may point away from the one opposite

NECK_RATIO = 0.88  # a passage this much narrower than the parts on both sides is a neck
SEAM_RATIO = 0.62  # a thin line with this share of the contrast on both sides is a seam
STEPS_PER_PX = 16
SPECK_PX2 = 6

# Costs are in typical kernel areas. The hull of two touching ellipses has 0.27 of one to spare.
PIECE_COST = 0.06
MAX_NOTCHES = 8

Gain = Callable[[Piece, Piece], float]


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
    reach = np.minimum(NOTCH_REACH_PX, lengths // 4)
    arriving, leaving = points - points[along(every, -reach)], points[along(every, reach)] - points
    turn = np.angle(leaving * arriving.conj())
    # The tip of a slit turns by half a circle, which reads as either sign; that of a hair does too.
    turn[turn < -3.1] = np.pi
    found = np.flatnonzero(turn > MIN_NOTCH_TURN_RAD)
    for steps in range(1, NOTCH_REACH_PX):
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
    pairs = KDTree(places).query_pairs(MAX_CONTACT_PX, output_type="ndarray")
    chords = points[pairs[:, 1]] - points[pairs[:, 0]]
    misses = np.abs(np.angle((chords * aims[pairs[:, 0]].conj(), -chords * aims[pairs[:, 1]].conj())))
    costs = (np.abs(chords) + NOTCH_REACH_PX) * (1 + 4 * (misses**2).sum(axis=0))
    aimed = np.flatnonzero(misses.max(axis=0, initial=0) < MAX_AIM_ERROR_RAD)
    pairs = pairs[aimed[np.argsort(costs[aimed], kind="stable")]]
    x, y = np.linspace(places[pairs[:, 0]], places[pairs[:, 1]], 12).round().astype(np.intp).T
    taken: set[int] = set()
    lines = []
    for pair in pairs[mask[y, x].sum(axis=1) >= 11].tolist():
        if taken.isdisjoint(pair):
            taken.update(pair)
            lines.append(pair)
    return places[np.array(lines, np.intp).reshape(-1, 2)].astype(np.int32)


def find_basins(
    mask: NDArray[np.uint8], contrast: NDArray[np.uint8]
) -> tuple[dict[int, Piece], list[tuple[int, int]]]:
    """Cut a mask at every neck and seam. Return the pieces by label, and the pairs of labels that touch.

    The pieces are the watershed basins of the distance to the nearest edge or seam.
    """
    bridged = cv2.morphologyEx(contrast, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    core = mask & (contrast > cv2.convertScaleAbs(bridged, alpha=SEAM_RATIO))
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
            if own and other != own and height >= NECK_RATIO * peaks[max(own, other)] - 0.3:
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


def split_objects(
    mask: NDArray[np.uint8], contrast: NDArray[np.uint8], typical: TypicalSize | None = None
) -> tuple[list[Piece], TypicalSize | None]:
    """The objects in a mask and, unless it is given, their typical size (None if nothing is plump)."""
    lone, tangled = _separate_convex(mask)
    pieces, pairs = find_basins(tangled, contrast)
    pieces.update(enumerate(lone, max(pieces, default=0) + 1))
    if typical is None:
        # The two sides of a crease must be joined first, or they would pass for the typical kernel.
        convex = dict(pieces)
        _join(convex, pairs, _gain_in_shape)
        typical = TypicalSize.among([piece for piece in convex.values() if not piece.is_cut_off(mask.shape)])
    if typical is None:
        return list(pieces.values()), None
    pairs = _join(pieces, pairs, partial(_gain, typical))
    # A cut can leave a stump that belongs to a neighbour.
    _join(pieces, _cut_all(pieces, pairs, typical), partial(_gain, typical))
    return list(pieces.values()), typical


def _separate_convex(mask: NDArray[np.uint8]) -> tuple[list[Piece], NDArray[np.uint8]]:
    """Regions that are one object whatever their markings, and the mask without them."""
    lone, rest = [], mask.copy()
    for piece in Piece.all_in(mask):
        # A dish packed with kernels is convex too, but it is scalloped and full of gaps.
        is_card = (
            piece.is_rectangle
            and len(piece.contour) < 1.1 * cv2.arcLength(piece.hull, True)
            and len(find_notches([piece.contour]).indices) <= MAX_NOTCHES
        )
        if piece.solidity > 0.95 and piece.mean(mask) > (0.75 if is_card else 0.97):
            lone.append(piece)
            cv2.floodFill(rest[piece.window], None, (piece.contour[0] - piece.box[:2]).tolist(), 0, flags=8)
    return lone, rest


def _cost(typical: TypicalSize, area: float, hull_area: float, width: float, length: float) -> float:
    """How unlike one typical kernel a piece of these sizes, in pixels, is."""
    size = area / typical.area
    hollow = (hull_area - area) / typical.area
    too_large = 0.3 * min(max(size - 1.35, 0), 1) + 0.3 * min(max(length / typical.length - 1.3, 0), 0.5)
    too_small = 0.2 * max(0.7 - size, 0) + 0.6 * max(0.6 - width / typical.width, 0)
    return PIECE_COST + hollow + too_large + too_small


def _piece_cost(typical: TypicalSize, piece: Piece) -> float:
    return _cost(typical, piece.area, piece.hull_area, piece.width, piece.length)


def _joint_hull(first: Piece, second: Piece) -> cv2.typing.MatLike:
    return cv2.convexHull(np.concatenate((first.hull, second.hull)))


def _gain_in_shape(first: Piece, second: Piece) -> float:
    return _convexity_gain(first, second, pixel_area(_joint_hull(first, second)))


def _convexity_gain(first: Piece, second: Piece, together: float) -> float:
    """Positive if two pieces are about as convex together as apart, whatever their size."""
    if first.area + second.area < 0.88 * together:
        return 0
    return 0.025 - (together - first.hull_area - second.hull_area) / together


def _gain(typical: TypicalSize, first: Piece, second: Piece) -> float:
    """Positive if two touching pieces are better taken for one."""
    hull = _joint_hull(first, second)
    hull_area = pixel_area(hull)
    together = _cost(typical, first.area + second.area, hull_area, *rectangle_sides(hull))
    gain = _piece_cost(typical, first) + _piece_cost(typical, second) - together
    kept = _convexity_gain(first, second, hull_area)  # a stone or a straw is whole at any size
    if typical.resembles(first) and typical.resembles(second):
        # Two kernels leave notches; the halves of one large seed leave none.
        return max(gain, kept - 0.015) if first.area + second.area > 0.96 * hull_area else gain
    return max(gain, kept)


def _join(pieces: dict[int, Piece], pairs: list[tuple[int, int]], gain: Gain) -> list[tuple[int, int]]:
    """Join touching pieces in place, the best pair first. Returns the pairs that still touch."""
    neighbours = defaultdict(set)
    queue: list[tuple[float, int, int]] = []

    def offer(first: int, second: int) -> None:
        neighbours[first].add(second)
        neighbours[second].add(first)
        if (gained := gain(pieces[first], pieces[second])) > 0:
            heapq.heappush(queue, (-gained, first, second))

    for pair in pairs:
        offer(*pair)
    label = max(pieces, default=0)
    while queue:
        _, first, second = heapq.heappop(queue)
        if first in pieces and second in pieces:
            label += 1
            pieces[label] = Piece.union([pieces.pop(first), pieces.pop(second)])
            for other in (neighbours[first] | neighbours[second]) & pieces.keys():
                offer(other, label)
    return [(one, other) for one in pieces for other in neighbours[one] if one < other and other in pieces]


def _cut_all(
    pieces: dict[int, Piece], pairs: list[tuple[int, int]], typical: TypicalSize
) -> list[tuple[int, int]]:
    """Cut pieces in place. Returns the touching pairs that hold a new part."""
    labels = count(max(pieces, default=0) + 1)
    part_labels = {}
    for label, piece in list(pieces.items()):
        parts = _cut(piece, typical)
        # Any ragged thing has notches, so keep the cuts only if they give smooth parts.
        if len(parts) > 1 and sum(part.area for part in parts if part.solidity > 0.9) > 0.3 * piece.area:
            del pieces[label]
            part_labels[label] = [next(labels) for _ in parts]
            pieces.update(zip(part_labels[label], parts, strict=True))
    near = [pair for parts in part_labels.values() for pair in combinations(parts, 2)]
    for one, other in pairs:
        if one in part_labels or other in part_labels:
            near += product(part_labels.get(one, [one]), part_labels.get(other, [other]))
    return [(one, other) for one, other in near if pieces[one].touches(pieces[other])]


def _cut(piece: Piece, typical: TypicalSize) -> list[Piece]:
    """Cut apart kernels that lie so close side by side that no neck shows between them."""
    if not 1.2 < piece.area / typical.area < 12:
        return [piece]
    contour = piece.contour
    best, lowest = None, _piece_cost(typical, piece)
    notches = find_notches([contour])
    ends = notches.indices[:MAX_NOTCHES].tolist()
    if ends and piece.solidity < 0.85:
        # Kernels that meet tip to tip, in a V, have a notch on one side only.
        ahead = contour @ (1, 1j) - notches.points[0] - notches.aims[0]
        ends.append(np.abs(np.angle(ahead / notches.aims[0])).argmin())
    for start, end in combinations(sorted(set(ends)), 2):
        chord_px = np.hypot(*(contour[start] - contour[end]))
        if chord_px > 0.85 * typical.length:
            continue
        parts = Piece(contour[start : end + 1]), Piece(np.concatenate((contour[end:], contour[: start + 1])))
        # A chord that leaves the piece adds area.
        if parts[0].area + parts[1].area > piece.area + 1.5 * chord_px + 4:
            continue
        cost = sum(_piece_cost(typical, part) for part in parts)
        if cost < lowest and min(part.area for part in parts) > 0.2 * typical.area:
            best, lowest = parts, cost
    if best is None:
        return [piece]
    traced = (Piece.largest_in(part.mask, *part.box[:2]) for part in best)
    return [smaller for part in traced for smaller in _cut(part, typical)]
