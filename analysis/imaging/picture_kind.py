"""Tell a picture of kernels from a picture of flour."""

from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.extraction import Region, Source
from analysis.features import MM_PER_INCH
from analysis.flour.region import find_regions
from analysis.readers.images import read_image

MAX_SIDE_PX = 800
MIN_CONTRAST_LAB = 12
MIN_KERNEL_MM, MAX_KERNEL_MM = 1.2, 20  # across; a husk speck is smaller, and a heap larger
MIN_KERNEL_PX = 12  # where there is no scale
MAX_KERNEL_SHARE = 0.04  # of the picture, where there is no scale
MIN_KERNELS = 3
MANY_KERNELS, CLEAR_KERNEL_PX = 10, 20  # so many objects of one such size are not crumbs or husk
MAX_FLOUR_RELIEF = 4.0  # in L*, between patches of a kernel's size; a pile of kernels has more


def read_picture_kind(source: Source) -> Literal["kernels", "flour"] | None:
    image = read_image(source.files[0])
    return picture_kind(image.pixels, image.scale(source).dpi)


def picture_kind(pixels_bgr: NDArray[np.uint8], dpi: float | None) -> Literal["kernels", "flour"] | None:
    """Return the pipeline that a picture is for, or None if it could be either.

    Flour is an even surface with nothing of a kernel's size on it or around it. A picture with no flour is
    for kernels, whose search then says if it is blank.
    """
    step = -(-max(pixels_bgr.shape) // MAX_SIDE_PX)
    lab = cv2.cvtColor(
        cv2.blur(pixels_bgr[::step, ::step].astype(np.float32), (3, 3)) / 255, cv2.COLOR_BGR2Lab
    )
    diameters_px = step * _object_diameters(lab)
    if dpi:
        least_px, most_px = (mm * dpi / MM_PER_INCH for mm in (MIN_KERNEL_MM, MAX_KERNEL_MM))
    else:
        least_px, most_px = MIN_KERNEL_PX, np.sqrt(4 / np.pi * MAX_KERNEL_SHARE * pixels_bgr[..., 0].size)
    kernels = diameters_px[(least_px <= diameters_px) & (diameters_px <= most_px)]
    large = diameters_px[diameters_px > most_px]
    if (dpi and len(kernels) >= MIN_KERNELS and not len(large)) or _are_many_alike(kernels):
        return "kernels"
    if not (regions := find_regions(pixels_bgr)):
        return "kernels"
    region = regions[0]
    fills_picture = (region.height, region.width) == pixels_bgr.shape[:2]
    if len(kernels) >= MIN_KERNELS:
        # They may be crumbs beside a heap, or with no scale, the husk in a flour.
        return None if fills_picture or (large**2).sum() > 2 * (kernels**2).sum() else "kernels"
    if not fills_picture and region.width < most_px / 2:
        return "kernels" if dpi and len(kernels) and not len(large) else None
    lightness = Region(*(max(side // step, 1) for side in region)).crop(lab)[..., 0]
    is_even = _relief(lightness, least_px / step) <= MAX_FLOUR_RELIEF
    is_close_up = not (dpi or fills_picture) and step == 1  # perhaps of one kernel
    return "flour" if is_even and not is_close_up and not (fills_picture and len(kernels)) else None


def _are_many_alike(diameters_px: NDArray[np.float64]) -> bool:
    if len(diameters_px) < MANY_KERNELS or (typical_px := np.median(diameters_px)) < CLEAR_KERNEL_PX:
        return False
    return bool(
        (np.abs(diameters_px / typical_px - 1) < 0.25).sum() >= max(MANY_KERNELS, len(diameters_px) / 2)
    )


def _object_diameters(lab: NDArray) -> NDArray[np.float64]:
    """Return the diameter, in pixels, of each thing that stands out from the colour of the picture's edge."""
    edge = np.concatenate([lab[0], lab[-1], lab[:, 0], lab[:, -1]])
    distance = np.linalg.norm(lab - np.median(edge, axis=0), axis=2).clip(max=255).astype(np.uint8)
    otsu, _ = cv2.threshold(distance, 0, 1, cv2.THRESH_OTSU)
    mask = cv2.medianBlur((distance > max(otsu, MIN_CONTRAST_LAB)).view(np.uint8), 3)
    areas = cv2.connectedComponentsWithStats(mask, connectivity=4)[2][1:, cv2.CC_STAT_AREA]
    return np.sqrt(4 / np.pi * areas)


def _relief(lightness: NDArray, kernel_px: float) -> float:
    """Return how much lightness varies between neighbouring patches of a kernel's size."""
    fine, coarse = (cv2.GaussianBlur(lightness, (0, 0), share * kernel_px) for share in (0.25, 2))
    return float(np.std(fine - coarse))
