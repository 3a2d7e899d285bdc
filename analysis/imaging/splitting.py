"""Turn a foreground mask into one piece per object.

Kernels are convex and alike in size. Every piece has a cost that grows as it departs from that;
neighbours are joined, and pieces cut between two notches, whenever the total falls.
"""

import heapq
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import combinations, count, product

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.imaging.basins import find_basins
from analysis.imaging.notches import find_notches
from analysis.imaging.pieces import Piece, Typical, pixel_area, sides

# Costs are in typical kernel areas. The hull of two touching ellipses has 0.27 of one to spare.
PIECE_COST = 0.06
MOST_NOTCHES = 8

Gain = Callable[[Piece, Piece], float]


def split(
    mask: NDArray[np.uint8], contrast: NDArray[np.uint8], typical: Typical | None = None
) -> tuple[list[Piece], Typical | None]:
    """The objects in a mask and, unless it is given, their typical size (None if nothing is plump)."""
    lone, tangled = _set_apart_convex(mask)
    pieces, pairs = find_basins(tangled, contrast)
    pieces.update(enumerate(lone, max(pieces, default=0) + 1))
    if typical is None:
        # The two sides of a crease must be joined first, or they would pass for the typical kernel.
        convex = dict(pieces)
        _join(convex, pairs, _gain_in_shape)
        typical = Typical.among([piece for piece in convex.values() if not piece.is_cut_off(mask.shape)])
    if typical is None:
        return list(pieces.values()), None
    pairs = _join(pieces, pairs, partial(_gain, typical))
    # A cut can leave a stump that belongs to a neighbour.
    _join(pieces, _cut_all(pieces, pairs, typical), partial(_gain, typical))
    return list(pieces.values()), typical


def _set_apart_convex(mask: NDArray[np.uint8]) -> tuple[list[Piece], NDArray[np.uint8]]:
    """Regions that are one object whatever their markings, and the mask without them."""
    lone, rest = [], mask.copy()
    for piece in Piece.all_in(mask):
        # A dish packed with kernels is convex too, but it is scalloped and full of gaps.
        is_card = (
            piece.is_rectangle
            and len(piece.contour) < 1.1 * cv2.arcLength(piece.hull, True)
            and len(find_notches([piece.contour]).indices) <= MOST_NOTCHES
        )
        if piece.solidity > 0.95 and piece.mean(mask) > (0.75 if is_card else 0.97):
            lone.append(piece)
            cv2.floodFill(rest[piece.window], None, (piece.contour[0] - piece.box[:2]).tolist(), 0, flags=8)
    return lone, rest


def _cost(typical: Typical, area: float, hull_area: float, width: float, length: float) -> float:
    """How unlike one typical kernel a piece of these sizes, in pixels, is."""
    size = area / typical.area
    hollow = (hull_area - area) / typical.area
    too_large = 0.3 * min(max(size - 1.35, 0), 1) + 0.3 * min(max(length / typical.length - 1.3, 0), 0.5)
    too_small = 0.2 * max(0.7 - size, 0) + 0.6 * max(0.6 - width / typical.width, 0)
    return PIECE_COST + hollow + too_large + too_small


def _piece_cost(typical: Typical, piece: Piece) -> float:
    return _cost(typical, piece.area, piece.hull_area, piece.width, piece.length)


def _joint_hull(first: Piece, second: Piece) -> cv2.typing.MatLike:
    return cv2.convexHull(np.concatenate((first.hull, second.hull)))


def _gain_in_shape(first: Piece, second: Piece) -> float:
    return _convexity_kept(first, second, pixel_area(_joint_hull(first, second)))


def _convexity_kept(first: Piece, second: Piece, together: float) -> float:
    """Positive if two pieces are about as convex together as apart, whatever their size."""
    if first.area + second.area < 0.88 * together:
        return 0
    return 0.025 - (together - first.hull_area - second.hull_area) / together


def _gain(typical: Typical, first: Piece, second: Piece) -> float:
    """Positive if two touching pieces are better taken for one."""
    hull = _joint_hull(first, second)
    hull_area = pixel_area(hull)
    together = _cost(typical, first.area + second.area, hull_area, *sides(hull))
    gain = _piece_cost(typical, first) + _piece_cost(typical, second) - together
    kept = _convexity_kept(first, second, hull_area)  # a stone or a straw is whole at any size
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
    pieces: dict[int, Piece], pairs: list[tuple[int, int]], typical: Typical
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


def _cut(piece: Piece, typical: Typical) -> list[Piece]:
    """Cut apart kernels that lie so close side by side that no neck shows between them."""
    if not 1.2 < piece.area / typical.area < 12:
        return [piece]
    contour = piece.contour
    best, lowest = None, _piece_cost(typical, piece)
    notches = find_notches([contour])
    ends = notches.indices[:MOST_NOTCHES].tolist()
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
