"""Simulated scans of barley flour, with known truth. They say nothing of real flour."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.features import MM_PER_INCH
from analysis.simulate.picture import SimulatedPicture


@dataclass(frozen=True)
class FlourType:
    rgb: tuple[int, int, int]
    specks_per_cm2: float
    grain: float  # the standard deviation of brightness, as a share of it


TYPES = {
    "malting": FlourType((213, 199, 172), specks_per_cm2=9.0, grain=0.030),
    "naked": FlourType((220, 209, 187), specks_per_cm2=2.0, grain=0.024),
}
BACKGROUNDS_RGB = {"dark": (22, 22, 26), "light": (246, 247, 248)}
HUSK_RGB = (128, 96, 58)
PARTICLE_MM = 0.08
SENSOR_NOISE = 1.0


@dataclass(frozen=True)
class SimulatedFlour(SimulatedPicture):
    heap: NDArray[np.bool_]  # (height, width): where the flour is
    specks: NDArray[np.float64]  # (specks, 2) as x, y


def simulate_flour(
    kind: str,
    *,
    cultivar: int = 0,
    seed: int = 0,
    background: str | None = "dark",
    dpi: float = 300,
    size_mm: tuple[float, float] = (48, 40),
) -> SimulatedFlour:
    """A heap of "malting" or "naked" flour on a "dark" or "light" background; with None it fills the picture.

    Flours of one `cultivar` share their colour, grain and huskiness; `seed` pours another portion.
    """
    typical, type_number = TYPES[kind], list(TYPES).index(kind)
    bred = np.random.default_rng([type_number, cultivar])
    rgb = np.add(typical.rgb, bred.normal(0, 3) + bred.normal(0, 1.2, 3))
    grain = typical.grain * bred.lognormal(0, 0.08)
    specks_per_cm2 = typical.specks_per_cm2 * bred.lognormal(0, 0.2)

    rng = np.random.default_rng([type_number, cultivar, seed, 1])
    px_per_mm = dpi / MM_PER_INCH
    shape = (round(size_mm[1] * px_per_mm), round(size_mm[0] * px_per_mm))
    brightness = 1 + grain * _mottle(rng, shape, PARTICLE_MM * px_per_mm)
    brightness += 0.008 * _mottle(rng, shape, 5 * px_per_mm)
    pixels = brightness[..., None] * (rgb + rng.normal(0, 1)).astype(np.float32)

    heap = _heap(rng, shape) if background else np.ones(shape, bool)
    specks = rng.random((rng.poisson(specks_per_cm2 * size_mm[0] * size_mm[1] / 100), 2)) * shape[::-1]
    specks = specks[heap[specks[:, 1].astype(int), specks[:, 0].astype(int)]]
    for centre in specks:
        length_px = rng.uniform(0.3, 0.9) * px_per_mm
        flake = (centre.tolist(), (length_px, length_px * rng.uniform(0.4, 0.8)), rng.uniform(0, 180))
        cv2.ellipse(pixels, flake, np.multiply(HUSK_RGB, rng.uniform(0.8, 1.15)).tolist(), cv2.FILLED)
    if background:
        pixels[~heap] = BACKGROUNDS_RGB[background]
    pixels += SENSOR_NOISE * rng.standard_normal(pixels.shape, np.float32)
    return SimulatedFlour(pixels.round().clip(0, 255).astype(np.uint8), dpi, heap, specks)


def write_example(folder: Path) -> None:
    simulate_flour("malting", size_mm=(20, 20)).save(folder / "flour.png")


def _mottle(rng: np.random.Generator, shape: tuple[int, int], size_px: float) -> NDArray[np.float32]:
    """Noise with a standard deviation near 1, whose spots are about `size_px` across."""
    coarse = rng.standard_normal([int(side / max(size_px, 1)) + 2 for side in shape], np.float32)
    return np.asarray(cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC), np.float32)


def _heap(rng: np.random.Generator, shape: tuple[int, int]) -> NDArray[np.bool_]:
    """A lopsided disc near the middle of the picture."""
    angles = np.linspace(0, 2 * np.pi, 360, endpoint=False)
    wobble = sum(0.06 / waves * np.sin(waves * angles + rng.uniform(0, 2 * np.pi)) for waves in range(2, 9))
    radii = 0.41 * min(shape) * (1 + wobble)
    centre = np.multiply(shape[::-1], rng.uniform(0.47, 0.53, 2))
    outline = centre + np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])
    return cv2.fillPoly(np.zeros(shape, np.uint8), [outline.astype(np.int32)], (1,)) > 0
