"""From a picture of kernels to a row of descriptors for each."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.extraction import Excluded, Extraction, Finding, Region, Source
from analysis.features import MM_PER_INCH
from analysis.imaging.patch import Patch
from analysis.kernels.descriptors import describe
from analysis.kernels.details import with_details
from analysis.kernels.pictures import draw_mask, draw_pictures
from analysis.kernels.segmentation import segment
from analysis.kernels.single import find_single
from analysis.kernels.tracing import trace
from analysis.kernels.triage import accept, triage
from analysis.readers.images import read_image

GRAIN_DIAMETERS_MM = (1.0, 16.0)  # of a disc with the kernel's area: from small rapeseed to large beans
COARSEST_DIAMETER_PX = 16
DUST_COVER = 0.001  # tiny specks that cover less of the picture than this are an empty glass
FEW_KERNELS = 5
MOST_KERNELS = np.iinfo(np.uint16).max  # what a mask can number


def extract(source: Source) -> Extraction:
    image = read_image(source.files[0])
    pixels = image.pixels
    region = source.region_within(pixels.shape)
    searched = region.crop(pixels)
    excluded: list[Excluded] = []
    if source.single_object:
        patches = [find_single(searched)]
    else:
        patches, excluded = _find_kernels(source, searched, region)
    patches = [replace(patch, x=patch.x + region.x, y=patch.y + region.y) for patch in patches]

    areas_px2 = [np.count_nonzero(patch.mask) for patch in patches]
    diameter_px = float(np.sqrt(4 / np.pi * np.median(areas_px2)))
    positions = np.array([_inner_point(patch) for patch in patches], np.int32)
    order = _reading_order(positions, diameter_px)
    patches = [patches[row] for row in order]
    dpi = source.dpi or image.dpi
    return Extraction(
        features=with_details(describe(pixels, patches, MM_PER_INCH / dpi if dpi else None), pixels, patches),
        positions=positions[order],
        size_px=(pixels.shape[1], pixels.shape[0]),
        pictures=partial(draw_pictures, pixels, patches),
        mask=partial(draw_mask, pixels.shape, patches),
        excluded=tuple(excluded),
        findings=(*_scale_findings(dpi, diameter_px), *_crowding_findings(len(patches), excluded)),
    )


def _find_kernels(
    source: Source, searched: NDArray[np.uint8], region: Region
) -> tuple[list[Patch], list[Excluded]]:
    """Patches in the coordinates of `searched`, and what was excluded in those of the whole picture."""
    found = segment(searched)
    if found is None:
        raise _no_kernels(source)
    points = [((x - region.x) // found.step, (y - region.y) // found.step) for x, y in source.accepted]
    verdicts = accept(triage(found), points)
    measured = [verdict.piece for verdict in verdicts if not verdict.reason]
    measured_share = sum(piece.area for piece in measured) / found.foreground.mask.size
    if found.covered_share - measured_share > 0.5 and len(measured) < FEW_KERNELS:
        raise BadInputError(
            f"{source.name}: the kernels cannot be told from the background. "
            "Spread them on a plain background of another colour, or mark the region that holds them."
        )
    is_dust = found.typical.width * found.step < COARSEST_DIAMETER_PX and measured_share < DUST_COVER
    if is_dust or not measured:
        raise _no_kernels(source)
    if len(measured) > MOST_KERNELS:
        raise BadInputError(f"{source.name}: there are over {MOST_KERNELS:,} objects in this picture.")
    corner = np.array((region.x, region.y), np.int32) + found.step // 2
    excluded = [
        Excluded(
            reason,
            (Patch(0, 0, piece.mask > 0).outline() + piece.contour.min(axis=0)) * found.step + corner,
            objects,
        )
        for piece, reason, objects in verdicts
        if reason
    ]
    return trace(searched, found.step, found.foreground, measured), excluded


def _no_kernels(source: Source) -> BadInputError:
    where = " in the region of interest" if source.region else ""
    return BadInputError(f"{source.name}: no kernels were found{where}.")


def _inner_point(patch: Patch) -> tuple[int, int]:
    """The middle of the box if that is well inside, as in any convex kernel; else the deepest pixel."""
    height, width = patch.mask.shape
    y, x, margin = height // 2, width // 2, min(height, width) // 10
    if not patch.mask[y - margin : y + margin + 1, x - margin : x + margin + 1].all():
        depth = cv2.distanceTransform(np.pad(patch.mask, 1).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_3)
        x, y = cv2.minMaxLoc(depth[1:-1, 1:-1])[3]
    return patch.x + x, patch.y + y


def _reading_order(positions: NDArray[np.int32], line_height_px: float) -> NDArray[np.intp]:
    """Left to right within lines, each of which starts at the highest kernel not yet in one."""
    tops: list[int] = []
    for y in np.sort(positions[:, 1]).tolist():
        if not tops or y > tops[-1] + line_height_px:
            tops.append(y)
    return np.lexsort((positions[:, 0], np.searchsorted(tops, positions[:, 1], side="right")))


def _scale_findings(dpi: float | None, diameter_px: float) -> Iterator[Finding]:
    smallest_mm, largest_mm = GRAIN_DIAMETERS_MM
    if not dpi:
        yield Finding("no_scale", "The resolution is not known, so sizes are in pixels. Give the dpi for mm.")
    elif not smallest_mm <= (diameter_mm := diameter_px * MM_PER_INCH / dpi) <= largest_mm:
        yield Finding(
            "implausible_size",
            f"At {dpi:g} dpi a typical kernel here is {diameter_mm:.1f} mm across. Check the resolution.",
        )
    if diameter_px < COARSEST_DIAMETER_PX:
        yield Finding(
            "coarse",
            f"A typical kernel is only {diameter_px:.0f} pixels across, too few for shape and texture. "
            "Scan at a higher resolution.",
        )


def _crowding_findings(measured: int, excluded: list[Excluded]) -> Iterator[Finding]:
    clumped = sum(one.objects for one in excluded if one.reason == "clump")
    if clumped > 0.05 * (measured + clumped):
        yield Finding(
            "crowded",
            f"About {clumped} kernels lie in clumps that could not be split. Spread them out and scan again.",
        )
