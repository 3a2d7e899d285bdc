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
    piece: Piece
    reason: str = ""  # as in `Excluded`; empty for an object to measure
    objects: int = 1


def triage(found: Segmentation) -> list[Verdict]:
    looks = Looks(found.foreground, found.typical, found.pieces)
    kernels: list[Piece] = []
    others: list[Piece] = []
    for piece in found.pieces:
        is_kernel = found.typical.resembles(piece) and looks.relief(piece) > 0.3
        (kernels if is_kernel and looks.has_kernel_colour(piece) else others).append(piece)

    objects, verdicts = list(kernels), []
    for whole, pieces in _touching(others, found.foreground.mask):
        if not is_clutter(looks, whole, pieces):
            # A smear breaks into many pieces, some of which would pass for objects.
            is_smear = all(map(looks.is_faint, pieces)) and any(
                looks.is_smear(piece) and looks.size(piece) > CRUMB for piece in pieces
            )
            objects += [whole] if is_smear else pieces
            continue
        beside = [piece for piece in pieces if _lies_free(looks, piece)]
        objects += beside
        if is_heap(looks, whole):
            heaped = sum(looks.size(piece) for piece in pieces if piece not in beside)
            verdicts.append(Verdict(whole, "clump", max(2, round(heaped))))
        else:
            objects += kernels_on(looks, whole, kernels + beside)
            verdicts.append(Verdict(whole, "clutter", 0))
    for piece in objects:
        # So few large objects do not show what is typical, nor that a much smaller one is dust.
        if (
            len(kernels) < FEW_KERNELS
            and looks.size(piece) < DUST
            and _is_small_seed(looks, piece, found.step)
        ):
            verdicts.append(Verdict(piece))
        elif verdict := _judge(looks, piece):
            verdicts.append(verdict)
    return verdicts


def accept(verdicts: Sequence[Verdict], points: Sequence[tuple[int, int]]) -> list[Verdict]:
    """Have the smallest piece at each point measured: a frame of tape contains every point within it."""
    verdicts = list(verdicts)
    for point in points:
        holding = [
            (verdict.piece.area, index)
            for index, verdict in enumerate(verdicts)
            if cv2.pointPolygonTest(verdict.piece.contour, point, True) >= -1
        ]
        if holding:
            _, index = min(holding)
            verdicts[index] = Verdict(verdicts[index].piece)
    return verdicts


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


def _lies_free(looks: Looks, piece: Piece) -> bool:
    """An object that merely touches clutter."""
    is_seed_shaped = CRUMB < looks.size(piece) < 3 and piece.solidity > 0.85 and not piece.is_rectangle
    return is_seed_shaped and looks.relief(piece) > 0.55 and not looks.is_faint(piece)


def _judge(looks: Looks, piece: Piece) -> Verdict | None:
    """None for dust."""
    size, typical = looks.size(piece), looks.typical
    if size < DUST:
        return None
    is_plump = piece.solidity > 0.88
    if piece.is_cut_off(looks.shape):
        is_sliver = piece.length > 3 * piece.width or not is_plump
        if looks.is_smear(piece) or (size < CRUMB and is_sliver):
            return None
        if is_sliver and not looks.has_kernel_colour(piece):
            return Verdict(piece, "clutter", 0)
        return Verdict(piece, "border", max(1, round(size)))
    if looks.is_smear(piece):
        return None if size * piece.solidity < CRUMB else Verdict(piece, "doubtful")
    if size < CRUMB:
        if is_plump and piece.width > 3 and not looks.is_faint(piece):
            return Verdict(piece)
        return None if size < CRUMB / 2 else Verdict(piece, "doubtful")
    if typical.resembles(piece):
        return Verdict(piece)
    is_broad = piece.width > 1.3 * typical.width
    if looks.has_kernel_colour(piece):
        is_several = size > 1.75 and is_broad and (piece.solidity < 0.94 or is_heap(looks, piece))
        is_buried = looks.relief(piece) < 0.2  # the visible part of a kernel under others is no half
        if is_several or is_buried:
            return Verdict(piece, "clump", max(1, round(size)))
    elif piece.solidity < 0.6:
        return Verdict(piece, "doubtful")
    return Verdict(piece, "doubtful" if size > LARGEST_SEED or (is_broad and piece.is_rectangle) else "")


def _is_small_seed(looks: Looks, piece: Piece, step: int) -> bool:
    is_seed_shaped = piece.width * step > COARSEST_DIAMETER_PX and piece.solidity > 0.9
    is_clear = looks.relief(piece) > 0.55 and not looks.is_faint(piece)
    return is_seed_shaped and is_clear and not piece.is_cut_off(looks.shape)
