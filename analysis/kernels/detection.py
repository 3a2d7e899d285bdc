"""Decide which objects of a picture are measured, which are excluded and why, or refuse the picture.

Sizes are multiples of the typical kernel's area, so the limits hold for any crop and resolution.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.extraction import Excluded, Finding, Region, Source
from analysis.imaging.patch import Patch
from analysis.imaging.segmentation.objects import MIN_CONFIDENCE, Segmentation, segment
from analysis.imaging.segmentation.tracing import trace_objects

DUST_SIZE = 0.08
CRUMB_SIZE = 0.25  # a smaller object that the network is unsure of is dust too
MAX_SEED_SIZE = 8
MIN_DOUBTFUL_CONFIDENCE = 0.75  # under this, it is a mark on the background
MIN_PEAK_DEPTH = 0.6  # under this, the network could not tell the object from its neighbours
MAX_HIDDEN = 0.6
# The visible part of a kernel under others must not pass for a broken one, so a piece needs more certainty.
PIECE_SIZE = 0.75
MAX_HIDDEN_PIECE, MIN_PEAK_DEPTH_PIECE = 0.07, 0.78
MIN_CLUMP_CONTACT = 0.15  # the share of an outline that touches other objects
MAX_BORDER_CONTACT = 0.5  # in widths of the object; along more of the border it is cut, not just touching
FEW_KERNELS = 5
MIN_DIAMETER_PX = 16
MAX_DUST_COVER = 0.001  # tiny specks that cover less of the picture than this are an empty glass
MAX_KERNELS = np.iinfo(np.uint16).max  # the highest label in a uint16 mask
CLOSE_UP_SHARE = 0.7  # of the area of all objects
MAX_COLOUR_DIFFERENCE = 20  # grey levels
FAINT_CONTRAST = 25  # grey levels
MAX_DOUBTFUL_IF_FAINT = 0.15  # doubtful objects for each measured one
BLACK_LEVEL = 16

CLOSE_UP = Finding(
    "close_up", "This picture seems to be a close-up of one kernel. Only that kernel was measured."
)
FAINT = Finding(
    "faint",
    "The kernels have almost the same colour as the background. Check their outlines, or scan on another "
    "colour.",
)


class Detection(NamedTuple):
    """The kernels found in a picture, the objects excluded, and any warnings."""

    patches: list[Patch]  # in the coordinates of the region
    excluded: tuple[Excluded, ...] = ()  # in those of the whole picture
    findings: tuple[Finding, ...] = ()


class _Candidate(NamedTuple):
    patch: Patch
    size: float
    reason: str  # as in `Excluded`; empty for an object to measure


def find_kernels(source: Source, searched: NDArray[np.uint8], region: Region) -> Detection:
    """Find the kernels in `searched`, the (h, w, 3) BGR part of the source's picture that `region` covers."""
    found = segment(searched)
    if found is None:
        raise _no_kernels_error(source, searched)
    is_faint = _contrast(found) < FAINT_CONTRAST
    if not (candidates := _triage(searched, found, is_faint)):
        raise _no_kernels_error(source, searched)
    findings = (FAINT,) if is_faint else ()
    largest = max(candidates, key=lambda one: one.size)
    is_alone = largest.size > CLOSE_UP_SHARE * sum(one.size for one in candidates)
    if is_alone and largest.reason == "border" and all(one.reason for one in candidates):
        return Detection([largest.patch], findings=(CLOSE_UP, *findings))

    accepted = [(x - region.x, y - region.y) for x, y in source.accepted]
    patches, excluded, corner = [], [], np.array((region.x, region.y), np.int32)
    for patch, size, reason in candidates:
        if not reason or any(_holds(patch, point) for point in accepted):
            patches.append(patch)
        else:
            objects = 1 if reason == "doubtful" else max(1, round(size))
            excluded.append(Excluded(reason, patch.outline() + corner, objects))
    detection = Detection(patches, tuple(excluded), findings)
    _check(source, searched, detection)
    return detection


def find_single_kernel(pixels: NDArray[np.uint8]) -> Patch:
    """Outline the large object nearest the middle of a crop, or the whole crop if it shows none."""
    if found := segment(pixels, width_px=0.6 * min(pixels.shape[:2])) or segment(pixels):
        y, x = np.indices(found.labels.shape) / np.reshape(found.labels.shape, (2, 1, 1)) - 0.5
        prominences = found.areas_px2 * np.exp(-(found.mean(x) ** 2 + found.mean(y) ** 2) / 0.2**2)
        if patch := trace_objects(pixels, found, [int(prominences.argmax())])[0]:
            return patch
    return Patch(0, 0, np.ones(pixels.shape[:2], np.bool_))


def _triage(searched: NDArray[np.uint8], found: Segmentation, is_faint: bool) -> list[_Candidate]:
    """Trace every object that is not dust, with the reason to exclude it, if any."""
    sizes = found.areas_px2 / found.typical_area_px2
    widths_px = found.widths_px * len(searched) / len(found.labels)
    is_likely = found.confidences > MIN_DOUBTFUL_CONFIDENCE
    is_alike = _has_typical_colour(found) & (not is_faint)  # a faint kernel's colour is the background's
    is_sure = (found.confidences > MIN_CONFIDENCE) | (is_alike & (sizes < 2))
    is_object = np.where(is_sure, sizes > DUST_SIZE, (sizes > CRUMB_SIZE) & is_likely)
    if is_object.sum() < FEW_KERNELS:  # too few to show what is typical, or that a small seed is dust
        is_object |= is_sure & (widths_px > MIN_DIAMETER_PX)
    is_clumped = _is_clumped(found, sizes)

    candidates = []
    indices = np.flatnonzero(is_object).tolist()
    for index, patch in zip(indices, trace_objects(searched, found, indices), strict=True):
        if patch is None:
            continue
        if _border_contact_px(patch, searched.shape) > MAX_BORDER_CONTACT * widths_px[index]:
            if not (is_sure[index] or is_alike[index]):
                continue  # the edge of the glass, or of something beside it
            reason = "border"
        elif not is_sure[index] or sizes[index] > MAX_SEED_SIZE:
            reason = "doubtful"
        else:
            reason = "clump" if is_clumped[index] else ""
        candidates.append(_Candidate(patch, sizes[index], reason))
    return candidates


def _is_clumped(found: Segmentation, sizes: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Whether each object lies under its neighbours, or cannot be told from them."""
    is_piece = sizes < PIECE_SIZE
    is_hidden = found.mean(found.maps.hidden) > np.where(is_piece, MAX_HIDDEN_PIECE, MAX_HIDDEN)
    is_indistinct = found.peak_depths < np.where(is_piece, MIN_PEAK_DEPTH_PIECE, MIN_PEAK_DEPTH)
    return (is_hidden | is_indistinct) & (found.contact_shares > MIN_CLUMP_CONTACT)


def _has_typical_colour(found: Segmentation) -> NDArray[np.bool_]:
    """Whether each object's mean colour is near that of the objects which the network is sure of."""
    colours = np.column_stack([found.mean(channel) for channel in cv2.split(found.picture)])
    sure = colours[found.weights > 0]
    if len(sure) < FEW_KERNELS:
        return np.zeros(len(colours), np.bool_)
    return np.abs(colours - np.median(sure, axis=0)).max(axis=1) < MAX_COLOUR_DIFFERENCE


def _border_contact_px(patch: Patch, shape: tuple[int, ...]) -> int:
    """How many of the patch's pixels lie on the picture's edge."""
    mask, (rows, columns) = patch.mask, patch.window
    sides = (
        (rows.start == 0, mask[0]),
        (rows.stop == shape[0], mask[-1]),
        (columns.start == 0, mask[:, 0]),
        (columns.stop == shape[1], mask[:, -1]),
    )
    return sum(int(np.count_nonzero(side)) for is_on_edge, side in sides if is_on_edge)


def _holds(patch: Patch, point: tuple[int, int]) -> bool:
    return cv2.pointPolygonTest(patch.outline(), point, measureDist=True) >= -1


def _contrast(found: Segmentation) -> float:
    """The difference in mean colour between the objects and what lies around them, in grey levels."""
    inside = (found.labels > 0).view(np.uint8)
    around = cv2.dilate(inside, np.ones((7, 7), np.uint8)) - inside
    return float(np.abs(np.subtract(cv2.mean(found.picture, inside), cv2.mean(found.picture, around))).max())


def _check(source: Source, searched: NDArray[np.uint8], detection: Detection) -> None:
    """Refuse a picture whose measured objects would not stand for its grain."""
    areas_px2 = [np.count_nonzero(patch.mask) for patch in detection.patches]
    clumped, doubtful = (
        sum(one.objects for one in detection.excluded if one.reason == reason)
        for reason in ("clump", "doubtful")
    )
    if clumped > max(len(areas_px2), FEW_KERNELS):
        raise BadInputError(
            f"{source.name}: most of the kernels lie on top of each other. "
            "Spread them in one layer and scan again."
        )
    is_tiny = max(areas_px2, default=0) < MIN_DIAMETER_PX**2 / 2
    if is_tiny and sum(areas_px2) < MAX_DUST_COVER * searched[..., 0].size:
        raise _no_kernels_error(source, searched)
    if doubtful > max(
        FEW_KERNELS, len(areas_px2) * (MAX_DOUBTFUL_IF_FAINT if FAINT in detection.findings else 1)
    ):
        raise BadInputError(
            f"{source.name}: the kernels cannot be separated from the background. Spread them on a plain "
            "background of another colour, or mark the region that holds them."
        )
    if len(areas_px2) > MAX_KERNELS:
        raise BadInputError(
            f"{source.name}: there are over {MAX_KERNELS:,} objects in this picture. Scan fewer at a time."
        )


def _no_kernels_error(source: Source, searched: NDArray[np.uint8]) -> BadInputError:
    where = " in the region of interest" if source.region else ""
    cause = ": it is almost black" if searched.max() <= BLACK_LEVEL else ""
    return BadInputError(f"{source.name}: no kernels were found{where}{cause}.")
