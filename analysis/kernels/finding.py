"""The kernels of a scan or a close-up, what was left out, and why a picture has none."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.extraction import Excluded, Finding, Region, Source
from analysis.imaging.patch import Patch
from analysis.imaging.pieces import Piece
from analysis.kernels.segmentation import FEW_KERNELS, Segmentation, segment
from analysis.kernels.single import find_close_up
from analysis.kernels.tracing import trace
from analysis.kernels.triage import COARSEST_DIAMETER_PX, accept, triage

DUST_COVER = 0.001  # tiny specks that cover less of the picture than this are an empty glass
BLACK_LEVEL = 16  # what 12-bit values come to when saved as 16-bit without scaling
MANY_PIECES = 50  # more faint pieces than this, if tiny or mostly excluded, are fragments of kernels
MOST_KERNELS = np.iinfo(np.uint16).max  # the highest label in a uint16 mask
CLOSE_UP = Finding("close_up", "This was taken for a close-up of one kernel, and nothing else was measured.")
FAINT = Finding(
    "faint",
    "The kernels barely differ from the background, so check their outlines. Another colour would be safer.",
)


class Found(NamedTuple):
    """The kernels found in a picture, the objects excluded, and any warnings."""

    patches: list[Patch]  # in the coordinates of the region
    excluded: tuple[Excluded, ...] = ()  # in those of the whole picture
    findings: tuple[Finding, ...] = ()


def find_kernels(source: Source, searched: NDArray[np.uint8], region: Region) -> Found:
    """Find the kernels in `searched`, the (h, w, 3) BGR part of the source's picture that `region` covers."""
    found = segment(searched)
    if found is None:
        if close_up := find_close_up(searched, [], 1):
            return Found([close_up], findings=(CLOSE_UP,))
        raise _no_kernels(source, searched)
    points = [((x - region.x) // found.step, (y - region.y) // found.step) for x, y in source.accepted]
    triaged = accept(triage(found), points)
    measured = [entry.piece for entry in triaged if not entry.reason]
    if not _are_kernels(found, measured) and (close_up := find_close_up(searched, measured, found.step)):
        return Found([close_up], findings=(CLOSE_UP,))
    _check(source, searched, found, measured)
    is_faint = found.is_faint or found.backdrop.hides_objects

    corner = np.array((region.x, region.y), np.int32) + found.step // 2
    excluded = tuple(
        Excluded(reason, piece.patch.outline() * found.step + corner, objects)
        for piece, reason, objects in triaged
        if reason
    )
    return Found(
        trace(searched, found.step, found.foreground, measured), excluded, (FAINT,) if is_faint else ()
    )


def _are_kernels(found: Segmentation, measured: list[Piece]) -> bool:
    """Whether the pieces are alike enough to be kernels, and not the patches of one mottled kernel."""
    alike = [piece.area for piece in measured if found.typical.resembles(piece)]
    if len(alike) > 2:
        return sum(alike) > 0.7 * sum(piece.area for piece in measured)
    return sum(alike) > 0.8 * cv2.countNonZero(found.foreground.mask)


def _check(source: Source, searched: NDArray[np.uint8], found: Segmentation, measured: list[Piece]) -> None:
    """Refuse a picture whose kernels cannot be told from the background, or that has none or too many."""
    measured_share = sum(piece.area for piece in measured) / found.foreground.mask.size
    is_swamped = found.covered_share - measured_share > 0.5 and len(measured) < FEW_KERNELS
    is_tiny = found.typical.length * found.step < COARSEST_DIAMETER_PX
    is_mostly_scraps = is_tiny or measured_share < found.covered_share / 2
    is_shattered = found.is_faint and is_mostly_scraps and len(found.pieces) > MANY_PIECES
    if is_swamped or is_shattered:
        raise BadInputError(
            f"{source.name}: the kernels cannot be told from the background. "
            "Spread them on a plain background of another colour, or mark the region that holds them."
        )
    if (is_tiny and measured_share < DUST_COVER) or not measured:
        raise _no_kernels(source, searched)
    if len(measured) > MOST_KERNELS:
        raise BadInputError(f"{source.name}: there are over {MOST_KERNELS:,} objects in this picture.")


def _no_kernels(source: Source, searched: NDArray[np.uint8]) -> BadInputError:
    where = " in the region of interest" if source.region else ""
    cause = ": it is almost black" if searched.max() <= BLACK_LEVEL else ""
    return BadInputError(f"{source.name}: no kernels were found{where}{cause}.")
