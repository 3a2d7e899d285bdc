"""Draw kernels, broken kernels, stones, straw and ergot."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from analysis.simulate.scenes.random import (
    Field,
    blur,
    chance,
    hsv,
    log_uniform,
    noise,
    paint,
    ramp,
)

SUPERSAMPLING = 4
ASPECTS = ((1, 1.5), (1.5, 3), (3, 5.2), (5.2, 11))  # beans, wheat and barley, long rice, oats and grasses
ASPECT_SHARES = (0.29, 0.39, 0.28, 0.04)
ALONG = np.cos(np.linspace(np.pi, 0, 33))  # where an outline's corners lie, from one tip to the other


@dataclass(frozen=True)
class Light:
    angle: float  # towards the lamp, in radians
    side: float  # how much brighter the side that faces the lamp is
    rim: float  # how much darker a steep edge is; negative where it is brighter
    gloss: float

    @classmethod
    def random(cls, rng: Generator) -> "Light":
        if chance(rng, 0.12):  # backlit or overexposed: no shading at all
            return cls(rng.uniform(0, 2 * np.pi), 0, 0, 0)
        return cls(
            angle=rng.uniform(0, 2 * np.pi),
            side=rng.uniform(0, 1.1) * rng.random(),
            rim=rng.uniform(-0.15, 0.75),
            gloss=rng.uniform(0, 0.8) * chance(rng, 0.35),
        )


@dataclass(frozen=True)
class Variety:
    """What the objects of one kind have in common. Each `*_chance` is the share of them with that mark."""

    width_px: float
    aspect: float  # length over width
    colour: Field
    bluntness: float = 2.0  # the exponent of a superellipse: 2 is an ellipse, 8 a rod
    taper: float = 0.5  # 0.5 is an ellipse, 1 a spindle
    skew: float = 0.0  # how much wider one end is
    bend: float = 0.0
    roughness: float = 0.01
    facets: int = 0
    size_spread: float = 0.1
    colour_spread: float = 0.05
    mottle: float = 0.05
    ribs: float = 0.0
    translucency: float = 0.0
    crease_chance: float = 0.0
    notch_chance: float = 0.0
    stain_chance: float = 0.0
    broken_chance: float = 0.0
    sprout_chance: float = 0.0

    @classmethod
    def random(cls, rng: Generator, width_px: float, colour: Field, is_plain: bool = False) -> "Variety":
        aspect = rng.uniform(*ASPECTS[rng.choice(len(ASPECTS), p=ASPECT_SHARES)])
        return cls(
            width_px,
            aspect,
            colour,
            bluntness=rng.uniform(1.8, 2.2 + 0.45 * (min(aspect, 5) - 1)),
            taper=0.5 if chance(rng, 0.5) else rng.uniform(0.42, min(1.05, 0.3 + 0.35 * aspect)),
            skew=rng.uniform(0, 0.35) * chance(rng, 0.5),
            bend=rng.uniform(0, 0.2) * rng.random() * min(aspect - 0.8, 1.5),
            roughness=log_uniform(rng, 0.004, 0.05) * (not is_plain),
            facets=3 * chance(rng, 0.1),
            size_spread=rng.uniform(0.03, 0.15),
            colour_spread=log_uniform(rng, 0.01, 0.25) * (not is_plain),
            mottle=log_uniform(rng, 0.01, 0.25) * (not is_plain),
            ribs=rng.uniform(0, 0.15) * chance(rng, 0.4) * (not is_plain),
            translucency=rng.uniform(0, 0.55) * chance(rng, 0.25) * (not is_plain),
            crease_chance=rng.uniform(0.3, 0.9) * chance(rng, 0.45 if aspect < 3.2 else 0.15),
            notch_chance=rng.uniform(0.3, 1) * chance(rng, 0.3),
            stain_chance=rng.random() * chance(rng, 0.6),
            broken_chance=rng.uniform(0.2, 0.9) if chance(rng, 0.12) else 0.06,
            sprout_chance=0.2 * chance(rng, 0.12),
        )

    def impurity(self, rng: Generator) -> "Variety":
        """A stone, a piece of straw, an ergot or another seed that might lie among these kernels."""
        width_px, kind = self.width_px, rng.integers(4)
        if kind == 0:
            grey = hsv(rng.normal(30, 60), 0.45 * rng.random() ** 1.5, rng.uniform(40, 230))
            size_px = width_px * log_uniform(rng, 0.5, 2.8)
            roughness, mottle = rng.uniform(0.02, 0.11), rng.uniform(0.03, 0.22)
            return Variety(size_px, rng.uniform(1, 2), grey, roughness=roughness, facets=6, mottle=mottle)
        if kind == 1:
            yellow = hsv(rng.uniform(30, 55), rng.uniform(0.2, 0.6), rng.uniform(120, 240))
            size_px = width_px * rng.uniform(0.3, 0.8)
            return Variety(size_px, log_uniform(rng, 3, 18), yellow, 12, 0.15, roughness=0.03, ribs=0.1)
        if kind == 2:
            dark = hsv(rng.uniform(-40, 30), rng.uniform(0.1, 0.4), rng.uniform(25, 75))
            size_px = width_px * rng.uniform(0.6, 1.2)
            return Variety(size_px, rng.uniform(2.5, 5.5), dark, bend=0.3, roughness=0.03, ribs=0.15)
        other = Variety.random(rng, width_px * log_uniform(rng, 0.4, 2), seed_colour(rng))
        return replace(other, translucency=0)


class Sprite(NamedTuple):
    colour: Field  # (h, w, 3)
    cover: Field  # (h, w): the share of each pixel inside the outline
    opacity: Field  # (h, w): less than `cover` where the background shows through
    width_px: float
    angle: float


def seed_colour(rng: Generator) -> Field:
    kind = rng.random()
    if kind < 0.46:  # straw to brown
        return hsv(rng.uniform(18, 52), rng.uniform(0.2, 0.75), rng.uniform(70, 245))
    if kind < 0.69:  # milled rice
        return hsv(rng.uniform(30, 70), rng.uniform(0, 0.22), rng.uniform(130, 275))
    if kind < 0.81:
        return hsv(rng.uniform(-10, 60), rng.uniform(0, 0.7), rng.uniform(10, 80))
    if kind < 0.9:
        return hsv(rng.uniform(-20, 100), rng.uniform(0.3, 0.9), rng.uniform(60, 245))
    return hsv(rng.uniform(0, 360), rng.random() ** 2, rng.uniform(40, 245))


def draw_object(rng: Generator, variety: Variety, light: Light, angle: float) -> Sprite:
    """One object of a variety, with its long axis at `angle` radians."""
    size = float(np.exp(np.clip(rng.normal(), -2.2, 2.2) * variety.size_spread))
    radius = variety.width_px / 2 * size
    reach = radius * max(1.0, variety.aspect * rng.normal(1, variety.size_spread))
    bend = radius * rng.normal(0, variety.bend) * 2
    outline = _outline(rng, variety, reach, radius, bend)
    sprout = _sprout(rng, reach, radius) if chance(rng, variety.sprout_chance) else outline[:1]

    turn = np.exp(1j * angle)
    points = np.concatenate((outline, sprout)) * turn
    corner = complex(points.real.min(), points.imag.min()) - (1.5 + 1.5j) - complex(*rng.random(2))
    width, height = int(points.real.max() - corner.real) + 3, int(points.imag.max() - corner.imag) + 3
    fine = np.zeros((height * SUPERSAMPLING, width * SUPERSAMPLING), np.uint8)
    cv2.fillPoly(fine, [_fine_points(outline * turn - corner)], 255)
    cv2.polylines(fine, [_fine_points(sprout * turn - corner)], False, 255, max(1, round(radius * 1.1)))
    cover = cv2.resize(fine, (width, height), interpolation=cv2.INTER_AREA) / np.float32(255)

    grid = (np.arange(width) + 1j * np.arange(height)[:, None] + corner) / turn
    along = (grid.real / reach).astype(np.float32)
    across = ((grid.imag - bend * (along**2 - 0.5)) / radius).astype(np.float32)
    depth = cv2.distanceTransform((cover > 0.5).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    deepest = max(float(depth.max()), 1.0)

    colour = _surface(rng, variety, along, across, radius, angle)
    colour = _lit(rng, colour, variety, light, ramp(blur(depth, 0.5 + 0.1 * radius) / deepest), deepest)
    opacity = cover
    if variety.translucency:
        clear = ramp(0.7 + 0.4 * noise(rng, cover.shape, 2.5 * radius, 1.3 * radius, angle))
        opacity = cover * (1 - variety.translucency * rng.uniform(0.3, 1) * clear)
    return Sprite(colour, cover, opacity, min(2 * deepest - 0.5, 2 * radius), angle)


def _outline(
    rng: Generator, variety: Variety, reach: float, radius: float, bend: float
) -> NDArray[np.complex128]:
    """Points as x + iy around the origin, with the long axis along x."""
    girth = (1 - np.abs(ALONG) ** variety.bluntness) ** (variety.taper * rng.uniform(0.88, 1.12))
    girth *= radius * (1 + (variety.skew + rng.normal(0, 0.06)) * ALONG)
    spine = ALONG * reach + 1j * bend * (ALONG**2 - 0.5)
    points = np.concatenate((spine + 1j * girth, (spine - 1j * girth)[-2:0:-1]))
    waves = np.zeros(len(points), complex)
    waves[2:12] = (rng.normal(size=10) + 1j * rng.normal(size=10)) / np.arange(2, 12) ** 0.7
    points += (
        points / np.abs(points) * np.fft.ifft(waves, norm="forward").real * variety.roughness * radius * 1.5
    )
    if chance(rng, variety.notch_chance):  # where the germ was, or a bite
        centre = points[rng.choice((26, 38)) if chance(rng, 0.75) else rng.integers(len(points))]
        points -= (
            centre
            / abs(centre)
            * np.exp(-(np.abs((points - centre) / (0.5 * radius)) ** 2))
            * radius
            * rng.uniform(0.15, 0.5)
        )
    for direction in np.exp(
        2j * np.pi * (np.arange(variety.facets) + rng.random(variety.facets)) / max(variety.facets, 1)
    ):
        points = _cut(points, direction, (points / direction).real.max() * rng.uniform(0.68, 0.95))
    if chance(rng, variety.broken_chance):
        if reach < 1.6 * radius:
            points = _cut(points, np.exp(2j * np.pi * rng.random()), radius * rng.uniform(0, 0.5))
        else:
            direction = rng.choice((-1, 1)) * np.exp(1j * rng.normal(0, 0.25))
            points = _cut(points, direction, rng.uniform(1.5 * radius - reach, 0.5 * reach))
    return points


def _cut(points: NDArray[np.complex128], direction: complex, distance: float) -> NDArray[np.complex128]:
    """The outline without what lies further than `distance` from the origin in a direction."""
    return points - direction * np.maximum((points / direction).real - distance, 0)


def _sprout(rng: Generator, reach: float, radius: float) -> NDArray[np.complex128]:
    """The path of a rootlet, an awn or a stalk."""
    steps = np.linspace(0, 1, 6)
    path = -0.85 * reach - radius * rng.uniform(0.7, 1.8) * (steps + 1j * rng.normal(0, 0.4) * steps**2)
    return np.asarray(path, np.complex128)


def _fine_points(points: NDArray[np.complex128]) -> NDArray[np.int32]:
    scaled = (points + 0.5 + 0.5j) * SUPERSAMPLING
    return np.column_stack((scaled.real, scaled.imag)).astype(np.int32)


def _surface(
    rng: Generator, variety: Variety, along: Field, across: Field, radius: float, angle: float
) -> Field:
    """The unlit colour. `along` and `across` run from -1 to 1 over the object."""
    shape = along.shape
    own = variety.colour * np.exp(variety.colour_spread * (rng.normal() + rng.normal(0, 0.4, 3)))
    patches = noise(rng, shape, radius * rng.uniform(0.8, 2.5), radius * rng.uniform(0.6, 1.4), angle)
    grain = noise(rng, shape, max(1.5, radius * rng.uniform(0.15, 0.5)))
    shade = 1 + variety.mottle * (patches + 0.6 * grain)
    if variety.ribs:
        shade += variety.ribs * noise(rng, shape, 6 * radius, max(1.5, 0.35 * radius), angle)
    colour = (own * shade[..., None]).astype(np.float32)
    if chance(rng, variety.crease_chance):
        line = (across - rng.normal(0, 0.15) - rng.normal(0, 0.04) * patches) / rng.uniform(0.06, 0.24)
        length = ramp((rng.uniform(0.75, 1.25) - np.abs(along)) * 5)
        tone = rng.uniform(0.1, 0.75) if chance(rng, 0.85) else rng.uniform(1.2, 1.8)
        paint(colour, own * tone, np.exp(-(line**2)) * length)
    while chance(rng, 0.65 * variety.stain_chance):
        stain = own * rng.uniform(0.08, 0.7) if chance(rng, 0.6) else seed_colour(rng)
        kind = rng.integers(4)
        if kind == 0:  # a tip
            cover = ramp(
                (rng.choice((-1, 1)) * along - rng.uniform(0.3, 0.8) + 0.08 * patches) * rng.uniform(2, 12)
            )
        elif kind == 1:  # mould, or a missing husk
            cover = ramp(
                (patches * rng.choice((-1, 1)) + 0.3 * grain - rng.uniform(0, 1)) * rng.uniform(0.6, 4)
            )
        elif kind == 2:  # a hole, or the germ
            x, y = rng.uniform(-0.6, 0.6, 2)
            distance = np.hypot((along - x) * variety.aspect**0.7, across - y)
            cover = ramp((rng.uniform(0.15, 0.55) - distance) * rng.uniform(4, 15))
        else:
            cover = ramp((grain - rng.uniform(1, 2)) * 3)
        paint(colour, stain, cover * rng.uniform(0.5, 1))
    return colour


def _lit(rng: Generator, colour: Field, variety: Variety, light: Light, depth: Field, radius: float) -> Field:
    """Shade an object as a dome. `depth` is 0 at its outline and 1 at its deepest point."""
    height = np.sqrt(1 - (1 - depth) ** 2)
    if variety.facets:
        height = height + 0.15 * np.abs(noise(rng, depth.shape, 3 * radius))
    slope_y, slope_x = np.gradient(height * radius)
    facing = -(slope_x * np.cos(light.angle) + slope_y * np.sin(light.angle))
    flatness = 1 / np.sqrt(1 + slope_x**2 + slope_y**2)
    shade = (
        1 - light.rim * rng.uniform(0.7, 1.2) * (1 - height * flatness**0.5) + light.side * facing * flatness
    )
    colour = (colour * np.maximum(shade, 0.12)[..., None]).astype(np.float32)
    if light.gloss:
        glint = ramp((0.94 + 0.34 * facing) * flatness) ** rng.uniform(15, 60)
        paint(colour, np.full(3, 255, np.float32), light.gloss * glint)
    return colour
