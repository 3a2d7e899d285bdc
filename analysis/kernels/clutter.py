"""Recognise tape, labels, colour cards and the scanner's edge, and find the kernels that lie on them."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from analysis.imaging.background import commonest_colours
from analysis.imaging.foreground import contrast_between, is_crisp, outline_at, surroundings
from analysis.imaging.notches import find_notches
from analysis.imaging.pieces import Piece
from analysis.imaging.splitting import split
from analysis.kernels.looks import Looks

LARGEST_IMPURITY = 20  # typical kernels
LEAST_CONTRAST = 20  # grey levels that a kernel needs against clutter to be found on it


def is_clutter(appearance: Looks, whole: Piece, pieces: Sequence[Piece]) -> bool:
    """Whether touching `pieces`, which make up `whole`, are tape, a label or the like, and not grain."""
    typical = appearance.typical
    if any(
        appearance.size(piece) > LARGEST_IMPURITY
        or piece.length / typical.length > (3 if piece.is_cut_off(appearance.shape) else 10)
        or (appearance.size(piece) > 3 and piece.is_rectangle and piece.width > 1.5 * typical.width)
        for piece in (pieces if len(pieces) == 1 or not whole.is_rectangle else [whole])
    ):
        return True
    shapeless = [piece for piece in pieces if piece.solidity < 0.8 or appearance.relief(piece) < 0.3]
    foreign = [appearance.size(piece) for piece in shapeless if not appearance.has_kernel_colour(piece)]
    return len(foreign) > 2 and sum(foreign) > max(4, 0.3 * sum(map(appearance.size, pieces)))


def is_heap(appearance: Looks, piece: Piece) -> bool:
    """Whether a piece is a heap of kernels: their colour, broad, and with a notch at about every kernel."""
    if not appearance.has_kernel_colour(piece) or piece.area < 0.5 * appearance.typical.width * len(
        piece.contour
    ):
        return False
    return len(find_notches([piece.contour]).indices) > len(piece.contour) / (3 * appearance.typical.length)


def kernels_on(appearance: Looks, clutter: Piece, known: Sequence[Piece]) -> Iterator[Piece]:
    """Find kernels on clutter, using its colour as the background and skipping the `known` objects."""
    window, covered = surroundings(clutter.contour, appearance.shape)
    corner = np.array((window[1].start, window[0].start), np.int32)
    covered &= appearance.foreground.mask[window]
    for piece in known:
        cv2.fillPoly(covered, [piece.contour - corner], 0)
    if cv2.countNonZero(covered) < appearance.typical.area:
        return
    pixels = np.ascontiguousarray(appearance.foreground.pixels[window])
    (ground,) = np.array(commonest_colours(pixels[::2, ::2][covered[::2, ::2] > 0], 1), np.uint8)
    expected = contrast_between(
        appearance.kernel_colour.astype(np.uint8)[None, None], ground[None, None]
    ).item()
    if expected < LEAST_CONTRAST:
        return
    contrast = contrast_between(pixels, np.tile(ground, (*covered.shape, 1)))
    _, mask = outline_at(contrast, 0.25 * expected)
    for found in split(mask & covered, contrast, appearance.typical)[0]:
        if appearance.typical.resembles(found) and not found.is_rectangle:
            piece = Piece(found.contour + corner)
            near, inside = surroundings(found.contour, mask.shape)
            if appearance.has_kernel_colour(piece) and is_crisp(contrast[near], inside, 1 - covered[near]):
                yield piece
