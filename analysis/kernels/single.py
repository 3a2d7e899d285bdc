"""Outline the one kernel of a crop, which may touch the border."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.imaging.background import commonest_colours
from analysis.imaging.foreground import find_foreground
from analysis.imaging.patch import Patch
from analysis.imaging.pieces import Piece
from analysis.kernels.segmentation import reduce
from analysis.kernels.tracing import trace

SHORT_SIDE_PX = 100
LARGEST_CLOSE_UP_PX2 = 1e6
LEAST_CLOSE_UP_SHARE = 0.03  # of the picture


def find_single(pixels: NDArray[np.uint8]) -> Patch:
    """Outline the one kernel of a crop, which may touch the border.

    It is the large object nearest the middle, or the whole picture if nothing stands out.
    """
    step = max(1, min(pixels.shape[:2]) // SHORT_SIDE_PX)
    reduced = reduce(pixels, step)
    foreground = find_foreground(reduced, _background_colour(reduced))
    closed = cv2.morphologyEx(np.pad(foreground.mask, 2), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    pieces = Piece.all_in(np.asarray(closed[2:-2, 2:-2], np.uint8))
    if not pieces:
        return Patch(0, 0, np.ones(pixels.shape[:2], np.bool_))
    piece = _without_neighbours(_most_prominent(pieces, reduced.shape), reduced.shape)
    return trace(pixels, step, foreground, [piece])[0]


def find_close_up(pixels: NDArray[np.uint8], others: Sequence[Piece], step: int) -> Patch | None:
    """Return the kernel if a small picture is a close-up of one, else None.

    `others` are the pieces found earlier, on a copy `step` times smaller. In a close-up they are markings.
    """
    height, width = pixels.shape[:2]
    if height * width > LARGEST_CLOSE_UP_PX2:
        return None
    patch = find_single(pixels)
    whole = Piece.largest_in(patch.mask.astype(np.uint8), patch.x, patch.y)

    def holds(point: NDArray[np.floating]) -> bool:
        return cv2.pointPolygonTest(whole.hull, point.tolist(), False) > 0

    is_tight = patch.mask.shape[0] > 0.9 * height and patch.mask.shape[1] > 0.9 * width
    beside_px2 = sum(one.area * step**2 for one in others if not holds(one.contour.mean(axis=0) * step))
    is_close_up = (
        whole.area > LEAST_CLOSE_UP_SHARE * height * width
        and whole.solidity > 0.9
        and not (whole.is_rectangle or patch.mask.all())
        and (is_tight or not whole.is_cut_off(pixels.shape))
        and beside_px2 < 0.2 * whole.area
    )
    return patch if is_close_up else None


def _background_colour(pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
    """The commonest colour of the corners and the border.

    A tight crop is nearly all kernel except in its corners, and a neighbour fills at most one corner.
    """
    reach = max(1, min(pixels.shape[:2]) // 12)
    ends = np.r_[:reach, -reach:0]
    corners = pixels[np.ix_(ends, ends)].reshape(-1, 3)
    border = np.concatenate((pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]))

    def share_alike(colour: NDArray[np.float32]) -> float:
        return sum((np.abs(part - colour).max(axis=1) < 30).mean() for part in (corners, border))

    return max(commonest_colours(corners, 3), key=share_alike)


def _most_prominent(pieces: list[Piece], shape: tuple[int, ...]) -> Piece:
    def prominence(piece: Piece) -> float:
        off_centre = np.hypot(*(piece.contour.mean(axis=0) / shape[1::-1] - 0.5))
        return float(piece.area * np.exp(-((off_centre / 0.2) ** 2)))

    return max(pieces, key=prominence)


def _without_neighbours(piece: Piece, shape: tuple[int, ...]) -> Piece:
    """Cut off neighbours that are joined to the piece by a neck and run off the edge of a loose crop."""
    x, y, width, height = piece.box
    is_tight = width > 0.9 * shape[1] and height > 0.9 * shape[0]
    if is_tight or piece.solidity > 0.95 or min(x, y, shape[1] - x - width, shape[0] - y - height) > 0:
        return piece
    depth = cv2.distanceTransform(np.pad(piece.mask, 1), cv2.DIST_L2, cv2.DIST_MASK_5)[1:-1, 1:-1]
    radius = 0.5 * depth.max()
    core = _most_prominent(Piece.all_in((depth > radius).view(np.uint8), x, y), shape)
    outside = cv2.fillPoly(np.ones_like(piece.mask), [core.contour], 0, offset=(-x, -y))
    near = cv2.distanceTransform(outside, cv2.DIST_L2, cv2.DIST_MASK_5) < 1.2 * radius
    return Piece.largest_in(piece.mask & near, x, y)
