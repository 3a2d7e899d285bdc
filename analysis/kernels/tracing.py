"""Redraw an outline from the reduced picture at the scan's full resolution."""

import cv2
import numba
import numpy as np
from numpy.typing import NDArray

from analysis.imaging.foreground import SQUARE, Foreground, colour_contrast
from analysis.imaging.patch import Patch
from analysis.imaging.pieces import Piece


def trace(pixels: NDArray[np.uint8], step: int, foreground: Foreground, pieces: list[Piece]) -> list[Patch]:
    """Redraw at full resolution the pieces found on a copy `step` times smaller. No two patches overlap."""
    owners = np.zeros(foreground.mask.shape, np.float32)
    # Small pieces last, in case one lies in a hole of another.
    for index in np.argsort([-piece.area for piece in pieces], kind="stable").tolist():
        cv2.fillPoly(owners, [pieces[index].contour], index + 1)
    if step == 1:
        return [
            Patch(piece.box[0], piece.box[1], owners[piece.window] == label)
            for label, piece in enumerate(pieces, 1)
        ]
    bare = (owners == 0) & (foreground.mask == 0)
    on_edge = np.asarray(cv2.dilate(bare.view(np.uint8), SQUARE), np.uint8)
    np.copyto(owners, cv2.dilate(owners, SQUARE), where=bare)
    pixels = np.ascontiguousarray(pixels)

    patches = []
    arrays = pixels, foreground.background, foreground.edge_levels, owners, on_edge
    for label, piece in enumerate(pieces, 1):
        x, y, width, height = piece.box
        left, top = max(x - 1, 0), max(y - 1, 0)
        rows, columns = owners[top : y + height + 1, left : x + width + 1].shape
        mask = np.zeros((rows * step, columns * step), np.uint8)
        _redraw(*arrays, label, left, top, step, mask)
        patches.append(_largest_patch(mask, left * step, top * step) or _enlarge(piece, step))
    return patches


def _largest_patch(mask: NDArray[np.uint8], x: int, y: int) -> Patch | None:
    """The largest region of a mask whose corner is at (x, y), without its holes and ragged pixels."""
    smooth = cv2.bitwise_and(cv2.medianBlur(mask, 3), mask)
    contours, _ = cv2.findContours(smooth, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return None
    contour = max(contours, key=cv2.contourArea)
    left, top, width, height = cv2.boundingRect(contour)
    filled = np.zeros((height, width), np.uint8)
    cv2.fillPoly(filled, [contour], 1, offset=(-left, -top))
    return Patch(x + left, y + top, filled.view(np.bool_))


def _enlarge(piece: Piece, step: int) -> Patch:
    return Patch(piece.box[0] * step, piece.box[1] * step, piece.mask.repeat(step, 0).repeat(step, 1) > 0)


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def _redraw(
    pixels: NDArray[np.uint8],
    background: NDArray[np.uint8],
    edge_levels: NDArray[np.uint8],
    owners: NDArray[np.float32],
    on_edge: NDArray[np.uint8],
    label: int,
    left: int,
    top: int,
    step: int,
    mask: NDArray[np.uint8],
) -> None:
    """Fill the blocks inside an object, and judge each pixel of the blocks along its edge."""
    for row in range(top, top + mask.shape[0] // step):
        for column in range(left, left + mask.shape[1] // step):
            if owners[row, column] != label:
                continue
            inside, level = not on_edge[row, column], edge_levels[row, column]
            blue = np.float32(background[row, column, 0])
            green = np.float32(background[row, column, 1])
            red = np.float32(background[row, column, 2])
            for y in range(row * step, (row + 1) * step):
                for x in range(column * step, (column + 1) * step):
                    mask[y - top * step, x - left * step] = inside or level < colour_contrast(
                        np.float32(pixels[y, x, 0]),
                        np.float32(pixels[y, x, 1]),
                        np.float32(pixels[y, x, 2]),
                        blue,
                        green,
                        red,
                    )
