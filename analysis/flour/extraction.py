"""From a scan of flour to a row of features for each tile."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.extraction import Extraction, Finding, Pictures, Region, Source
from analysis.features import MM_PER_INCH, Features
from analysis.flour.descriptors import describe_tiles
from analysis.flour.pyramid import COLUMNS, TILE_LEVELS, TILES_PER_SIDE, pyramid_tiles
from analysis.flour.region import find_regions
from analysis.flour.specks import find_specks
from analysis.imaging.previews import make_overview
from analysis.readers.images import read_image

MIN_TILE_PX = 16
MIN_REGION_PX = MIN_TILE_PX * TILES_PER_SIDE[-1]
MAX_CLIPPED_SHARE = 0.05


def extract(source: Source) -> Extraction:
    """Find the flour in a scan, and measure its 21 tiles, its colour and its husk specks."""
    image = read_image(source.files[0])
    pixels, (dpi, conflict) = image.pixels, image.scale(source)
    region, heaps = _locate(source, pixels)
    flour, boxes = region.crop(pixels), pyramid_tiles(region)
    _check_exposure(source, flour)
    mm_per_px = MM_PER_INCH / dpi if dpi else None
    features = image.measure(lambda whole: Features(describe_tiles(region.crop(whole)), COLUMNS, mm_per_px))
    return Extraction(
        features=features,
        positions=np.array([(box.x + box.width // 2, box.y + box.height // 2) for box in boxes], np.int32),
        size_px=(pixels.shape[1], pixels.shape[0]),
        pictures=lambda: Pictures(make_overview(pixels), [_corners(box) for box in boxes]),
        mask=partial(_mask, pixels.shape[:2], boxes),
        findings=tuple(_findings(dpi, conflict, heaps)),
        facts=_facts(flour, region, features),
    )


def _locate(source: Source, pixels: NDArray[np.uint8]) -> tuple[Region, int]:
    """The region to measure, and how many heaps there were to choose from."""
    searched = source.region_within(pixels.shape)
    _check_size(source, searched)
    regions = find_regions(searched.crop(pixels))
    if not regions:
        what = "the region of interest" if source.region else "the scan"
        raise BadInputError(
            f"{source.name}: no flour was found. Either {what} is blank or shows only card, or there is "
            "too little flour. Scan very fine flour as a heap on a dark background."
        )
    region = regions[0]
    _check_size(source, region)
    return region._replace(x=region.x + searched.x, y=region.y + searched.y), len(regions)


def _check_size(source: Source, region: Region) -> None:
    if min(region.width, region.height) < MIN_REGION_PX:
        raise BadInputError(
            f"{source.name}: the region of flour is too small. It has {region.width} × {region.height} "
            f"pixels, and needs {MIN_REGION_PX} × {MIN_REGION_PX}. Spread more flour, or scan at a higher "
            "resolution."
        )


def _facts(flour: NDArray[np.uint8], region: Region, features: Features) -> dict[str, Any]:
    mm_per_px = features.mm_per_px
    area_cm2 = region.width * region.height * mm_per_px**2 / 100 if mm_per_px else None
    specks = find_specks(flour, mm_per_px)
    return {
        "region": region._asdict(),
        "area_cm2": area_cm2,
        "tile_levels": TILE_LEVELS.tolist(),
        "lab": {axis: float(features.column(f"lab_{axis}_mean")[0]) for axis in "lab"},
        "rgb": [round(mean) for mean in cv2.mean(flour[::4])[2::-1]],
        "specks": specks.total,
        "specks_per_cm2": specks.total / area_cm2 if area_cm2 else None,
        "speck_outlines": [np.add(outline, (region.x, region.y)).tolist() for outline in specks.outlines],
    }


def _findings(dpi: float | None, conflict: Finding | None, heaps: int) -> Iterator[Finding]:
    if conflict:
        yield conflict
    elif not dpi:
        yield Finding("no_scale", "The resolution is not known. Type the dpi to count husk specks per cm².")
    if heaps > 1:
        yield Finding("several_heaps", "There is more than one heap of flour. Only the largest was measured.")


def _check_exposure(source: Source, flour: NDArray[np.uint8]) -> None:
    if (clipped := (flour[::8, ::8] == 255).any(axis=2).mean()) > MAX_CLIPPED_SHARE:
        raise BadInputError(
            f"{source.name}: {clipped:.0%} of the flour is too bright for the scanner, so its colour and "
            "texture are lost. Turn automatic exposure off, and scan it again."
        )


def _corners(box: Region) -> NDArray[np.int32]:
    right, bottom = box.x + box.width - 1, box.y + box.height - 1
    return np.array([(box.x, box.y), (right, box.y), (right, bottom), (box.x, bottom)], np.int32)


def _mask(shape: tuple[int, ...], boxes: list[Region]) -> NDArray[np.uint16]:
    """The tiles' numbers as a picture. Only the smallest tiles show, since they cover the others."""
    mask = np.zeros(shape, np.uint16)
    for number, box in enumerate(boxes, 1):
        box.crop(mask)[:] = number
    return mask
