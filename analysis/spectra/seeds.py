"""Find seeds in a few bands of reflectance, on a belt or tray darker or brighter than they are."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.imaging.patch import Patch
from analysis.jit import cached_njit
from analysis.pipeline import Lazy
from analysis.spectra.clutter import shadow_pixels, sheet_pixels
from analysis.spectra.pixels import LEVELS_PER_UNIT

SPECK_PX = 100  # smaller objects are dust, unless the seeds themselves are under twice this size
MIN_SEED_PX = 30
MIN_CONTRAST = 0.03 * LEVELS_PER_UNIT
MIN_SEED_LEVEL = 0.15 * LEVELS_PER_UNIT  # where it has no colour; a belt or a shadow is darker
CLUTTER_SEEDS = 5  # a colourless object of this many seeds' area is a tray or a white tile
INSPECTED_OBJECTS = 8
MIN_SHADOW_SHARE = 0.02
MIN_SHADED_LEVEL = 0.5 * LEVELS_PER_UNIT  # on a darker background, a shadow is too faint to join its seed
SEED_SOLIDITY = 0.93

_split_touching = Lazy("analysis.spectra.touching:split_touching_seeds")  # slow to import, and seldom needed


@dataclass(frozen=True)
class Seeds:
    labels: NDArray[np.int32]  # (lines, samples): seeds and specks
    numbers: NDArray[np.intp]  # each seed's label, in the order scanned
    boxes: NDArray[np.int32]  # (seeds, 4) as x, y, width, height
    areas_px: NDArray[np.int32]
    centres: NDArray[np.int32]  # (seeds, 2) as x, y
    specks: int

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, kept: NDArray[np.bool_]) -> "Seeds":
        rows = (self.numbers[kept], self.boxes[kept], self.areas_px[kept], self.centres[kept])
        return Seeds(self.labels, *rows, self.specks)

    def mask(self) -> NDArray[np.uint16]:
        """0 for the background, else the seed's row + 1."""
        mask = np.zeros(self.labels.shape, np.uint16)
        for row, (x, y, width, height) in enumerate(self.boxes.tolist()):
            box = np.s_[y : y + height, x : x + width]
            mask[box][self.labels[box] == self.numbers[row]] = row + 1
        return mask

    def patch(self, row: int) -> Patch:
        x, y, width, height = self.boxes[row].tolist()
        return Patch(x, y, self.labels[y : y + height, x : x + width] == self.numbers[row])

    def positions(self) -> NDArray[np.int32]:
        """A pixel inside each seed: its centre, unless touching seeds curve around that."""
        positions = self.centres.copy()
        for row in np.flatnonzero(self.labels[positions[:, 1], positions[:, 0]] != self.numbers):
            patch = self.patch(int(row))
            depth = cv2.distanceTransform(np.pad(patch.mask, 1).astype(np.uint8), cv2.DIST_L1, 3)
            y, x = np.unravel_index(depth.argmax(), depth.shape)
            positions[row] = patch.x + x - 1, patch.y + y - 1
        return positions


def edge_pixels(probe: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return np.concatenate([probe[:, 0], probe[:, -1], probe[:, :, 0], probe[:, :, -1]], axis=1)


def find_seeds(probe: NDArray[np.uint8]) -> Seeds:
    """Segment the seeds in `probe`, (bands, lines, samples). The background is the median of its edge."""
    edge = edge_pixels(probe)
    background = np.median(edge, axis=1)
    noise = float(np.median(np.abs(edge - background[:, None]).mean(axis=0)))
    contrast = _contrast(probe, background)
    seeds = _objects(contrast, noise)
    if not len(seeds):
        return seeds
    seeds = _resegment_if_background(seeds, probe, background, contrast, noise)
    if _erase_clutter(seeds, probe, background):
        _, labels = cv2.connectedComponents((seeds.labels > 0).view(np.uint8), connectivity=8)
        seeds = _seeds_in(np.asarray(labels, np.int32))
    if _may_touch(seeds):
        _split_touching(seeds.labels, contrast)
        return _seeds_in(seeds.labels)
    return seeds


def _resegment_if_background(
    seeds: Seeds,
    probe: NDArray[np.uint8],
    background: NDArray[np.floating],
    contrast: NDArray[np.uint8],
    noise: float,
) -> Seeds:
    """Segment again if the largest object is a tray, a white tile or the gaps between seeds."""
    largest = seeds.patch(int(seeds.areas_px.argmax()))
    height, width = largest.mask.shape
    box = probe[:, largest.y : largest.y + height, largest.x : largest.x + width]
    colour = np.median(box[:, largest.mask], axis=1)
    if not _is_colourless(colour):
        return seeds
    if colour.mean() < min(background.mean(), MIN_SEED_LEVEL) and not _is_colourless(background):
        # Grain fills the picture up to its edge, and what was found are the gaps.
        return _objects(_contrast(probe, colour), 0)
    coloured = _objects(np.minimum(contrast, _colourfulness(probe)), noise)
    if len(coloured) and largest.mask.sum() >= CLUTTER_SEEDS * np.median(coloured.areas_px):
        return coloured
    return seeds


def _erase_clutter(seeds: Seeds, probe: NDArray[np.uint8], background: NDArray[np.floating]) -> bool:
    """Erase trays, labels and shadows from the seeds' labels. Return whether there were any."""
    rows = np.argsort(-seeds.areas_px).tolist()
    largest = [seeds.patch(row) for row in rows[:INSPECTED_OBJECTS]]
    clutter = [(one, sheet_pixels(probe, one, [p for p in largest if p is not one])) for one in largest]
    if background.mean() > MIN_SHADED_LEVEL:
        shadows = [(one, shadow_pixels(probe, one, background)) for one, sheet in clutter if sheet is None]
        # A shadow enlarges its seed, so if the largest have none, the rest need no look.
        if any(shadow.sum() > MIN_SHADOW_SHARE * one.mask.sum() for one, shadow in shadows):
            rest = map(seeds.patch, rows[INSPECTED_OBJECTS:])
            clutter += [*shadows, *((one, shadow_pixels(probe, one, background)) for one in rest)]
    found = [(one, pixels) for one, pixels in clutter if pixels is not None and pixels.any()]
    for one, pixels in found:
        seeds.labels[one.window][pixels] = 0
    return bool(found)


def _may_touch(seeds: Seeds) -> bool:
    """Whether any of the largest objects has the notches that touching seeds leave."""
    largest = (seeds.patch(int(row)) for row in np.argsort(-seeds.areas_px)[:INSPECTED_OBJECTS])
    return any(one.solidity < SEED_SOLIDITY for one in largest)


def _is_colourless(colour: NDArray[np.floating]) -> bool:
    """Whether a spectrum is flat, as black, grey and white are. Grain is not, in visible or NIR light."""
    return bool(np.ptp(colour) <= MIN_CONTRAST + 0.1 * colour.mean())


def _colourfulness(probe: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return probe.max(axis=0) - probe.min(axis=0)


def _contrast(probe: NDArray[np.uint8], background: NDArray[np.floating]) -> NDArray[np.uint8]:
    """The mean absolute difference from the background."""
    total = np.zeros(probe.shape[1:], np.uint16)
    for band, level in zip(probe, background, strict=True):
        total += cv2.absdiff(band, np.full_like(band, level))
    return (total // len(probe)).astype(np.uint8)


def _foreground(contrast: NDArray[np.uint8], noise: float) -> NDArray[np.bool_]:
    # Otsu's method splits even an empty belt in two, hence the floor.
    floor = max(MIN_CONTRAST, 4 * noise)
    otsu = max(floor, cv2.threshold(contrast, 0, 1, cv2.THRESH_OTSU)[0])
    # It also suits only the commonest seeds, so a dim one, perhaps mouldy, is cut at a level of its own.
    low = max(floor, otsu / 4)
    faint = contrast > int(low)
    pixels = np.flatnonzero(faint)
    _, regions = cv2.connectedComponents(faint.view(np.uint8), connectivity=8)
    labels = np.asarray(regions, np.int32).ravel()[pixels] - 1
    values, areas = contrast.ravel()[pixels], np.bincount(labels)
    levels = np.bincount(labels, values) / areas
    # A stain or a shadow fades into the belt, or is larger than any seed.
    seed_px = _typical_area(areas[levels > otsu]) or np.inf
    is_seed = (levels > 1.5 * low) & (areas < 3 * seed_px)
    cuts = np.where(is_seed, np.minimum(otsu, 0.7 * levels), otsu)
    faint.ravel()[pixels] = values > cuts[labels]
    return faint


def _objects(contrast: NDArray[np.uint8], noise: float) -> Seeds:
    _, labels = cv2.connectedComponents(_foreground(contrast, noise).view(np.uint8), connectivity=8)
    return _seeds_in(np.asarray(labels, np.int32))


def _seeds_in(labels: NDArray[np.int32]) -> Seeds:
    corners, areas, sums = _measure(labels, int(labels.max()) + 1)
    numbers = np.flatnonzero(areas >= np.clip(_typical_area(areas[1:]) / 2, MIN_SEED_PX, SPECK_PX))
    numbers = numbers[np.lexsort(corners[numbers, :2].T)]
    starts, ends = corners[numbers, :2], corners[numbers, 2:] + 1
    centres = np.rint(sums[numbers] / areas[numbers, None]).astype(np.int32)
    boxes = np.hstack([starts, ends - starts])
    return Seeds(
        labels, numbers, boxes, areas[numbers], centres, specks=int(np.count_nonzero(areas)) - len(numbers)
    )


@cached_njit()
def _measure(labels: NDArray, count: int) -> tuple[NDArray, NDArray, NDArray]:
    """Return, by label: left, top, right and bottom; area; and the sums of x and y.

    OpenCV's equivalent is slower, because it also measures the background.
    """
    corners = np.zeros((count, 4), np.int32)
    corners[:, :2] = max(labels.shape)
    areas, sums = np.zeros(count, np.int32), np.zeros((count, 2), np.int64)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            label = labels[y, x]
            if label:
                box = corners[label]
                box[0], box[1], box[2], box[3] = min(box[0], x), min(box[1], y), max(box[2], x), y
                areas[label] += 1
                sums[label, 0] += x
                sums[label, 1] += y
    return corners, areas, sums


def _typical_area(areas: NDArray[np.integer]) -> float:
    """Return the median area, weighted by area so that dust does not affect it."""
    return float(np.quantile(areas, 0.5, weights=areas, method="inverted_cdf")) if len(areas) else 0
