"""Decide what each piece of a scan is: an object to measure, something to exclude, or dust."""

from typing import NamedTuple

import numpy as np

from analysis.kernels.pieces import Piece, Typical
from analysis.kernels.segmentation import Segmentation

DUST = 0.07  # of a typical kernel's area


class Verdict(NamedTuple):
    piece: Piece
    reason: str = ""  # as in `Excluded`; empty for an object to measure
    objects: int = 1


def triage(found: Segmentation) -> list[Verdict]:
    return [
        _judge(piece, found.typical, found.foreground.mask.shape)
        for piece in found.pieces
        if piece.area > DUST * found.typical.area
    ]


def _judge(piece: Piece, typical: Typical, shape: tuple[int, ...]) -> Verdict:
    size = piece.area / typical.area
    if size > 6 or piece.length > 4 * typical.length:
        return Verdict(piece, "clutter", 0)
    on_border = np.count_nonzero((piece.contour == 0) | (piece.contour == (shape[1] - 1, shape[0] - 1)))
    if on_border > 0.4 * piece.width:
        return Verdict(piece, "border")
    if size > 1.8 and piece.solidity < 0.88:
        return Verdict(piece, "clump", round(size))
    return Verdict(piece)
