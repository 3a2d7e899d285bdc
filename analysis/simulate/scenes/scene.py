"""Compose one scene: lay objects on a background, cast their shadows, and photograph it."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from analysis.simulate.scenes.backgrounds import add_clutter, background_colour, draw_surface, roughen
from analysis.simulate.scenes.layout import Placed, lay_in_rows, scatter
from analysis.simulate.scenes.objects import Light, Sprite, Variety, draw_object, seed_colour
from analysis.simulate.scenes.random import Field, blur, chance, log_uniform, noise, paint, ramp

MIN_CONTRAST = 20  # grey levels in the channel that differs most


class Scene(NamedTuple):
    pixels: NDArray[np.uint8]  # (size, size, 3) BGR
    cover: Field  # (size, size): the share of each pixel that shows an object
    labels: NDArray[np.int32]  # (size, size): 0 for background, i + 1 for object i
    widths_px: Field  # (objects,)
    hidden_shares: Field  # (objects,): how much of each lies under others


def simulate_scene(rng: Generator, size: int, width_px: float) -> Scene:
    """A square picture whose kernels are about `width_px` wide. About one in ten has no kernels."""
    is_empty = chance(rng, 0.1)
    is_flat = chance(rng, 0.08)  # no texture, shading or shadow, as in a backlit or masked picture
    ground = background_colour(rng)
    picture = np.tile(ground, (size, size, 1)) if is_flat else draw_surface(rng, size, ground, width_px)
    if is_empty and chance(rng, 0.3):
        roughen(rng, picture)
    clutter = np.zeros((size, size), np.uint8)
    while chance(rng, 0.6 if is_empty else 0.28):
        clutter |= add_clutter(rng, picture, width_px)
    light = Light(0, 0, 0, 0) if is_flat else Light.random(rng)
    variety = Variety.random(
        rng, width_px, _kernel_colour(rng, ground), is_plain=chance(rng, 0.7 if is_flat else 0.1)
    )
    placed = [] if is_empty else _lay_out(rng, picture, clutter, variety, light)

    cover = np.zeros((size, size), np.float32)
    for one in placed:
        window, own = one.windows(size)
        cover[window] += one.sprite.cover[own]
    cover = ramp(cover)
    if not is_flat:
        _cast_shadows(rng, picture, cover, light, variety)
    seam = rng.uniform(0, 0.6) * chance(rng, 0.55) * bool(light.rim)
    labels, areas_px2 = _paint_objects(picture, placed, seam)
    labels[cover <= 0.5] = 0
    shown_px2 = np.bincount(labels.ravel(), minlength=len(placed) + 1)[1:]
    is_clean = is_flat and chance(rng, 0.5)
    return Scene(
        picture.clip(0, 255).astype(np.uint8) if is_clean else _photograph(rng, picture, width_px),
        cover,
        labels,
        np.array([one.sprite.width_px for one in placed], np.float32),
        ramp(1 - shown_px2 / np.maximum(areas_px2, 1)),
    )


def _kernel_colour(rng: Generator, ground: Field) -> Field:
    if chance(rng, 0.2) and ground.mean() > 90:  # ivory on white, or rice on cream paper
        difference = rng.normal(0, 1) + rng.normal(0, 0.5, 3) - (1, 0.4, 0.2)
        difference *= rng.uniform(15, 45) / np.abs(difference).max()
        return (np.minimum(ground, 250) + difference).astype(np.float32)
    while np.abs((colour := seed_colour(rng)) - ground).max() < 1.5 * MIN_CONTRAST:
        pass
    return colour


def _lay_out(
    rng: Generator, picture: Field, clutter: NDArray[np.uint8], variety: Variety, light: Light
) -> list[Placed]:
    size = len(picture)
    ground = picture[size // 2, size // 2]
    impurities = rng.uniform(0, 0.3) * chance(rng, 0.55)
    if chance(rng, 0.05) and variety.width_px > 5:
        variety = replace(variety, size_spread=variety.size_spread / 3)
        return lay_in_rows(rng, size, variety, partial(draw_object, rng, variety, light))

    def draw(angle: float) -> Sprite:
        kind = variety.impurity(rng) if chance(rng, impurities) else variety
        if kind is not variety and np.abs(kind.colour - ground).max() < MIN_CONTRAST:  # make it just visible
            step = rng.uniform(1, 2) * MIN_CONTRAST * (1 if ground.mean() < 128 else -1)
            kind = replace(kind, colour=(ground + step * rng.uniform(0.7, 1.1, 3)).astype(np.float32))
        return draw_object(rng, kind, light, angle)

    avoids_clutter = chance(rng, 0.7) and clutter.mean() < 200
    return scatter(rng, ((clutter > 60) & avoids_clutter).astype(np.uint8), variety, draw)


def _paint_objects(picture: Field, placed: list[Placed], seam: float) -> tuple[NDArray[np.int32], list[int]]:
    """Paint the objects, each darkening its neighbours by `seam`. Returns their labels and areas."""
    under = picture.copy()
    labels, strongest = np.zeros(picture.shape[:2], np.int32), np.zeros(picture.shape[:2], np.float32)
    areas_px2 = []
    for label, one in enumerate(placed, 1):
        window, own = one.windows(len(picture))
        sprite, share = one.sprite, one.sprite.cover[own]
        if seam:
            near = blur(sprite.cover, 0.5 + sprite.width_px / 30)[own]
            picture[window] *= (1 - seam * near * (labels[window] > 0))[..., None]
        seen = under[window].copy()
        paint(seen, sprite.colour[own], sprite.opacity[own] / (share + 1e-6))
        paint(picture[window], seen, share)
        labels[window][(share > 0.5) | (share > strongest[window])] = label
        np.maximum(strongest[window], share, out=strongest[window])
        areas_px2.append(int(np.count_nonzero(share > 0.5)))
    return labels, areas_px2


def _cast_shadows(rng: Generator, picture: Field, cover: Field, light: Light, variety: Variety) -> None:
    """The shadows of up to two lamps, which may be hard or long, and the dark line or glow at contact."""
    angle, width_px = light.angle + np.pi, variety.width_px
    bounced = variety.colour * rng.uniform(0, 0.3) * chance(rng, 0.5)  # from the objects into their shadows
    for probability in (0.75, 0.15):
        if chance(rng, probability):
            length_px = width_px * log_uniform(rng, 0.1, 1.3)
            shadow = np.zeros_like(cover)
            for part in (0.33, 0.67, 1):
                shift = np.c_[np.eye(2), part * length_px * np.array((np.cos(angle), np.sin(angle)))]
                np.maximum(shadow, cv2.warpAffine(cover, shift, cover.shape), out=shadow)
            shadow = blur(shadow, 0.3 + length_px * log_uniform(rng, 0.08, 0.7))
            paint(picture, bounced, shadow * rng.uniform(0.15, 0.98))
        angle += rng.uniform(1, 5)
    if chance(rng, 0.45):
        near = blur(cover, 0.4 + width_px * log_uniform(rng, 0.04, 0.4))[..., None]
        if picture.mean() < 90 and chance(rng, 0.5):
            picture += near * rng.uniform(5, 45)
        else:
            paint(picture, bounced, ramp(near[..., 0] * rng.uniform(0.1, 1.3)))


def _photograph(rng: Generator, picture: Field, width_px: float) -> NDArray[np.uint8]:
    """Uneven light, glare, blur, sharpening, noise and JPEG compression."""
    shape = picture.shape[:2]
    if chance(rng, 0.6):
        picture *= np.exp(rng.uniform(0, 0.22) * noise(rng, shape, rng.uniform(150, 500)))[..., None]
    if chance(rng, 0.08):  # the shadow of a hand or a phone
        picture *= (1 - rng.uniform(0.15, 0.55) * ramp(noise(rng, shape, 300) * log_uniform(rng, 1, 12)))[
            ..., None
        ]
    if chance(rng, 0.1):
        paint(picture, np.full(3, 255, np.float32), rng.uniform(0.1, 0.4) * ramp(noise(rng, shape, 300)))
    if chance(rng, 0.12):  # overexposed
        picture *= rng.uniform(1.1, 1.6) if np.median(picture) < 150 else 1.05
    picture = blur(picture.clip(0, 270), log_uniform(rng, 0.25, 0.5 + min(width_px, 30) / 18))
    if width_px > 10 and chance(rng, 0.12):  # a coarse picture, enlarged
        small = (round(len(picture) * rng.uniform(6.5, 10) / width_px),) * 2
        picture = np.asarray(cv2.resize(picture, small, interpolation=cv2.INTER_AREA), np.float32)
        picture = np.asarray(cv2.resize(picture, shape, interpolation=cv2.INTER_CUBIC), np.float32)
    if chance(rng, 0.25):
        picture += rng.uniform(0.3, 1.3) * (picture - blur(picture, rng.uniform(1, 3)))
    if chance(rng, 0.85):
        sigma = log_uniform(rng, 0.4, 6)
        picture += sigma * rng.standard_normal((*shape, 3 if chance(rng, 0.5) else 1), np.float32)
    pixels = (picture + 0.5).clip(0, 255).astype(np.uint8)
    if chance(rng, 0.4):
        encoded = cv2.imencode(".jpg", pixels, (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 96))))[1]
        pixels = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR), np.uint8)
    return pixels
