"""Decide what each piece of a scan is: an object to measure, something to exclude, or dust.

Sizes are multiples of the typical kernel's area, so the rules hold for any crop and resolution.
Clutter (tape, labels, colour cards, the scanner's edge) is searched again for kernels that lie on it.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.imaging.segmentation.foreground import (
    MIN_CONTRAST,
    SQUARE_3X3,
    Foreground,
    commonest_colours,
    contrast_between,
    has_sharp_edge,
    threshold_contrast,
    window_around,
)
from analysis.imaging.segmentation.pieces import KERNELS_SAMPLED, Piece, TypicalSize
from analysis.imaging.segmentation.splitting import find_notches, split_objects
from analysis.kernels.detection.segmentation import FEW_KERNELS, Segmentation

# From BGR to half the brightness, green less blue, and red less green: kernels vary most in brightness.
TINT = np.array([[1 / 6, 1 / 6, 1 / 6], [-1, 1, 0], [0, -1, 1]])

MAX_DUST_SIZE = 0.08
MAX_CRUMB_SIZE = 0.25  # under this, a piece must look like a seed to count
MAX_SEED_SIZE = 8
MIN_DIAMETER_PX = 16

MAX_IMPURITY_SIZE = 20  # typical kernels
MIN_CONTRAST_ON_CLUTTER = 20  # grey levels that a kernel needs against clutter to be found on it


class KernelAppearance:
    """Compares a piece's size, colour and contrast with those of the kernels in its own scan."""

    def __init__(self, foreground: Foreground, typical: TypicalSize, pieces: Sequence[Piece]) -> None:
        self.foreground, self.typical = foreground, typical
        self.shape = foreground.mask.shape
        self._lowest_nearby = cv2.erode(foreground.contrast, SQUARE_3X3)
        kernels = [piece for piece in pieces if typical.resembles(piece)] or pieces
        kernels = kernels[:: len(kernels) // KERNELS_SAMPLED + 1]
        colours = np.array([self._colour(piece) for piece in kernels])
        self.kernel_colour = np.median(colours, axis=0)
        self.kernel_contrast = float(np.median([self._contrast(piece) for piece in kernels]))
        self._tint_reach = 10 + 2.5 * np.median([self._tint_distance(colour) for colour in colours])

    def size(self, piece: Piece) -> float:
        """The piece's area, as a multiple of the typical kernel's."""
        return piece.area / self.typical.area

    def has_kernel_colour(self, piece: Piece) -> bool:
        return bool(self._tint_distance(self._colour(piece)) < self._tint_reach)

    def is_faint(self, piece: Piece) -> bool:
        return self._contrast(piece) < max(0.45 * self.kernel_contrast, 1.5 * self.foreground.level)

    def is_smear(self, piece: Piece) -> bool:
        """Whether a piece is faint, and lacks the smooth, sharp outline of a dark object on a dark ground."""
        if not self.is_faint(piece):
            return False
        if piece.solidity < 0.85 or self._contrast(piece) < 2 * MIN_CONTRAST:
            return True
        window, inside = window_around(piece.contour, self.shape)
        others = cv2.dilate(cv2.subtract(self.foreground.mask[window], inside), SQUARE_3X3)
        return not has_sharp_edge(self.foreground.contrast[window], inside, others)

    def relief(self, piece: Piece) -> float:
        """How far the contrast falls along the outline: near 1 if it lies free, 0 for a cut through tape."""
        rim = self._lowest_nearby[piece.contour[:, 1], piece.contour[:, 0]]
        return 1 - int(rim.sum()) / len(rim) / max(self._contrast(piece), 1)

    def _colour(self, piece: Piece) -> NDArray[np.float64]:
        covered = piece.mask & self.foreground.mask[piece.window]
        return np.array(cv2.mean(self.foreground.pixels[piece.window], covered)[:3])

    def _contrast(self, piece: Piece) -> float:
        return piece.mean(self.foreground.contrast)

    def _tint_distance(self, colour: NDArray[np.float64]) -> float:
        return float(np.abs(TINT @ (colour - self.kernel_colour)).max())


class TriagedPiece(NamedTuple):
    """A piece, and whether it is measured or why it is excluded."""

    piece: Piece
    reason: str = ""  # as in `Excluded`; empty for an object to measure
    objects: int = 1


def triage_pieces(found: Segmentation) -> list[TriagedPiece]:
    """Decide for each piece whether to measure or exclude it. Dust is left out of the list."""
    appearance = KernelAppearance(found.foreground, found.typical, found.pieces)
    kernels: list[Piece] = []
    others: list[Piece] = []
    for piece in found.pieces:
        is_kernel = found.typical.resembles(piece) and appearance.relief(piece) > 0.3
        (kernels if is_kernel and appearance.has_kernel_colour(piece) else others).append(piece)

    objects, triaged = list(kernels), []
    for whole, pieces in _touching_groups(others, found.foreground.mask):
        if not is_clutter(appearance, whole, pieces):
            # A smear breaks into many pieces, some of which would pass for objects.
            is_smear = all(map(appearance.is_faint, pieces)) and any(
                appearance.is_smear(piece) and appearance.size(piece) > MAX_CRUMB_SIZE for piece in pieces
            )
            objects += [whole] if is_smear else pieces
            continue
        beside = [piece for piece in pieces if _lies_free(appearance, piece)]
        objects += beside
        if is_heap(appearance, whole):
            heaped = sum(appearance.size(piece) for piece in pieces if piece not in beside)
            triaged.append(TriagedPiece(whole, "clump", max(2, round(heaped))))
        else:
            objects += find_kernels_on_clutter(appearance, whole, kernels + beside)
            triaged.append(TriagedPiece(whole, "clutter", 0))
    for piece in objects:
        # With so few kernels the typical size is unreliable, so a much smaller seed may not be dust.
        if (
            len(kernels) < FEW_KERNELS
            and appearance.size(piece) < MAX_DUST_SIZE
            and _is_small_seed(appearance, piece, found.step)
        ):
            triaged.append(TriagedPiece(piece))
        elif entry := _triage_piece(appearance, piece):
            triaged.append(entry)
    return triaged


def accept_pieces_at(
    triaged: Sequence[TriagedPiece], points: Sequence[tuple[int, int]]
) -> list[TriagedPiece]:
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
            triaged[index] = TriagedPiece(triaged[index].piece)
    return triaged


def _touching_groups(
    pieces: Sequence[Piece], foreground: NDArray[np.uint8]
) -> Iterator[tuple[Piece, list[Piece]]]:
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


def _lies_free(appearance: KernelAppearance, piece: Piece) -> bool:
    """Whether a piece is a separate object that only touches the clutter."""
    is_seed_shaped = (
        MAX_CRUMB_SIZE < appearance.size(piece) < 3 and piece.solidity > 0.85 and not piece.is_rectangle
    )
    return is_seed_shaped and appearance.relief(piece) > 0.55 and not appearance.is_faint(piece)


def _triage_piece(appearance: KernelAppearance, piece: Piece) -> TriagedPiece | None:
    """Decide what one piece is. Return None for dust."""
    size, typical = appearance.size(piece), appearance.typical
    if size < MAX_DUST_SIZE:
        return None
    is_plump = piece.solidity > 0.88
    if piece.is_cut_off(appearance.shape):
        is_sliver = piece.length > 3 * piece.width or not is_plump
        if appearance.is_smear(piece) or (size < MAX_CRUMB_SIZE and is_sliver):
            return None
        if is_sliver and not appearance.has_kernel_colour(piece):
            return TriagedPiece(piece, "clutter", 0)
        return TriagedPiece(piece, "border", max(1, round(size)))
    if appearance.is_smear(piece):
        return None if size * piece.solidity < MAX_CRUMB_SIZE else TriagedPiece(piece, "doubtful")
    if size < MAX_CRUMB_SIZE:
        if is_plump and piece.width > 3 and not appearance.is_faint(piece):
            return TriagedPiece(piece)
        return None if size < MAX_CRUMB_SIZE / 2 else TriagedPiece(piece, "doubtful")
    if typical.resembles(piece):
        return TriagedPiece(piece)
    is_broad = piece.width > 1.3 * typical.width
    if appearance.has_kernel_colour(piece):
        is_several = size > 1.75 and is_broad and (piece.solidity < 0.94 or is_heap(appearance, piece))
        is_buried = appearance.relief(piece) < 0.2  # partly under others, so not a broken kernel
        if is_several or is_buried:
            return TriagedPiece(piece, "clump", max(1, round(size)))
    elif piece.solidity < 0.6:
        return TriagedPiece(piece, "doubtful")
    return TriagedPiece(
        piece, "doubtful" if size > MAX_SEED_SIZE or (is_broad and piece.is_rectangle) else ""
    )


def _is_small_seed(appearance: KernelAppearance, piece: Piece, step: int) -> bool:
    is_seed_shaped = piece.width * step > MIN_DIAMETER_PX and piece.solidity > 0.9
    is_clear = appearance.relief(piece) > 0.55 and not appearance.is_faint(piece)
    return is_seed_shaped and is_clear and not piece.is_cut_off(appearance.shape)


def is_clutter(appearance: KernelAppearance, whole: Piece, pieces: Sequence[Piece]) -> bool:
    """Whether touching `pieces`, which make up `whole`, are tape, a label or the like, and not grain."""
    typical = appearance.typical
    if any(
        appearance.size(piece) > MAX_IMPURITY_SIZE
        or piece.length / typical.length > (3 if piece.is_cut_off(appearance.shape) else 10)
        or (appearance.size(piece) > 3 and piece.is_rectangle and piece.width > 1.5 * typical.width)
        for piece in (pieces if len(pieces) == 1 or not whole.is_rectangle else [whole])
    ):
        return True
    shapeless = [piece for piece in pieces if piece.solidity < 0.8 or appearance.relief(piece) < 0.3]
    foreign = [appearance.size(piece) for piece in shapeless if not appearance.has_kernel_colour(piece)]
    return len(foreign) > 2 and sum(foreign) > max(4, 0.3 * sum(map(appearance.size, pieces)))


def is_heap(appearance: KernelAppearance, piece: Piece) -> bool:
    """Whether a piece is a heap of kernels: their colour, broad, and with a notch at about every kernel."""
    if not appearance.has_kernel_colour(piece) or piece.area < 0.5 * appearance.typical.width * len(
        piece.contour
    ):
        return False
    return len(find_notches([piece.contour]).indices) > len(piece.contour) / (3 * appearance.typical.length)


def find_kernels_on_clutter(
    appearance: KernelAppearance, clutter: Piece, known: Sequence[Piece]
) -> Iterator[Piece]:
    """Find kernels on clutter, using its colour as the background and skipping the `known` objects."""
    window, covered = window_around(clutter.contour, appearance.shape)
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
    if expected < MIN_CONTRAST_ON_CLUTTER:
        return
    contrast = contrast_between(pixels, np.tile(ground, (*covered.shape, 1)))
    _, mask = threshold_contrast(contrast, 0.25 * expected)
    for found in split_objects(mask & covered, contrast, appearance.typical)[0]:
        if appearance.typical.resembles(found) and not found.is_rectangle:
            piece = Piece(found.contour + corner)
            near, inside = window_around(found.contour, mask.shape)
            if appearance.has_kernel_colour(piece) and has_sharp_edge(
                contrast[near], inside, 1 - covered[near]
            ):
                yield piece
