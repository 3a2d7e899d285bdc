"""Simulated flatbed scans of barley, with every object's outline and class known."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.features import MM_PER_INCH
from analysis.simulate.barley_sprites import PAINTERS, LotAppearance
from analysis.simulate.picture import SimulatedPicture

Corner = tuple[int, int]  # row and column of an object's top-left corner

ATTEMPTS = 60
PLACES_PER_ATTEMPT = 64
PROBES = 40

CLASSES = tuple(PAINTERS)
A4_MM = (210.0, 297.0)
BLUE_CARD_RGB = (52, 104, 186)  # neither straw-coloured kernels nor black ergot hide on it
GAP_MM = 0.35
SENSOR_NOISE_LEVELS = 5


class Tray:
    """Places objects on the scanner's glass, apart or touching, and records them in a label mask."""

    def __init__(self, rng: np.random.Generator, shape: tuple[int, int], gap_px: int) -> None:
        self.rng = rng
        self.gap_px = gap_px
        self.mask = np.zeros(shape, np.uint16)
        self.centres: list[NDArray[np.float64]] = []

    def lay_apart(self, body: NDArray[np.bool_]) -> Corner:
        """Place a body at a random spot that is at least `gap_px` from every other."""
        gap = self.gap_px
        padded = cv2.copyMakeBorder(body.view(np.uint8), gap, gap, gap, gap, cv2.BORDER_CONSTANT)
        clearing = cv2.dilate(padded, np.ones((2 * gap + 1, 2 * gap + 1), np.uint8)).astype(bool)
        room = np.subtract(self.mask.shape, clearing.shape)
        for _ in range(ATTEMPTS):
            corners = (self.rng.random((PLACES_PER_ATTEMPT, 2)) * room).astype(int)
            free = self._first_free(clearing, corners)
            if free is not None:
                return self._lay(body, corners[free] + gap)
        raise BadInputError(f"Only {len(self.centres)} objects fit on this scan: make it larger.")

    def lay_against(self, body: NDArray[np.bool_], neighbour: int) -> Corner:
        """Slide the body out from under a neighbour until it is free, then press it back by a pixel."""
        steps = np.arange(3 * max(body.shape))[:, None]
        for attempt in range(ATTEMPTS):
            if attempt > 5:  # that neighbour is hemmed in
                neighbour = int(self.rng.integers(len(self.centres)))
            angle = self.rng.uniform(0, 2 * np.pi)
            start = self.centres[neighbour] - np.divide(body.shape, 2)
            corners = (start + steps * (np.sin(angle), np.cos(angle))).astype(int)
            free = self._first_free(body, corners)
            if free and self._on_glass(body, corners[free - 1]):
                return self._lay(body, corners[free - 1])
        return self.lay_apart(body)

    def _on_glass(self, body: NDArray[np.bool_], corners: NDArray[np.int_]) -> NDArray[np.bool_]:
        last = np.subtract(self.mask.shape, body.shape) - self.gap_px
        return np.asarray(((corners >= self.gap_px) & (corners <= last)).all(axis=-1))

    def _first_free(self, body: NDArray[np.bool_], corners: NDArray[np.int_]) -> int | None:
        # A few of the body's pixels rule out most places at once; the rest are checked in full.
        pixels = np.flatnonzero(body)
        rows, columns = np.divmod(pixels[:: len(pixels) // PROBES + 1], body.shape[1])
        places = np.flatnonzero(self._on_glass(body, corners))
        blocked = self.mask[corners[places, :1] + rows, corners[places, 1:] + columns].any(axis=1)
        for place in places[~blocked]:
            if not self._under(body, corners[place])[body].any():
                return int(place)
        return None

    def _under(self, body: NDArray[np.bool_], corner: NDArray[np.int_]) -> NDArray[np.uint16]:
        return self.mask[corner[0] : corner[0] + body.shape[0], corner[1] : corner[1] + body.shape[1]]

    def _lay(self, body: NDArray[np.bool_], corner: NDArray[np.int_]) -> Corner:
        self.centres.append(corner + np.array(body.shape, float) / 2)
        self._under(body, corner)[body] = len(self.centres)
        return int(corner[0]), int(corner[1])


@dataclass(frozen=True)
class SimulatedScan(SimulatedPicture):
    mask: NDArray[np.uint16]  # 0 for background, i + 1 for object i
    classes: tuple[str, ...]  # one per object


def simulate_scan(
    counts: Mapping[str, int],
    *,
    dpi: float = 300,
    size_mm: tuple[float, float] = A4_MM,
    background: tuple[int, int, int] = BLUE_CARD_RGB,
    touching: float = 0.1,
    seed: int = 0,
    plumpness: float = 1.0,
) -> SimulatedScan:
    """Scatter `counts` objects of each class over a glass of `size_mm` (width, height).

    `touching` is the share of objects that touch another, and `plumpness` scales the kernels' width. The seed
    also sets the lot's colour. Allow 70 mm² an object: about 900 on A4.
    """
    if unknown := set(counts) - set(CLASSES):
        raise BadInputError(
            f"Cannot simulate {', '.join(sorted(unknown))}: choose from {', '.join(CLASSES)}."
        )
    rng = np.random.default_rng(seed)
    px_per_mm = dpi / MM_PER_INCH
    lot = LotAppearance(
        rng, px_per_mm, plumpness, tint=rng.normal(1, 0.025) * rng.normal(1, (0.004, 0.008, 0.025))
    )
    classes = [name for name in CLASSES for _ in range(counts.get(name, 0))]
    rng.shuffle(classes)
    sprites = [PAINTERS[name](lot).scanned(rng.uniform(0, 360)) for name in classes]

    width, height = (round(side * px_per_mm) for side in size_mm)
    tray = Tray(rng, (height, width), gap_px=max(2, round(GAP_MM * px_per_mm)))
    corners = _scatter(tray, [sprite[..., 3] > 127 for sprite in sprites], touching)
    pixels = _shadowed_background(tray.mask, background, px_per_mm)
    for sprite, (top, left) in zip(sprites, corners, strict=True):
        under = pixels[top : top + sprite.shape[0], left : left + sprite.shape[1]]
        alpha = sprite[..., 3] / np.float32(255)
        under[:] = cv2.blendLinear(cv2.cvtColor(sprite, cv2.COLOR_RGBA2RGB), under, alpha, 1 - alpha)
    _add_sensor_noise(pixels, rng)
    return SimulatedScan(pixels, dpi, tray.mask, tuple(classes))


def write_example(folder: Path) -> None:
    simulate_scan({"good": 12}, size_mm=(45, 45), touching=0.5).save(folder / "example.jpg")


def _scatter(tray: Tray, bodies: list[NDArray[np.bool_]], touching: float) -> list[tuple[int, int]]:
    """Clumps first, then the lone objects. Clumps are mostly pairs when few touch, and grow when most do."""
    in_clumps = round(touching * len(bodies))
    clumps = max(1, round(in_clumps * (0.45 - 0.25 * touching)))
    corners = []
    for index, body in enumerate(bodies):
        if clumps <= index < in_clumps:
            neighbour = index - clumps if index < 2 * clumps else int(tray.rng.integers(index))
            corners.append(tray.lay_against(body, neighbour))
        else:
            corners.append(tray.lay_apart(body))
    return corners


def _shadowed_background(
    mask: NDArray[np.uint16], rgb: tuple[int, int, int], px_per_mm: float
) -> NDArray[np.uint8]:
    """The card behind the objects, with the soft shadow that the lamp throws to one side of each."""
    step = max(1, round(px_per_mm / 3))  # shadows have no detail, so they are made at 3 px/mm
    covered = (mask[::step, ::step] > 0).astype(np.float32)
    shadow = cv2.GaussianBlur(np.roll(covered, 1, axis=0), (0, 0), 1.2)
    card = cv2.merge([cv2.convertScaleAbs(1 - 0.22 * shadow, alpha=level) for level in rgb])
    return np.asarray(cv2.resize(card, mask.shape[::-1]), np.uint8)


def _add_sensor_noise(pixels: NDArray[np.uint8], rng: np.random.Generator) -> None:
    # One strip of noise serves the whole scan: drawing it afresh would cost more than the kernels do.
    strip = rng.integers(SENSOR_NOISE_LEVELS, size=(251, *pixels.shape[1:]), dtype=np.uint8)
    for top in range(0, len(pixels), len(strip)):
        rows = pixels[top : top + len(strip)]
        cv2.add(rows, strip[: len(rows)], dst=rows)
