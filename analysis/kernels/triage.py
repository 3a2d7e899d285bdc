"""Decide what each piece of a scan is: an object to measure, something to exclude, or dust.

Sizes are multiples of the typical kernel's area, so the rules hold for any crop and resolution.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.imaging.foreground import (
    SQUARE,
    commonest_colours,
    contrast_between,
    is_crisp,
    outline_at,
    surroundings,
)
from analysis.kernels.pieces import Piece
from analysis.kernels.segmentation import Segmentation
from analysis.kernels.splitting import split

DUST = 0.08
CRUMB = 0.25  # under this, a piece must look like a seed to count
LARGEST_SEED = 8
LARGEST_IMPURITY = 20


class Verdict(NamedTuple):
    piece: Piece
    reason: str = ""  # as in `Excluded`; empty for an object to measure
    objects: int = 1


def triage(found: Segmentation) -> list[Verdict]:
    judge = _Judge(found)
    verdicts = [verdict for piece in judge.usual if (verdict := judge.usual_piece(piece))]
    for whole, pieces in _touching(judge.unusual, found.foreground.mask.shape):
        if judge.is_clutter(pieces):
            verdicts += judge.clutter(whole, pieces)
        else:
            verdicts += [verdict for piece in pieces if (verdict := judge.unusual_piece(piece))]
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


def _touching(pieces: Sequence[Piece], shape: tuple[int, ...]) -> Iterator[tuple[Piece, list[Piece]]]:
    """Each set of pieces that touch one another, with its outline."""
    mask = np.zeros(shape, np.uint8)
    for piece in pieces:
        cv2.fillPoly(mask, [piece.contour], 1)
    _, labels = cv2.connectedComponents(mask)
    groups: dict[int, list[Piece]] = {}
    for piece in pieces:
        groups.setdefault(labels[piece.contour[0, 1], piece.contour[0, 0]], []).append(piece)
    for group in groups.values():
        yield Piece.union(group), group


class _Judge:
    """The rules, with what they know of this scan's kernels."""

    def __init__(self, found: Segmentation) -> None:
        self.foreground, self.typical = found.foreground, found.typical
        self.shape = found.foreground.mask.shape
        shaped = [piece for piece in found.pieces if self.typical.resembles(piece)] or found.pieces
        colours = np.array([self.colour(piece) for piece in shaped])
        self.kernel_colour = np.median(colours, axis=0)
        distances = np.abs(colours - self.kernel_colour).max(axis=1)
        self.colour_reach = 20 + 2 * np.median(distances)
        self.usual = [
            piece
            for piece, distance in zip(shaped, distances, strict=True)
            if distance < self.colour_reach and self.typical.resembles(piece)
        ]
        usual = set(self.usual)
        self.unusual = [piece for piece in found.pieces if piece not in usual]

    def colour(self, piece: Piece) -> NDArray[np.float64]:
        covered = piece.mask & self.foreground.mask[piece.window]
        return np.array(cv2.mean(self.foreground.pixels[piece.window], covered)[:3])

    def has_kernel_colour(self, piece: Piece) -> bool:
        return bool(np.abs(self.colour(piece) - self.kernel_colour).max() < self.colour_reach)

    def size(self, piece: Piece) -> float:
        return piece.area / self.typical.area

    def is_smear(self, piece: Piece) -> bool:
        contrast, mask = self.foreground.contrast, self.foreground.mask
        if cv2.mean(contrast[piece.window], piece.mask)[0] > 2 * self.foreground.level:
            return False
        window, inside = surroundings(piece.contour, self.shape)
        others = cv2.dilate(cv2.subtract(mask[window], inside), SQUARE)
        return piece.solidity < 0.75 or not is_crisp(contrast[window], inside, others)

    def stands_free(self, piece: Piece) -> bool:
        """Whether most of its outline is against the bare background."""
        window, inside = surroundings(piece.contour, self.shape)
        return cv2.mean(self.foreground.mask[window], cv2.dilate(inside, SQUARE) - inside)[0] < 0.3

    def usual_piece(self, piece: Piece) -> Verdict:
        if piece.is_cut_off(self.shape):
            return Verdict(piece, "border")
        return Verdict(piece, "doubtful" if self.is_smear(piece) else "")

    def unusual_piece(self, piece: Piece) -> Verdict | None:
        size, is_plump = self.size(piece), piece.solidity > 0.88
        if size < DUST:
            return None
        if piece.is_cut_off(self.shape):
            if piece.length > 1.5 * self.typical.length and not self.has_kernel_colour(piece):
                return Verdict(piece, "clutter", 0)
            is_sliver = size < CRUMB and (piece.length > 3 * piece.width or not is_plump)
            return (
                None if is_sliver or self.is_smear(piece) else Verdict(piece, "border", max(1, round(size)))
            )
        if self.is_smear(piece):
            return None if size < CRUMB else Verdict(piece, "doubtful")
        if size < CRUMB:
            if is_plump and piece.width > 3:
                return Verdict(piece)
            return None if size < CRUMB / 2 else Verdict(piece, "doubtful")
        is_broad = piece.width > 1.3 * self.typical.width
        if size > 1.75 and is_broad and piece.solidity < 0.94 and self.has_kernel_colour(piece):
            return Verdict(piece, "clump", round(size))
        is_scrawl = piece.solidity < 0.6 and not self.has_kernel_colour(piece)
        if size > LARGEST_SEED or is_scrawl or (is_broad and piece.is_rectangle):
            return Verdict(piece, "doubtful")
        return Verdict(piece)

    def is_clutter(self, pieces: Sequence[Piece]) -> bool:
        """Whether some touching pieces make up a thing that no grain sample holds."""
        for piece in pieces:
            size, length = self.size(piece), piece.length / self.typical.length
            if (
                size > LARGEST_IMPURITY
                or length > (3 if piece.is_cut_off(self.shape) else 10)
                or (size > 3 and piece.is_rectangle and piece.width > 1.5 * self.typical.width)
            ):
                return True
        ragged = [piece for piece in pieces if piece.solidity < 0.8 and not self.has_kernel_colour(piece)]
        return len(ragged) > 2 and sum(map(self.size, ragged)) > 4

    def clutter(self, whole: Piece, pieces: Sequence[Piece]) -> list[Verdict]:
        """The clutter itself, and what can be saved of the grain that lies on or against it."""
        beside = [
            piece
            for piece in pieces
            if CRUMB < self.size(piece) < 3 and piece.solidity > 0.88 and self.stands_free(piece)
        ]
        verdicts = [verdict for piece in beside if (verdict := self.unusual_piece(piece))]
        verdicts += [self.usual_piece(piece) for piece in self.kernels_on(whole, self.usual + beside)]
        return [*verdicts, Verdict(whole, "clutter", 0)]

    def kernels_on(self, whole: Piece, known: Sequence[Piece]) -> Iterator[Piece]:
        """Search again, with the clutter's own colour for a background."""
        window, covered = surroundings(whole.contour, self.shape)
        left, top = window[1].start, window[0].start
        covered &= self.foreground.mask[window]
        for piece in known:
            cv2.fillPoly(covered, [piece.contour], 0, offset=(-left, -top))
        if cv2.countNonZero(covered) < self.typical.area:
            return
        pixels = np.ascontiguousarray(self.foreground.pixels[window])
        ground = commonest_colours(pixels[covered > 0], 1)[0].astype(np.uint8)
        kernel_contrast = contrast_between(
            self.kernel_colour.astype(np.uint8)[None, None], ground[None, None]
        )
        if kernel_contrast.item() < 20:
            return
        contrast = contrast_between(pixels, np.full_like(pixels, ground))
        _, mask = outline_at(contrast, 0.25 * kernel_contrast.item())
        for found in split(mask & covered, contrast, self.typical)[0]:
            if self.typical.resembles(found) and not found.is_rectangle:
                piece = Piece(found.contour + np.array((left, top), np.int32))
                near, inside = surroundings(found.contour, mask.shape)
                others = mask[near] & (contrast[near] > 0.7 * kernel_contrast.item())
                if self.has_kernel_colour(piece) and is_crisp(contrast[near], inside, others):
                    yield piece
