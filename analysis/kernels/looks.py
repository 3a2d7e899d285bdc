"""How a piece looks beside the kernels of its own scan."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.imaging.foreground import FAINTEST_CONTRAST, SQUARE, Foreground, is_crisp, surroundings
from analysis.imaging.pieces import KERNELS_SAMPLED, Piece, Typical

# From BGR to half the brightness, green less blue, and red less green: kernels vary most in brightness.
TINT = np.array([[1 / 6, 1 / 6, 1 / 6], [-1, 1, 0], [0, -1, 1]])


class Looks:
    """Compares a piece's size, colour and contrast with those of the kernels in its own scan."""

    def __init__(self, foreground: Foreground, typical: Typical, pieces: Sequence[Piece]) -> None:
        self.foreground, self.typical = foreground, typical
        self.shape = foreground.mask.shape
        self._lowest_nearby = cv2.erode(foreground.contrast, SQUARE)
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
        if piece.solidity < 0.85 or self._contrast(piece) < 2 * FAINTEST_CONTRAST:
            return True
        window, inside = surroundings(piece.contour, self.shape)
        others = cv2.dilate(cv2.subtract(self.foreground.mask[window], inside), SQUARE)
        return not is_crisp(self.foreground.contrast[window], inside, others)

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
