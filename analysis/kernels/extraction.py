"""From a picture of kernels to a row of descriptors for each."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from analysis.extraction import Excluded, Extraction, Finding, Source
from analysis.features import MM_PER_INCH
from analysis.kernels.descriptors import describe
from analysis.kernels.details import with_details
from analysis.kernels.finding import Found, find_kernels
from analysis.kernels.pictures import draw_mask, draw_pictures
from analysis.kernels.single import find_single
from analysis.kernels.triage import COARSEST_DIAMETER_PX
from analysis.readers.images import read_image

GRAIN_DIAMETERS_MM = (1.0, 16.0)  # of a disc with the kernel's area: from small rapeseed to large beans


def extract(source: Source) -> Extraction:
    """Find the kernels of a picture and measure each. The rows are in reading order."""
    image = read_image(source.files[0])
    pixels = image.pixels
    region = source.region_within(pixels.shape)
    searched = region.crop(pixels)
    found = Found([find_single(searched)]) if source.single_object else find_kernels(source, searched, region)
    patches = [replace(patch, x=patch.x + region.x, y=patch.y + region.y) for patch in found.patches]

    areas_px2 = [np.count_nonzero(patch.mask) for patch in patches]
    diameter_px = float(np.sqrt(4 / np.pi * np.median(areas_px2)))
    positions = np.array([patch.inner_point() for patch in patches], np.int32)
    order = _reading_order(positions, diameter_px)
    patches = [patches[row] for row in order]
    dpi = source.dpi or image.dpi
    return Extraction(
        features=with_details(describe(pixels, patches, MM_PER_INCH / dpi if dpi else None), pixels, patches),
        positions=positions[order],
        size_px=(pixels.shape[1], pixels.shape[0]),
        pictures=partial(draw_pictures, pixels, patches),
        mask=partial(draw_mask, pixels.shape, patches),
        excluded=found.excluded,
        findings=(
            *found.findings,
            *_scale_findings(dpi, diameter_px),
            *_crowding_findings(len(patches), found.excluded),
        ),
    )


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


def _crowding_findings(measured: int, excluded: tuple[Excluded, ...]) -> Iterator[Finding]:
    clumped = sum(one.objects for one in excluded if one.reason == "clump")
    if clumped > 0.05 * (measured + clumped):
        yield Finding(
            "crowded",
            f"About {clumped} kernels lie in clumps that could not be split. Spread them out and scan again.",
        )
