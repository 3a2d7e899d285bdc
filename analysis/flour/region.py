"""Find the part of a picture that is flour and nothing else."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.filters import threshold_otsu

from analysis.extraction import Region

# The search runs on a map of cells, each judged from 4 × 4 of its pixels, so a large scan costs no more.
SAMPLES_PER_SIDE = 4
MOST_CELLS_PER_SIDE = 400

# Otsu's method cuts anything in two. The halves of one material lie 2.7 (noise) to 3.5 (a ramp of light)
# standard deviations apart, so only a much wider gap parts two materials.
LEAST_SEPARATION = 6.0
LEAST_SPREAD_LAB = 0.5

# Grain is the standard deviation within a cell, in grey levels. An empty scanner has some too, so a surface
# that lacks the colour of flour needs more of it.
LEAST_GRAIN = 0.8
LEAST_GRAIN_OF_ANY_COLOUR = 5.0
LEAST_LIGHTNESS = 15.0
LEAST_YELLOWNESS = 5.0

LEAST_HEAP_SHARE = 0.03  # of the picture; a smaller patch on flour is a lump or a husk
LEAST_BACKGROUND_EDGE_SHARE = 0.05  # of the picture's edge; a smaller notch in the flour is a husk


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
    def could_be_flour(self) -> bool:
        return self.grain >= LEAST_GRAIN and self.lightness >= LEAST_LIGHTNESS

    @property
    def looks_like_flour(self) -> bool:
        telling = self.yellowness >= LEAST_YELLOWNESS or self.grain >= LEAST_GRAIN_OF_ANY_COLOUR
        return self.could_be_flour and telling

    @property
    def lies_inside(self) -> bool:
        return self.edge_share < 0.5


def find_regions(pixels: NDArray[np.uint8]) -> list[Region]:
    """A square in each heap of flour in a BGR picture, the largest heap first.

    Flour from edge to edge gives the whole picture, and a blank scan gives nothing.
    """
    height, width = pixels.shape[:2]
    step = -(-max(height, width) // (SAMPLES_PER_SIDE * MOST_CELLS_PER_SIDE))
    lab, grain = _cells(pixels[::step, ::step])
    materials = _materials(lab, np.ones(grain.shape, bool), cuts=2)
    surfaces = [surface for material in materials for surface in _surfaces(material, lab, grain)]
    filled = [_without_holes(heap.mask) for heap in _heaps(surfaces)]
    return [
        Region(0, 0, width, height) if mask.all() else _square(mask, step * SAMPLES_PER_SIDE)
        for mask in filled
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
    """Part the cells by Otsu's threshold, on whichever of L*, a* and b* parts them best.

    Cream flour on a white lid differs in b* more than in L*. A second cut sets labels and dishes apart.
    """
    if cuts == 0:
        return [within]
    separations, thresholds = zip(*(_otsu(lab[..., channel][within]) for channel in range(3)), strict=True)
    best = int(np.argmax(separations))
    if separations[best] < LEAST_SEPARATION:
        return [within]
    above = lab[..., best] > thresholds[best]
    return [part for half in (above, ~above) for part in _materials(lab, within & half, cuts - 1)]


def _otsu(values: NDArray[np.float32]) -> tuple[float, float]:
    """How many standard deviations apart Otsu's two classes lie, and the threshold between them."""
    if np.ptp(values) < LEAST_SPREAD_LAB:
        return 0.0, 0.0
    threshold = float(threshold_otsu(values))
    low, high = values[values <= threshold], values[values > threshold]
    spread = max(np.sqrt((low.var() + high.var()) / 2), LEAST_SPREAD_LAB)
    return float((high.mean() - low.mean()) / spread), threshold


def _surfaces(
    material: NDArray[np.bool_], lab: NDArray[np.float32], grain: NDArray[np.float32]
) -> list[Surface]:
    """A material's few largest patches, without threads and the blended rims of other things."""
    solid = cv2.morphologyEx(material.astype(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(solid, connectivity=4)
    cells = stats[:, cv2.CC_STAT_AREA]
    surfaces = []
    for label in 1 + np.argsort(-cells[1:])[:4]:
        mask = labels == label
        lightness, _, yellowness = np.median(lab[mask], axis=0)
        edge_share = float(_edge(mask).mean())
        surfaces.append(
            Surface(mask, int(cells[label]), edge_share, lightness, yellowness, float(np.median(grain[mask])))
        )
    return surfaces


def _heaps(surfaces: list[Surface]) -> list[Surface]:
    """The surfaces that are portions of flour, largest first."""
    # Something white and fine counts only where it lies on a background, since an empty lid looks the same.
    flours = [surface for surface in surfaces if surface.looks_like_flour] or [
        surface for surface in surfaces if surface.could_be_flour and surface.lies_inside
    ]
    flours.sort(key=lambda surface: -surface.cells)
    # Card and wood look like flour too, but then the flour is what lies on them.
    heaps = [heap for heap in flours if heap.lies_inside and heap.cells >= LEAST_HEAP_SHARE * heap.mask.size]
    return heaps or flours[:1]


def _without_holes(flour: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Everything but the background, which is what runs along the picture's edge for some way."""
    count, gaps = cv2.connectedComponents((~flour).astype(np.uint8))
    edge = _edge(gaps)
    is_background = np.bincount(edge, minlength=count) >= LEAST_BACKGROUND_EDGE_SHARE * len(edge)
    return flour | ~is_background[gaps]


def _edge(cells: np.ndarray) -> np.ndarray:
    return np.concatenate([cells[0], cells[-1], cells[:, 0], cells[:, -1]])


def _square(heap: NDArray[np.bool_], cell_px: int) -> Region:
    """The largest square about the heap's centre of mass, kept a cell away from its contour."""
    reach = cv2.distanceTransform(np.pad(heap, 1).astype(np.uint8), cv2.DIST_C, 3)[1:-1, 1:-1]
    row, column = np.argwhere(heap).mean(axis=0).round().astype(int)
    if reach[row, column] < reach.max() / 2:  # a crescent's centre of mass lies near its rim, or beyond
        row, column = np.unravel_index(reach.argmax(), reach.shape)
    half = max(int(reach[row, column]) - 2, 0)
    side_px = (2 * half + 1) * cell_px
    return Region(int(column - half) * cell_px, int(row - half) * cell_px, side_px, side_px)
