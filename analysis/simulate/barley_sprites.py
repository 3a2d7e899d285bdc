"""Paint one simulated object as a flatbed scanner sees it: a barley kernel, a defect or an impurity."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

Field = NDArray[np.float32]

NOISE_TILE_PX = 256

STRAW_RGB = (208, 172, 112)
STARCH_RGB = (238, 230, 208)
ROOTLET_REACH_MM = 2.2


@cache
def _noise_tile() -> Field:
    """Smooth noise of unit spread, with features about 8 px across."""
    white = np.random.default_rng(0).standard_normal((NOISE_TILE_PX, NOISE_TILE_PX), np.float32)
    smooth = cv2.GaussianBlur(white, (0, 0), 2)
    return (smooth / smooth.std()).astype(np.float32)


def _clip_to_unit(values: ArrayLike) -> Field:
    return np.asarray(values, np.float32).clip(0, 1)


class Sprite:
    """A canvas, in millimetres, on which one simulated object is painted lying along x."""

    def __init__(self, rng: np.random.Generator, px_per_mm: float, length_mm: float, width_mm: float) -> None:
        self.rng = rng
        self.px_per_mm = px_per_mm
        columns, rows = (int(side * px_per_mm) + 4 for side in (length_mm, width_mm))
        self.x = (np.arange(columns, dtype=np.float32)[None] - columns / 2) / px_per_mm
        self.y = (np.arange(rows, dtype=np.float32)[:, None] - rows / 2) / px_per_mm
        self.colour = np.zeros((3, rows, columns), np.float32)
        self.light = np.ones((rows, columns), np.float32)
        self.alpha = np.zeros((rows, columns), np.float32)

    def noise(self, along_mm: float, across_mm: float) -> Field:
        """A fresh random field of unit spread, with features of about this size at any resolution."""
        x, y = self.rng.uniform(0, NOISE_TILE_PX, 2)
        to_tile = np.array([[8 / along_mm / self.px_per_mm, 0, x], [0, 8 / across_mm / self.px_per_mm, y]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        size = self.alpha.shape[::-1]
        field = cv2.warpAffine(_noise_tile(), to_tile, size, flags=flags, borderMode=cv2.BORDER_WRAP)
        return np.asarray(field, np.float32)

    def inside(self, depth_mm: ArrayLike) -> Field:
        """How much of each pixel a shape covers, given the pixel's depth inside the shape's edge."""
        return _clip_to_unit(np.multiply(depth_mm, self.px_per_mm) + 0.5)

    def spot(self, x_mm: float, y_mm: float, along_mm: float, across_mm: float) -> Field:
        """1 at a point, 0 on the ellipse with these semi-axes, negative beyond."""
        return np.asarray(1 - np.hypot((self.x - x_mm) / along_mm, (self.y - y_mm) / across_mm), np.float32)

    def paint(self, rgb: ArrayLike, cover: ArrayLike = 1) -> None:
        self.colour += (np.asarray(rgb, np.float32)[:, None, None] - self.colour) * _clip_to_unit(cover)

    def scanned(self, degrees: float) -> NDArray[np.uint8]:
        """The object lit, turned and cropped: (height, width, 4), RGB with alpha."""
        lit = (self.colour * self.light).clip(0, 255).astype(np.uint8)
        rgba = cv2.merge([*lit, (self.alpha * 255).astype(np.uint8)])
        rows, columns = self.alpha.shape
        turn = cv2.getRotationMatrix2D((columns / 2, rows / 2), degrees, 1)
        width, height = (np.abs(turn[:, :2]) @ (columns, rows)).astype(int) + 2
        turn[:, 2] += ((width - columns) / 2, (height - rows) / 2)
        turned = cv2.warpAffine(rgba, turn, (width, height))
        x, y, width, height = cv2.boundingRect(np.ascontiguousarray(turned[..., 3]))
        return turned[y : y + height, x : x + width].astype(np.uint8)


@dataclass(frozen=True)
class LotAppearance:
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


class SeedSprite(Sprite):
    """A rounded body. `along` runs from -1 at the germ to 1, and `across` from -1 to 1 between the flanks."""

    def __init__(
        self,
        lot: LotAppearance,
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
        profile = _clip_to_unit(1 - self.along**2)
        # Even a spindle ends in a stub, where the stalk and the awn broke off.
        girth = 0.8 * profile**taper + 0.2 * profile ** (taper / 4)
        half_width_mm = width_mm / 2 * girth * (1 + lot.rng.uniform(-0.16, 0.08) * self.along)
        self.off_axis_mm = self.y - bend_mm * (self.along**2 - 0.5)
        self.across = self.off_axis_mm / (half_width_mm + 0.05)
        self.mottle = self.noise(1.6, 1.1)
        depth_mm = half_width_mm - np.abs(self.off_axis_mm) + roughness_mm * self.mottle
        self.alpha = self.inside(np.minimum(depth_mm, self.reach_mm - np.abs(self.x)))
        height = np.sqrt(_clip_to_unit(1 - self.across**2) * np.sqrt(profile))
        self.light *= (0.6 + 0.42 * height) * (1 + 0.022 * self.mottle)
        self.paint(lot.shade(rgb))

    def crease(self, depth: float) -> None:
        width_mm = 0.15 + 0.16 * _clip_to_unit(self.along + 0.2)
        self.light *= 1 - depth * np.exp(-((self.off_axis_mm / width_mm) ** 2))

    def severity(self) -> float:
        """Draw a defect's strength, 0 to 1. Some are barely visible, so that no classifier is perfect."""
        return self.rng.beta(2.4, 1.3)


def paint_good(lot: LotAppearance, margin_mm: float = 0.0, size: float = 1.0) -> SeedSprite:
    rng = lot.rng
    size = lot.vary(size, 0.045)
    kernel = SeedSprite(
        lot,
        lot.vary(8.6, 0.05) * size * lot.plumpness**0.35,
        lot.vary(3.6, 0.04) * size * lot.plumpness,
        STRAW_RGB,
        taper=rng.uniform(0.7, 1.0),
        bend_mm=rng.normal(0, 0.1),
        margin_mm=margin_mm,
    )
    wrinkles = kernel.noise(0.35, 1.3) * _clip_to_unit(0.6 + kernel.along) * rng.uniform(0.015, 0.05)
    kernel.light *= 1 + wrinkles + 0.025 * kernel.noise(4, 0.3)
    if rng.random() < 0.5:
        kernel.crease(rng.uniform(0.2, 0.38))
    else:  # the back, with the husk's five veins
        kernel.light *= 1 + rng.uniform(0.02, 0.05) * np.cos(kernel.across * 15)
    # Sound kernels weather a little at the germ too.
    kernel.paint((140, 100, 58), _clip_to_unit(-2 * kernel.along - 0.9) * rng.beta(1.5, 4))
    return kernel


def paint_mould_infected(lot: LotAppearance) -> SeedSprite:
    kernel = paint_good(lot, size=0.96)
    severity = kernel.severity()
    fusarium, storage_mould = (214, 140, 128), (118, 122, 104)
    bloom = _clip_to_unit(0.4 * kernel.noise(3, 2.2) + 1.1 * severity - 0.1)
    kernel.paint(lot.shade(fusarium if lot.rng.random() < 0.5 else storage_mould), 0.85 * bloom)
    kernel.paint((62, 54, 48), _clip_to_unit(kernel.noise(0.4, 0.4) - 2.3 + severity) * bloom)
    return kernel


def paint_half(lot: LotAppearance) -> SeedSprite:
    kernel = paint_good(lot)
    rng = lot.rng
    end = rng.choice((-1, 1))
    depth_mm = rng.uniform(-0.5, 1.6) + end * kernel.x + rng.normal(0, 0.3) * kernel.y + 0.12 * kernel.mottle
    kernel.alpha *= kernel.inside(depth_mm)
    kernel.paint(STARCH_RGB, 3 * (rng.uniform(0.2, 0.9) - depth_mm))
    return kernel


def paint_dehulled(lot: LotAppearance) -> SeedSprite:
    kernel = paint_good(lot, size=0.94)
    bared_mm = lot.rng.choice((-1, 1)) * kernel.x + 8 * kernel.severity() - 3.6 + 0.6 * kernel.noise(3, 1.2)
    bare = kernel.inside(bared_mm)
    kernel.paint(lot.shade((170, 122, 78)), 0.9 * bare)
    kernel.light += 0.6 * bare * ((0.98 - 0.3 * _clip_to_unit(kernel.across**2)) - kernel.light)
    return kernel


def paint_dark_ended(lot: LotAppearance) -> SeedSprite:
    kernel = paint_good(lot)
    severity = kernel.severity()
    tip = np.abs(kernel.along) if lot.rng.random() < 0.25 else -kernel.along
    stain = _clip_to_unit(3.5 * (tip - 0.72 + 0.4 * severity) + 0.15 * kernel.mottle)
    kernel.paint((62, 42, 28), stain * (0.4 + 0.55 * severity))
    return kernel


def paint_embryo_killed(lot: LotAppearance) -> SeedSprite:
    kernel = paint_good(lot)
    severity = kernel.severity()
    germ = kernel.spot(-0.66 * kernel.reach_mm, 0, 0.8 + 0.6 * severity, 0.45 + 0.35 * severity)
    kernel.paint((168, 132, 96), 0.4 * severity)
    kernel.paint((96, 50, 34), _clip_to_unit(4 * germ + 0.3 * kernel.mottle) * (0.35 + 0.6 * severity))
    return kernel


def paint_sprouted(lot: LotAppearance) -> SeedSprite:
    kernel = paint_good(lot, margin_mm=ROOTLET_REACH_MM, size=1.03)
    severity = kernel.severity()
    kernel.paint(
        (226, 212, 164), _clip_to_unit(3 * kernel.spot(-0.75 * kernel.reach_mm, 0, 1.8, 0.8)) * severity
    )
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


def paint_pest_damaged(lot: LotAppearance) -> SeedSprite:
    kernel = paint_good(lot)
    severity = kernel.severity()
    for _ in range(1 + int(2.5 * severity * lot.rng.random())):
        radius_mm = 0.12 + 0.5 * severity
        hole = kernel.spot(
            lot.rng.uniform(-2.2, 2.2), lot.rng.uniform(-0.5, 0.5), 1.25 * radius_mm, radius_mm
        )
        hole += 0.12 * kernel.mottle
        kernel.paint(STARCH_RGB, 0.4 * severity * _clip_to_unit(4 * hole + 1.6))
        kernel.paint((58, 40, 26), 5 * hole)
    return kernel


def paint_other_seed(lot: LotAppearance) -> SeedSprite:
    # Length and width in mm, colour, taper, depth of the crease.
    wheat = 6.4, 3.3, (192, 134, 78), 0.48, 0.35
    rye = 7.6, 2.6, (160, 146, 108), 0.6, 0.3
    oat = 11.0, 2.8, (220, 196, 142), 0.95, 0.2
    vetch = 3.9, 3.6, (104, 78, 54), 0.6, 0.0
    length_mm, width_mm, rgb, taper, crease = (wheat, wheat, rye, oat, vetch)[lot.rng.integers(5)]
    seed = SeedSprite(lot, lot.vary(length_mm, 0.06), lot.vary(width_mm, 0.06), rgb, taper=taper)
    seed.crease(crease * lot.rng.integers(2))
    return seed


def paint_foreign_matter(lot: LotAppearance) -> SeedSprite:
    rng = lot.rng
    if rng.random() < 0.5:
        straw = SeedSprite(lot, rng.uniform(7, 14), rng.uniform(1.5, 2.4), (218, 192, 124), taper=0.04)
        straw.light *= 1 + 0.07 * straw.noise(12, 0.3)
        return straw
    rgb = (150, 144, 134) if rng.random() < 0.5 else (122, 98, 74)
    stone = SeedSprite(lot, rng.uniform(4, 6.5), rng.uniform(3.2, 4.6), rgb, taper=0.45, roughness_mm=0.08)
    for angle in rng.uniform(0, 2 * np.pi, 6).tolist():
        facet_mm = rng.uniform(1.3, 2.2) - stone.x * np.cos(angle) - stone.y * np.sin(angle)
        stone.alpha *= stone.inside(facet_mm)
    stone.light *= 1 + 0.08 * stone.noise(0.4, 0.4) + 0.06 * stone.mottle
    return stone


def paint_ergot(lot: LotAppearance) -> SeedSprite:
    length_mm, width_mm = lot.vary(11, 0.16), lot.vary(3, 0.1)
    body = SeedSprite(
        lot, length_mm, width_mm, (58, 42, 44), bend_mm=lot.rng.uniform(0.2, 0.9), roughness_mm=0.05
    )
    body.paint((132, 120, 114), 0.5 * _clip_to_unit(body.noise(5, 0.4) - 1))
    return body


PAINTERS: dict[str, Callable[[LotAppearance], SeedSprite]] = {
    "good": paint_good,
    "mould-infected": paint_mould_infected,
    "halves": paint_half,
    "dehulled": paint_dehulled,
    "dark ends": paint_dark_ended,
    "embryo killed": paint_embryo_killed,
    "sprouted": paint_sprouted,
    "pest-damaged": paint_pest_damaged,
    "other seeds": paint_other_seed,
    "foreign matter": paint_foreign_matter,
    "ergot": paint_ergot,
}
