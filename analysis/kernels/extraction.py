"""Extract a scan of kernels: a row of descriptors for each, with its crop, outline and mask."""

import cmath
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.extraction import Excluded, Extraction, Finding, Pictures, Source
from analysis.features import MM_PER_INCH, Features
from analysis.imaging.patch import Patch
from analysis.imaging.previews import halve_picture, make_overview
from analysis.kernels.chalk import measure_greys
from analysis.kernels.descriptors import append_detail_descriptors, describe_kernels
from analysis.kernels.detection import MIN_DIAMETER_PX, Detection, find_kernels, find_single_kernel
from analysis.kernels.edits import apply_edits
from analysis.readers.images import read_image

GRAIN_DIAMETERS_MM = (1.0, 16.0)  # of a disc with the kernel's area: from small rapeseed to large beans

CROP_PX = 96


def extract(source: Source) -> Extraction:
    """Find the kernels of a picture and measure each. The rows are in reading order."""
    image = read_image(source.files[0])
    pixels = image.pixels
    region = source.region_within(pixels.shape)
    searched = region.crop(pixels)
    found = (
        Detection([find_single_kernel(searched)])
        if source.single_object
        else find_kernels(source, searched, region)
    )
    patches = [replace(patch, x=patch.x + region.x, y=patch.y + region.y) for patch in found.patches]
    edited = apply_edits(source.edits, pixels, region, patches, found.excluded)
    patches = edited.patches

    areas_px2 = [np.count_nonzero(patch.mask) for patch in patches]
    diameter_px = float(np.sqrt(4 / np.pi * np.median(areas_px2)))
    positions = np.array([patch.inner_point() for patch in patches], np.int32)
    order = _reading_order(positions, diameter_px)
    patches = [patches[row] for row in order]
    dpi, conflict = image.scale(source)
    return Extraction(
        features=image.measure(partial(_describe, patches, MM_PER_INCH / dpi if dpi else None)),
        positions=positions[order],
        size_px=(pixels.shape[1], pixels.shape[0]),
        pictures=partial(draw_pictures, pixels, patches),
        mask=partial(draw_mask, pixels.shape, patches),
        details=partial(measure_greys, pixels, patches),
        excluded=edited.excluded,
        edit_stamps={row: edited.stamps[index] for row, index in enumerate(order) if edited.stamps[index]},
        findings=(
            *found.findings,
            *edited.findings,
            *_scale_findings(dpi, conflict, diameter_px),
            *_crowding_findings(len(patches), edited.excluded),
        ),
    )


def _describe(patches: list[Patch], mm_per_px: float | None, pixels: NDArray[np.uint8]) -> Features:
    return append_detail_descriptors(describe_kernels(pixels, patches, mm_per_px), pixels, patches)


def _reading_order(positions: NDArray[np.int32], line_height_px: float) -> NDArray[np.intp]:
    """Left to right within lines, each of which starts at the highest kernel not yet in one."""
    tops: list[int] = []
    for y in np.sort(positions[:, 1]).tolist():
        if not tops or y > tops[-1] + line_height_px:
            tops.append(y)
    return np.lexsort((positions[:, 0], np.searchsorted(tops, positions[:, 1], side="right")))


def _scale_findings(dpi: float | None, conflict: Finding | None, diameter_px: float) -> Iterator[Finding]:
    smallest_mm, largest_mm = GRAIN_DIAMETERS_MM
    if conflict:
        yield conflict
    elif not dpi:
        yield Finding(
            "no_scale",
            "The resolution is not known, so sizes are in pixels. Type the dpi to get sizes in mm.",
        )
    elif not smallest_mm <= (diameter_mm := diameter_px * MM_PER_INCH / dpi) <= largest_mm:
        yield Finding(
            "implausible_size",
            f"At {dpi:g} dpi a typical kernel here is {diameter_mm:.1f} mm across. Check the resolution.",
        )
    if diameter_px < MIN_DIAMETER_PX:
        yield Finding(
            "coarse",
            f"A typical kernel is only {diameter_px:.0f} pixels across. That is too small to measure shape "
            "and texture. Scan at a higher resolution.",
        )


def _crowding_findings(measured: int, excluded: tuple[Excluded, ...]) -> Iterator[Finding]:
    clumped = sum(one.objects for one in excluded if one.reason == "clump")
    if clumped > 0.05 * (measured + clumped):
        yield Finding(
            "crowded",
            f"About {clumped} kernels lie in clumps that could not be split. Spread them out and scan again.",
        )


def draw_pictures(pixels_bgr: NDArray[np.uint8], patches: Sequence[Patch]) -> Pictures:
    """The overview of a scan, with each kernel's outline and upright crop."""
    outlines = [patch.outline() for patch in patches]
    return Pictures(make_overview(pixels_bgr), outlines, _upright_crops(pixels_bgr, outlines))


def draw_mask(shape: tuple[int, ...], patches: Sequence[Patch]) -> NDArray[np.uint16]:
    """A label picture: 0 for the background, and the row number + 1 on each kernel."""
    mask = np.zeros(shape[:2], np.uint16)
    for number, patch in enumerate(patches, 1):
        mask[patch.window][patch.mask] = number
    return mask


def _upright_crops(pixels_bgr: NDArray[np.uint8], outlines: Sequence[NDArray[np.int32]]) -> NDArray[np.uint8]:
    """Crop each kernel with its long axis vertical: (kernels, CROP_PX, CROP_PX, 3) RGB.

    All have one magnification, so that a half looks like a half. A rare long straw overflows its crop.
    """
    centres, axes, lengths_px = zip(*map(_long_axis, outlines), strict=True)
    px_per_crop_px = 1.15 * float(np.percentile(lengths_px, 95)) / CROP_PX
    shrunk = 1
    while px_per_crop_px >= 2 * shrunk:  # warping mixes only two pixels, and would skip the others
        pixels_bgr, shrunk = halve_picture(pixels_bgr), 2 * shrunk
    crops = np.empty((len(outlines), CROP_PX, CROP_PX, 3), np.uint8)
    for crop, centre, axis in zip(crops, centres, axes, strict=True):
        down = axis * px_per_crop_px / shrunk
        right = -1j * down
        corner = (centre + 0.5 + 0.5j) / shrunk - (0.5 + 0.5j) - (right + down) * (CROP_PX - 1) / 2
        to_scan = np.array([[right.real, down.real, corner.real], [right.imag, down.imag, corner.imag]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        cv2.warpAffine(pixels_bgr, to_scan, (CROP_PX, CROP_PX), crop, flags, cv2.BORDER_REPLICATE)
        cv2.cvtColor(crop, cv2.COLOR_BGR2RGB, dst=crop)
    return crops


def _long_axis(outline: NDArray[np.int32]) -> tuple[complex, complex, float]:
    """The middle of an outline and the unit vector along it, as x + iy, and its length in pixels."""
    moments = cv2.moments(outline)
    axis = cmath.rect(1, math.atan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"]) / 2)
    turned = (outline[:, 0] + 1j * outline[:, 1]) / axis
    low, high = complex(turned.real.min(), turned.imag.min()), complex(turned.real.max(), turned.imag.max())
    return (low + high) / 2 * axis, axis, (high - low).real + 1
