"""What barley, its defects and its impurities look like on a flatbed scanner."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analysis.simulate.sprite import Sprite, ramp

STRAW_RGB = (208, 172, 112)
STARCH_RGB = (238, 230, 208)
ROOTLET_REACH_MM = 2.2


@dataclass(frozen=True)
class Lot:
    """The random generator, scale, plumpness and tint that the objects of one scan share."""

    rng: np.random.Generator
    px_per_mm: float
    plumpness: float
    tint: NDArray[np.float64]  # a factor on red, green and blue

    def vary(self, value: float, spread: float) -> float:
        return value * (1 + spread * min(max(self.rng.standard_normal(), -2.5), 2.5))

    def shade(self, rgb: ArrayLike) -> NDArray[np.float64]:
        hue = (1, self.vary(1, 0.014), self.vary(1, 0.045))
        return self.tint * np.asarray(rgb, float) * hue * self.vary(1, 0.05)


class Seed(Sprite):
    """A rounded body. `along` runs from -1 at the germ to 1, and `across` from -1 to 1 between the flanks."""

    def __init__(
        self,
        lot: Lot,
        length_mm: float,
        width_mm: float,
        rgb: ArrayLike,
        *,
        taper: float = 0.5,  # 0.5 is an ellipse, 1 a spindle, near 0 a rod
        bend_mm: float = 0.0,
        roughness_mm: float = 0.02,
        margin_mm: float = 0.0,
    ) -> None:
        rim_mm = 2 * abs(bend_mm) + 6 * roughness_mm
        super().__init__(lot.rng, lot.px_per_mm, length_mm + 2 * margin_mm, 1.05 * width_mm + rim_mm)
        self.reach_mm = length_mm / 2
        self.along = self.x / self.reach_mm
        profile = ramp(1 - self.along**2)
        # Even a spindle ends in a stub, where the stalk and the awn broke off.
        girth = 0.8 * profile**taper + 0.2 * profile ** (taper / 4)
        half_width_mm = width_mm / 2 * girth * (1 + lot.rng.uniform(-0.16, 0.08) * self.along)
        self.off_axis_mm = self.y - bend_mm * (self.along**2 - 0.5)
        self.across = self.off_axis_mm / (half_width_mm + 0.05)
        self.mottle = self.noise(1.6, 1.1)
        depth_mm = half_width_mm - np.abs(self.off_axis_mm) + roughness_mm * self.mottle
        self.alpha = self.inside(np.minimum(depth_mm, self.reach_mm - np.abs(self.x)))
        height = np.sqrt(ramp(1 - self.across**2) * np.sqrt(profile))
        self.light *= (0.6 + 0.42 * height) * (1 + 0.022 * self.mottle)
        self.paint(lot.shade(rgb))

    def crease(self, depth: float) -> None:
        width_mm = 0.15 + 0.16 * ramp(self.along + 0.2)
        self.light *= 1 - depth * np.exp(-((self.off_axis_mm / width_mm) ** 2))

    def severity(self) -> float:
        """Draw a defect's strength, 0 to 1. Some are barely visible, so that no classifier is perfect."""
        return self.rng.beta(2.4, 1.3)


def good(lot: Lot, margin_mm: float = 0.0, size: float = 1.0) -> Seed:
    rng = lot.rng
    size = lot.vary(size, 0.045)
    kernel = Seed(
        lot,
        lot.vary(8.6, 0.05) * size * lot.plumpness**0.35,
        lot.vary(3.6, 0.04) * size * lot.plumpness,
        STRAW_RGB,
        taper=rng.uniform(0.7, 1.0),
        bend_mm=rng.normal(0, 0.1),
        margin_mm=margin_mm,
    )
    wrinkles = kernel.noise(0.35, 1.3) * ramp(0.6 + kernel.along) * rng.uniform(0.015, 0.05)
    kernel.light *= 1 + wrinkles + 0.025 * kernel.noise(4, 0.3)
    if rng.random() < 0.5:
        kernel.crease(rng.uniform(0.2, 0.38))
    else:  # the back, with the husk's five veins
        kernel.light *= 1 + rng.uniform(0.02, 0.05) * np.cos(kernel.across * 15)
    # Sound kernels weather a little at the germ too.
    kernel.paint((140, 100, 58), ramp(-2 * kernel.along - 0.9) * rng.beta(1.5, 4))
    return kernel


def mould_infected(lot: Lot) -> Seed:
    kernel = good(lot, size=0.96)
    severity = kernel.severity()
    fusarium, storage_mould = (214, 140, 128), (118, 122, 104)
    bloom = ramp(0.4 * kernel.noise(3, 2.2) + 1.1 * severity - 0.1)
    kernel.paint(lot.shade(fusarium if lot.rng.random() < 0.5 else storage_mould), 0.85 * bloom)
    kernel.paint((62, 54, 48), ramp(kernel.noise(0.4, 0.4) - 2.3 + severity) * bloom)
    return kernel


def half(lot: Lot) -> Seed:
    kernel = good(lot)
    rng = lot.rng
    end = rng.choice((-1, 1))
    depth_mm = rng.uniform(-0.5, 1.6) + end * kernel.x + rng.normal(0, 0.3) * kernel.y + 0.12 * kernel.mottle
    kernel.alpha *= kernel.inside(depth_mm)
    kernel.paint(STARCH_RGB, 3 * (rng.uniform(0.2, 0.9) - depth_mm))
    return kernel


def dehulled(lot: Lot) -> Seed:
    kernel = good(lot, size=0.94)
    bared_mm = lot.rng.choice((-1, 1)) * kernel.x + 8 * kernel.severity() - 3.6 + 0.6 * kernel.noise(3, 1.2)
    bare = kernel.inside(bared_mm)
    kernel.paint(lot.shade((170, 122, 78)), 0.9 * bare)
    kernel.light += 0.6 * bare * ((0.98 - 0.3 * ramp(kernel.across**2)) - kernel.light)
    return kernel


def dark_ended(lot: Lot) -> Seed:
    kernel = good(lot)
    severity = kernel.severity()
    tip = np.abs(kernel.along) if lot.rng.random() < 0.25 else -kernel.along
    stain = ramp(3.5 * (tip - 0.72 + 0.4 * severity) + 0.15 * kernel.mottle)
    kernel.paint((62, 42, 28), stain * (0.4 + 0.55 * severity))
    return kernel


def embryo_killed(lot: Lot) -> Seed:
    kernel = good(lot)
    severity = kernel.severity()
    germ = kernel.spot(-0.66 * kernel.reach_mm, 0, 0.8 + 0.6 * severity, 0.45 + 0.35 * severity)
    kernel.paint((168, 132, 96), 0.4 * severity)
    kernel.paint((96, 50, 34), ramp(4 * germ + 0.3 * kernel.mottle) * (0.35 + 0.6 * severity))
    return kernel


def sprouted(lot: Lot) -> Seed:
    kernel = good(lot, margin_mm=ROOTLET_REACH_MM, size=1.03)
    severity = kernel.severity()
    kernel.paint((226, 212, 164), ramp(3 * kernel.spot(-0.75 * kernel.reach_mm, 0, 1.8, 0.8)) * severity)
    grown_mm = -kernel.x - kernel.reach_mm + 0.8
    for _ in range(1 + int(2.5 * severity)):
        length_mm = 0.8 + ROOTLET_REACH_MM * severity * lot.rng.uniform(0.6, 1)
        path_mm = lot.rng.uniform(-0.12, 0.12) * grown_mm**2
        depth_mm = 0.36 - 0.06 * grown_mm - np.abs(kernel.y - path_mm)
        rootlet = kernel.inside(np.minimum(depth_mm, np.minimum(grown_mm, length_mm - grown_mm)))
        kernel.paint(lot.shade(STARCH_RGB), rootlet)
        kernel.light += rootlet * (0.75 + 0.6 * depth_mm - kernel.light)
        kernel.alpha = np.maximum(kernel.alpha, rootlet)
    return kernel


def pest_damaged(lot: Lot) -> Seed:
    kernel = good(lot)
    severity = kernel.severity()
    for _ in range(1 + int(2.5 * severity * lot.rng.random())):
        radius_mm = 0.12 + 0.5 * severity
        hole = kernel.spot(
            lot.rng.uniform(-2.2, 2.2), lot.rng.uniform(-0.5, 0.5), 1.25 * radius_mm, radius_mm
        )
        hole += 0.12 * kernel.mottle
        kernel.paint(STARCH_RGB, 0.4 * severity * ramp(4 * hole + 1.6))
        kernel.paint((58, 40, 26), 5 * hole)
    return kernel


def other_seed(lot: Lot) -> Seed:
    # Length and width in mm, colour, taper, depth of the crease.
    wheat = 6.4, 3.3, (192, 134, 78), 0.48, 0.35
    rye = 7.6, 2.6, (160, 146, 108), 0.6, 0.3
    oat = 11.0, 2.8, (220, 196, 142), 0.95, 0.2
    vetch = 3.9, 3.6, (104, 78, 54), 0.6, 0.0
    length_mm, width_mm, rgb, taper, crease = (wheat, wheat, rye, oat, vetch)[lot.rng.integers(5)]
    seed = Seed(lot, lot.vary(length_mm, 0.06), lot.vary(width_mm, 0.06), rgb, taper=taper)
    seed.crease(crease * lot.rng.integers(2))
    return seed


def foreign_matter(lot: Lot) -> Seed:
    rng = lot.rng
    if rng.random() < 0.5:
        straw = Seed(lot, rng.uniform(7, 14), rng.uniform(1.5, 2.4), (218, 192, 124), taper=0.04)
        straw.light *= 1 + 0.07 * straw.noise(12, 0.3)
        return straw
    rgb = (150, 144, 134) if rng.random() < 0.5 else (122, 98, 74)
    stone = Seed(lot, rng.uniform(4, 6.5), rng.uniform(3.2, 4.6), rgb, taper=0.45, roughness_mm=0.08)
    for angle in rng.uniform(0, 2 * np.pi, 6).tolist():
        facet_mm = rng.uniform(1.3, 2.2) - stone.x * np.cos(angle) - stone.y * np.sin(angle)
        stone.alpha *= stone.inside(facet_mm)
    stone.light *= 1 + 0.08 * stone.noise(0.4, 0.4) + 0.06 * stone.mottle
    return stone


def ergot(lot: Lot) -> Seed:
    length_mm, width_mm = lot.vary(11, 0.16), lot.vary(3, 0.1)
    body = Seed(lot, length_mm, width_mm, (58, 42, 44), bend_mm=lot.rng.uniform(0.2, 0.9), roughness_mm=0.05)
    body.paint((132, 120, 114), 0.5 * ramp(body.noise(5, 0.4) - 1))
    return body


PAINTERS: dict[str, Callable[[Lot], Seed]] = {
    "good": good,
    "mould-infected": mould_infected,
    "halves": half,
    "dehulled": dehulled,
    "dark ends": dark_ended,
    "embryo killed": embryo_killed,
    "sprouted": sprouted,
    "pest-damaged": pest_damaged,
    "other seeds": other_seed,
    "foreign matter": foreign_matter,
    "ergot": ergot,
}
