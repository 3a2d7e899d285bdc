"""Find the square of a picture that shows only flour."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.extraction import Region
from analysis.flour.pyramid import TILES_PER_SIDE
from analysis.flour.specks import find_specks, robust_deviation

# The search runs on a map of cells, each judged from 4 × 4 of its pixels, so a large scan costs no more.
SAMPLES_PER_SIDE = 4
MAX_CELLS_PER_SIDE = 400

# Otsu's method always finds two classes. The halves of one material lie two or three standard deviations
# apart, so only a much wider gap means two materials.
MIN_SEPARATION = 6.0
MIN_SPREAD_LAB = 0.5
# A heap thins out towards its contour, and the background shows through. Such cells are left out: those this
# far from the heap's colour, and this many times as far as its typical cell.
THIN_DISTANCE_LAB, THIN_DISTANCE_RATIO = 4.0, 5.0

# Grain is the standard deviation within a cell, in grey levels. An empty scanner has some too, so the less
# a surface has the yellowness (b*) of flour, the more grain it needs.
YELLOWNESS, MIN_GRAIN = (4.0, 12.0), (5.0, 0.8)
MIN_LIGHTNESS, MIN_ROAST_YELLOWNESS = 15.0, 6.0  # a darker surface is a black lid, unless it is brown
# A sheet of card has the colour of flour, and a little grain and mottle from its fibres. So a rectangle, or a
# surface from edge to edge, needs more. These are shares of its brightness.
SHEET_GRAIN, SHEET_MOTTLE = 0.015, 0.004
MIN_BRIGHTNESS = 100  # grey levels; noise does not shrink with a darker surface
MIN_RECTANGLE_FILL = 0.95
MIN_SPECKS = 30  # they must also be spread over most tiles, unlike dust on a lid

MIN_TINT_LAB = -5.0  # in a* and b*: cloth and card are mottled too, but no flour is green or blue
MAX_PATCHES = 4
MIN_HEAP_SHARE = 0.03  # of the picture; a smaller dark patch on flour is a husk
MIN_BACKGROUND_EDGE_SHARE = 0.05  # of the picture's edge; a smaller notch in the flour is a husk


@dataclass(frozen=True)
class Surface:
    """A connected patch of one material."""

    mask: NDArray[np.bool_]
    cells: int
    edge_share: float
    lightness: float
    yellowness: float
    grain: float

    @property
    def looks_like_flour(self) -> bool:
        return bool(self.grain >= np.interp(self.yellowness, YELLOWNESS, MIN_GRAIN))

    @property
    def could_be_flour(self) -> bool:
        return self.grain >= min(MIN_GRAIN) or self.yellowness >= min(YELLOWNESS)

    @property
    def lies_inside(self) -> bool:
        return self.edge_share < 0.5

    def is_husk_on(self, other: "Surface") -> bool:
        is_small = self.cells < MIN_HEAP_SHARE * self.mask.size
        return is_small and self.lightness < other.lightness and other.yellowness >= min(YELLOWNESS)


def find_regions(pixels: NDArray[np.uint8]) -> list[Region]:
    """Return a square inside each heap of flour in a BGR picture, the largest heap first.

    Flour from edge to edge gives the whole picture, and a blank scan gives an empty list.
    """
    height, width = pixels.shape[:2]
    step = -(-max(height, width) // (SAMPLES_PER_SIDE * MAX_CELLS_PER_SIDE))
    samples = pixels[::step, ::step]
    lab, grain = _cells(samples)
    materials = _materials(lab, np.ones(grain.shape, bool), cuts=2)
    surfaces = [_surface(patch, lab, grain) for material in materials for patch in _patches(material)]
    heaps = _heaps(surfaces)
    if _lie_side_by_side(surfaces) or (not heaps and _is_smooth_powder(samples, lab)):
        return [Region(0, 0, width, height)]
    return [
        Region(0, 0, width, height)
        if _without_holes(heap.mask).all()
        else _square(_without_holes(_thick_part(heap.mask, lab)), step * SAMPLES_PER_SIDE)
        for heap in heaps
        if not _is_sheet(heap, samples)
    ]


def _cells(samples: NDArray[np.uint8]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Each cell's L*a*b* colour, with specks smoothed away, and its grain."""
    rows, columns = (max(side // SAMPLES_PER_SIDE, 1) for side in samples.shape[:2])
    colour = samples[: rows * SAMPLES_PER_SIDE, : columns * SAMPLES_PER_SIDE].astype(np.float32)

    def averaged(values: np.ndarray) -> np.ndarray:
        return cv2.resize(values, (columns, rows), interpolation=cv2.INTER_AREA)

    grey = cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)
    grain = np.sqrt(np.maximum(averaged(grey**2) - averaged(grey) ** 2, 0))
    lab = cv2.cvtColor(cv2.medianBlur(averaged(colour), 3) / 255, cv2.COLOR_BGR2Lab)
    return np.asarray(lab, np.float32), grain


def _materials(lab: NDArray[np.float32], within: NDArray[np.bool_], cuts: int) -> list[NDArray[np.bool_]]:
    """Split the cells into materials by Otsu's threshold, on whichever of L*, a* and b* separates best.

    Cream flour on a white lid differs in b* more than in L*. A second cut separates labels and dishes.
    """
    if cuts == 0:
        return [within]
    candidates = [(*_otsu(lab[..., channel][within]), channel) for channel in range(3)]
    for separation, threshold, channel in sorted(candidates, reverse=True):
        above = lab[..., channel] > threshold
        halves = (within & above, within & ~above)
        if separation >= MIN_SEPARATION and not any(map(_is_scattered, halves)):
            return [part for half in halves for part in _materials(lab, half, cuts - 1)]
    return [within]


def _is_scattered(material: NDArray[np.bool_]) -> bool:
    """Whether a material lies mostly in many small pieces. Bran does, and is part of the flour."""
    return bool(sum((patch & material).sum() for patch in _patches(material)) <= material.sum() / 2)


def _patches(material: NDArray[np.bool_]) -> list[NDArray[np.bool_]]:
    """The few largest connected parts, without threads and the blended rims of other things."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(_smoothed(material).view(np.uint8), connectivity=4)
    return [labels == label for label in 1 + np.argsort(-stats[1:, cv2.CC_STAT_AREA])[:MAX_PATCHES]]


def _smoothed(cells: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return cv2.medianBlur(cells.view(np.uint8), 5) > 0


def _otsu(values: NDArray[np.float32]) -> tuple[float, float]:
    """How many standard deviations apart Otsu's two classes lie, and the threshold between them."""
    if (span := np.ptp(values)) < MIN_SPREAD_LAB:
        return 0.0, 0.0
    # OpenCV's, since importing scikit-image's takes longer than measuring a scan.
    bins = np.minimum((values - values.min()) / span * 256, 255).astype(np.uint8)
    threshold = float(values.min() + (cv2.threshold(bins, 0, 1, cv2.THRESH_OTSU)[0] + 0.5) / 256 * span)
    low, high = values[values <= threshold], values[values > threshold]
    # Medians, because the blended cells between two materials would widen both.
    spread = max(np.hypot(robust_deviation(low), robust_deviation(high)) / np.sqrt(2), MIN_SPREAD_LAB)
    return float((np.median(high) - np.median(low)) / spread), threshold


def _surface(mask: NDArray[np.bool_], lab: NDArray[np.float32], grain: NDArray[np.float32]) -> Surface:
    lightness, _, yellowness = np.median(lab[mask], axis=0)
    edge_share = float(_edge(mask).mean())
    return Surface(mask, int(mask.sum()), edge_share, lightness, yellowness, float(np.median(grain[mask])))


def _lie_side_by_side(surfaces: list[Surface]) -> bool:
    """Whether all surfaces are shades of flour that reach the edge, so that none is a heap on another."""
    return len(surfaces) > 1 and all(
        one.looks_like_flour and one.yellowness >= min(YELLOWNESS) and one.edge_share > 0 for one in surfaces
    )


def _is_smooth_powder(samples: NDArray[np.uint8], lab: NDArray[np.float32]) -> bool:
    """Whether a picture with almost no grain is flour from edge to edge, and not an empty lid."""
    lightness, redness, yellowness = np.median(lab, axis=(0, 1))
    if _is_black(lightness, yellowness) or min(redness, yellowness) < MIN_TINT_LAB:
        return False
    return _has_lumps_or_husk(samples, yellowness)


def _is_sheet(surface: Surface, samples: NDArray[np.uint8]) -> bool:
    """Whether a surface is card or a label: a rectangle with none of the texture of flour."""
    filled = _without_holes(surface.mask).view(np.uint8)
    outline = max(cv2.findContours(filled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=len)
    if cv2.contourArea(outline) < MIN_RECTANGLE_FILL * np.prod(cv2.minAreaRect(outline)[1]):
        return False
    inside = Region(*(SAMPLES_PER_SIDE * side for side in cv2.boundingRect(outline))).crop(samples)
    return surface.grain < SHEET_GRAIN * _brightness(inside) and not _has_lumps_or_husk(
        inside, surface.yellowness
    )


def _has_lumps_or_husk(samples: NDArray[np.uint8], yellowness: float) -> bool:
    """A sensor's noise averages out within a cell, but a powder's lumps do not."""
    return _mottle(samples) >= SHEET_MOTTLE * _brightness(samples) or bool(
        yellowness >= min(YELLOWNESS) and _is_speckled(np.ascontiguousarray(samples))
    )


def _brightness(samples: NDArray[np.uint8]) -> float:
    return max(float(np.median(samples[::SAMPLES_PER_SIDE, ::SAMPLES_PER_SIDE, 1])), MIN_BRIGHTNESS)


def _is_black(lightness: float, yellowness: float) -> bool:
    return lightness < MIN_LIGHTNESS and yellowness < MIN_ROAST_YELLOWNESS


def _mottle(samples: NDArray[np.uint8]) -> float:
    """How far cells differ from those around them, in grey levels, ignoring the scanner's streaks."""
    grey = cv2.cvtColor(samples.astype(np.float32), cv2.COLOR_BGR2GRAY)
    size = [max(side // SAMPLES_PER_SIDE, 1) for side in grey.shape[::-1]]
    cells = cv2.medianBlur(cv2.resize(grey, size, interpolation=cv2.INTER_AREA), 3)
    lumps = np.asarray(cells - cv2.blur(cells, (9, 9)), np.float32)
    for axis in (0, 1):
        lumps -= np.median(lumps, axis, keepdims=True)
    return robust_deviation(lumps)


def _is_speckled(samples: NDArray[np.uint8]) -> bool:
    """Whether there are many husk specks, spread over most of the tiles."""
    specks, parts = find_specks(samples, None), TILES_PER_SIDE[-1]
    holding = {tuple(outline[0] * parts // samples.shape[1::-1]) for outline in specks.outlines}
    return specks.total >= MIN_SPECKS and len(holding) >= 0.75 * parts**2


def _heaps(surfaces: list[Surface]) -> list[Surface]:
    """The surfaces that are portions of flour, largest first."""
    lit = [one for one in surfaces if not _is_black(one.lightness, one.yellowness)]
    lit.sort(key=lambda one: -one.cells)
    # Something pale and fine counts only where it lies on a background, since an empty lid looks the same.
    flours = [one for one in lit if one.looks_like_flour] or [
        one for one in lit if one.could_be_flour and one.lies_inside
    ]
    # Card and wood look like flour too, but then the flour is what lies on them.
    return [one for one in flours if one.lies_inside and not one.is_husk_on(flours[0])] or flours[:1]


def _thick_part(heap: NDArray[np.bool_], lab: NDArray[np.float32]) -> NDArray[np.bool_]:
    """The heap without its thin rim, where the background shows through."""
    distance = np.linalg.norm(lab - np.median(lab[heap], axis=0), axis=2)
    limit = max(THIN_DISTANCE_LAB, THIN_DISTANCE_RATIO * np.median(distance[heap]))
    thick = heap & _smoothed(distance <= limit)
    return thick if thick.any() else heap


def _without_holes(flour: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The flour with its holes filled. A gap is background only if it covers enough of the picture's edge."""
    count, gaps = cv2.connectedComponents((~flour).astype(np.uint8))
    edge = _edge(gaps)
    is_background = np.bincount(edge, minlength=count) >= MIN_BACKGROUND_EDGE_SHARE * len(edge)
    return flour | ~is_background[np.asarray(gaps, np.intp)]


def _edge(cells: np.ndarray) -> np.ndarray:
    return np.concatenate([cells[0], cells[-1], cells[:, 0], cells[:, -1]])


def _square(heap: NDArray[np.bool_], cell_px: int) -> Region:
    """The largest square about the heap's centre of mass that stays one cell inside its contour.

    It is shrunk to a length with a fast FFT: tiles whose side is a large prime take five times as long.
    """
    reach = cv2.distanceTransform(np.pad(heap, 1).astype(np.uint8), cv2.DIST_C, 3)[1:-1, 1:-1]
    row, column = np.argwhere(heap).mean(axis=0).round().astype(int)
    if reach[row, column] < reach.max() / 2:  # a crescent's centre of mass lies near its rim, or beyond
        row, column = np.unravel_index(reach.argmax(), reach.shape)
    half = max(int(reach[row, column]) - 2, 0)
    room_px, parts = (2 * half + 1) * cell_px, TILES_PER_SIDE[-1]
    side_px = parts * _fast_fft_length(room_px // parts)
    left, top = (int(middle - half) * cell_px + (room_px - side_px) // 2 for middle in (column, row))
    return Region(left, top, side_px, side_px)


def _fast_fft_length(limit: int) -> int:
    """Return the largest length up to `limit` that has no prime factor above 11."""
    return next((length for length in range(limit, 0, -1) if (2 * 3 * 5 * 7 * 11) ** 20 % length == 0), 0)
