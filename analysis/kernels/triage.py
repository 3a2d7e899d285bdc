"""Decide what each piece of a scan is: an object to measure, something to exclude, or dust.

Sizes are multiples of the typical kernel's area, so the rules hold for any crop and resolution.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.imaging.pieces import Piece
from analysis.kernels.clutter import is_clutter, is_heap, kernels_on
from analysis.kernels.looks import Looks
from analysis.kernels.segmentation import FEW_KERNELS, Segmentation

DUST = 0.08
CRUMB = 0.25  # under this, a piece must look like a seed to count
LARGEST_SEED = 8
COARSEST_DIAMETER_PX = 16


class Verdict(NamedTuple):
    """A piece, and whether it is measured or why it is excluded."""

    piece: Piece
    reason: str = ""  # as in `Excluded`; empty for an object to measure
    objects: int = 1


def triage(found: Segmentation) -> list[Verdict]:
    """Decide for each piece whether to measure or exclude it. Dust is left out of the list."""
    appearance = Looks(found.foreground, found.typical, found.pieces)
    kernels: list[Piece] = []
    others: list[Piece] = []
    for piece in found.pieces:
        is_kernel = found.typical.resembles(piece) and appearance.relief(piece) > 0.3
        (kernels if is_kernel and appearance.has_kernel_colour(piece) else others).append(piece)

    objects, triaged = list(kernels), []
    for whole, pieces in _touching(others, found.foreground.mask):
        if not is_clutter(appearance, whole, pieces):
            # A smear breaks into many pieces, some of which would pass for objects.
            is_smear = all(map(appearance.is_faint, pieces)) and any(
                appearance.is_smear(piece) and appearance.size(piece) > CRUMB for piece in pieces
            )
            objects += [whole] if is_smear else pieces
            continue
        beside = [piece for piece in pieces if _lies_free(appearance, piece)]
        objects += beside
        if is_heap(appearance, whole):
            heaped = sum(appearance.size(piece) for piece in pieces if piece not in beside)
            triaged.append(Verdict(whole, "clump", max(2, round(heaped))))
        else:
            objects += kernels_on(appearance, whole, kernels + beside)
            triaged.append(Verdict(whole, "clutter", 0))
    for piece in objects:
        # With so few kernels the typical size is unreliable, so a much smaller seed may not be dust.
        if (
            len(kernels) < FEW_KERNELS
            and appearance.size(piece) < DUST
            and _is_small_seed(appearance, piece, found.step)
        ):
            triaged.append(Verdict(piece))
        elif entry := _judge(appearance, piece):
            triaged.append(entry)
    return triaged


def accept(triaged: Sequence[Verdict], points: Sequence[tuple[int, int]]) -> list[Verdict]:
    """Mark the piece at each point to be measured. The smallest wins, since tape can surround others."""
    triaged = list(triaged)
    for point in points:
        holding = [
            (entry.piece.area, index)
            for index, entry in enumerate(triaged)
            if cv2.pointPolygonTest(entry.piece.contour, point, True) >= -1
        ]
        if holding:
            _, index = min(holding)
            triaged[index] = Verdict(triaged[index].piece)
    return triaged


def _touching(pieces: Sequence[Piece], foreground: NDArray[np.uint8]) -> Iterator[tuple[Piece, list[Piece]]]:
    """Each set of pieces that touch one another, with its outline."""
    mask = np.zeros_like(foreground)
    for piece in pieces:
        cv2.fillPoly(mask, [piece.contour], 1)
    _, labels = cv2.connectedComponents(mask & foreground)  # what lies within a frame does not touch it
    groups: dict[int, list[Piece]] = {}
    for piece in pieces:
        groups.setdefault(labels[piece.contour[:, 1], piece.contour[:, 0]].max(), []).append(piece)
    for group in groups.values():
        yield Piece.union(group), group


def _lies_free(appearance: Looks, piece: Piece) -> bool:
    """Whether a piece is a separate object that only touches the clutter."""
    is_seed_shaped = CRUMB < appearance.size(piece) < 3 and piece.solidity > 0.85 and not piece.is_rectangle
    return is_seed_shaped and appearance.relief(piece) > 0.55 and not appearance.is_faint(piece)


def _judge(appearance: Looks, piece: Piece) -> Verdict | None:
    """Decide what one piece is. Return None for dust."""
    size, typical = appearance.size(piece), appearance.typical
    if size < DUST:
        return None
    is_plump = piece.solidity > 0.88
    if piece.is_cut_off(appearance.shape):
        is_sliver = piece.length > 3 * piece.width or not is_plump
        if appearance.is_smear(piece) or (size < CRUMB and is_sliver):
            return None
        if is_sliver and not appearance.has_kernel_colour(piece):
            return Verdict(piece, "clutter", 0)
        return Verdict(piece, "border", max(1, round(size)))
    if appearance.is_smear(piece):
        return None if size * piece.solidity < CRUMB else Verdict(piece, "doubtful")
    if size < CRUMB:
        if is_plump and piece.width > 3 and not appearance.is_faint(piece):
            return Verdict(piece)
        return None if size < CRUMB / 2 else Verdict(piece, "doubtful")
    if typical.resembles(piece):
        return Verdict(piece)
    is_broad = piece.width > 1.3 * typical.width
    if appearance.has_kernel_colour(piece):
        is_several = size > 1.75 and is_broad and (piece.solidity < 0.94 or is_heap(appearance, piece))
        is_buried = appearance.relief(piece) < 0.2  # partly under others, so not a broken kernel
        if is_several or is_buried:
            return Verdict(piece, "clump", max(1, round(size)))
    elif piece.solidity < 0.6:
        return Verdict(piece, "doubtful")
    return Verdict(piece, "doubtful" if size > LARGEST_SEED or (is_broad and piece.is_rectangle) else "")


def _is_small_seed(appearance: Looks, piece: Piece, step: int) -> bool:
    is_seed_shaped = piece.width * step > COARSEST_DIAMETER_PX and piece.solidity > 0.9
    is_clear = appearance.relief(piece) > 0.55 and not appearance.is_faint(piece)
    return is_seed_shaped and is_clear and not piece.is_cut_off(appearance.shape)
