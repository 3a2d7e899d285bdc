"""Simulated flatbed scans of barley, with every object's outline and class known."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.features import MM_PER_INCH
from analysis.simulate.grain import PAINTERS, Lot
from analysis.simulate.picture import SimulatedPicture
from analysis.simulate.tray import Tray

CLASSES = tuple(PAINTERS)
A4_MM = (210.0, 297.0)
BLUE_CARD_RGB = (52, 104, 186)  # neither straw-coloured kernels nor black ergot hide on it
GAP_MM = 0.35
SENSOR_NOISE_LEVELS = 5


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
    lot = Lot(rng, px_per_mm, plumpness, tint=rng.normal(1, 0.025) * rng.normal(1, (0.004, 0.008, 0.025)))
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
