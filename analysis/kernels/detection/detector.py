"""Find the kernels of a scan, a close-up or a crop, list what was excluded, or say why there are none."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.extraction import Excluded, Finding, Region, Source
from analysis.imaging.patch import Patch
from analysis.imaging.segmentation.foreground import commonest_colours, find_foreground, trace_outlines
from analysis.imaging.segmentation.pieces import Piece
from analysis.kernels.detection.segmentation import FEW_KERNELS, Segmentation, downsample, segment_scan
from analysis.kernels.detection.triage import MIN_DIAMETER_PX, accept_pieces_at, triage_pieces

MAX_DUST_COVER = 0.001  # tiny specks that cover less of the picture than this are an empty glass
BLACK_LEVEL = 16  # what 12-bit values come to when saved as 16-bit without scaling
MANY_PIECES = 50  # more faint pieces than this, if tiny or mostly excluded, are fragments of kernels
MAX_KERNELS = np.iinfo(np.uint16).max  # the highest label in a uint16 mask
CLOSE_UP = Finding("close_up", "This was taken for a close-up of one kernel, and nothing else was measured.")
FAINT = Finding(
    "faint",
    "The kernels barely differ from the background, so check their outlines. Another colour would be safer.",
)

SHORT_SIDE_PX = 100
MAX_CLOSE_UP_PX2 = 1e6
MIN_CLOSE_UP_SHARE = 0.03  # of the picture


class Detection(NamedTuple):
    """The kernels found in a picture, the objects excluded, and any warnings."""

    patches: list[Patch]  # in the coordinates of the region
    excluded: tuple[Excluded, ...] = ()  # in those of the whole picture
    findings: tuple[Finding, ...] = ()


def find_kernels(source: Source, searched: NDArray[np.uint8], region: Region) -> Detection:
    """Find the kernels in `searched`, the (h, w, 3) BGR part of the source's picture that `region` covers."""
    found = segment_scan(searched)
    if found is None:
        if close_up := find_close_up(searched, [], 1):
            return Detection([close_up], findings=(CLOSE_UP,))
        raise _no_kernels_error(source, searched)
    points = [((x - region.x) // found.step, (y - region.y) // found.step) for x, y in source.accepted]
    triaged = accept_pieces_at(triage_pieces(found), points)
    measured = [entry.piece for entry in triaged if not entry.reason]
    if not _are_kernels(found, measured) and (close_up := find_close_up(searched, measured, found.step)):
        return Detection([close_up], findings=(CLOSE_UP,))
    _check_detection(source, searched, found, measured)
    is_faint = found.is_faint or found.backdrop.hides_objects

    corner = np.array((region.x, region.y), np.int32) + found.step // 2
    excluded = tuple(
        Excluded(reason, piece.patch.outline() * found.step + corner, objects)
        for piece, reason, objects in triaged
        if reason
    )
    return Detection(
        trace_outlines(searched, found.step, found.foreground, measured),
        excluded,
        (FAINT,) if is_faint else (),
    )


def _are_kernels(found: Segmentation, measured: list[Piece]) -> bool:
    """Whether the pieces are alike enough to be kernels, and not the patches of one mottled kernel."""
    alike = [piece.area for piece in measured if found.typical.resembles(piece)]
    if len(alike) > 2:
        return sum(alike) > 0.7 * sum(piece.area for piece in measured)
    return sum(alike) > 0.8 * cv2.countNonZero(found.foreground.mask)


def _check_detection(
    source: Source, searched: NDArray[np.uint8], found: Segmentation, measured: list[Piece]
) -> None:
    """Refuse a picture whose kernels cannot be told from the background, or that has none or too many."""
    measured_share = sum(piece.area for piece in measured) / found.foreground.mask.size
    is_swamped = found.covered_share - measured_share > 0.5 and len(measured) < FEW_KERNELS
    is_tiny = found.typical.length * found.step < MIN_DIAMETER_PX
    is_mostly_scraps = is_tiny or measured_share < found.covered_share / 2
    is_shattered = found.is_faint and is_mostly_scraps and len(found.pieces) > MANY_PIECES
    if is_swamped or is_shattered:
        raise BadInputError(
            f"{source.name}: the kernels cannot be told from the background. "
            "Spread them on a plain background of another colour, or mark the region that holds them."
        )
    if (is_tiny and measured_share < MAX_DUST_COVER) or not measured:
        raise _no_kernels_error(source, searched)
    if len(measured) > MAX_KERNELS:
        raise BadInputError(f"{source.name}: there are over {MAX_KERNELS:,} objects in this picture.")


def _no_kernels_error(source: Source, searched: NDArray[np.uint8]) -> BadInputError:
    where = " in the region of interest" if source.region else ""
    cause = ": it is almost black" if searched.max() <= BLACK_LEVEL else ""
    return BadInputError(f"{source.name}: no kernels were found{where}{cause}.")


def find_single_kernel(pixels: NDArray[np.uint8]) -> Patch:
    """Outline the one kernel of a crop, which may touch the border.

    It is the large object nearest the middle, or the whole picture if nothing stands out.
    """
    step = max(1, min(pixels.shape[:2]) // SHORT_SIDE_PX)
    reduced = downsample(pixels, step)
    foreground = find_foreground(reduced, _background_colour(reduced))
    closed = cv2.morphologyEx(np.pad(foreground.mask, 2), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    pieces = Piece.all_in(np.asarray(closed[2:-2, 2:-2], np.uint8))
    if not pieces:
        return Patch(0, 0, np.ones(pixels.shape[:2], np.bool_))
    piece = _without_neighbours(_most_prominent(pieces, reduced.shape), reduced.shape)
    return trace_outlines(pixels, step, foreground, [piece])[0]


def find_close_up(pixels: NDArray[np.uint8], others: Sequence[Piece], step: int) -> Patch | None:
    """Return the kernel if a small picture is a close-up of one, else None.

    `others` are the pieces found earlier, on a copy `step` times smaller. In a close-up they are markings.
    """
    height, width = pixels.shape[:2]
    if height * width > MAX_CLOSE_UP_PX2:
        return None
    patch = find_single_kernel(pixels)
    whole = Piece.largest_in(patch.mask.astype(np.uint8), patch.x, patch.y)

    def holds(point: NDArray[np.floating]) -> bool:
        return cv2.pointPolygonTest(whole.hull, point.tolist(), False) > 0

    is_tight = patch.mask.shape[0] > 0.9 * height and patch.mask.shape[1] > 0.9 * width
    beside_px2 = sum(one.area * step**2 for one in others if not holds(one.contour.mean(axis=0) * step))
    is_close_up = (
        whole.area > MIN_CLOSE_UP_SHARE * height * width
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
