"""Lay a scene's objects out: apart, touching, in rafts, in rows, or on top of each other."""

from collections.abc import Callable
from typing import NamedTuple

import numba
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from analysis.simulate.scenes.objects import Sprite, Variety
from analysis.simulate.scenes.random import chance, log_uniform

MAX_SPRITES = 40  # a scene with more objects uses some twice
MAX_OBJECTS = 400

DrawAtAngle = Callable[[float], Sprite]


class Placed(NamedTuple):
    sprite: Sprite
    top: int
    left: int

    def windows(self, size: int) -> tuple[tuple[slice, slice], tuple[slice, slice]]:
        """The part that is in a scene of this size, as an index into the scene and into the sprite."""
        height, width = self.sprite.cover.shape
        top, left = max(self.top, 0), max(self.left, 0)
        bottom, right = max(top, min(self.top + height, size)), max(left, min(self.left + width, size))
        own = slice(top - self.top, bottom - self.top), slice(left - self.left, right - self.left)
        return (slice(top, bottom), slice(left, right)), own


def lay_in_rows(rng: Generator, size: int, variety: Variety, draw: DrawAtAngle) -> list[Placed]:
    """Lay objects on a grid, as on a counting plate or packed in a box."""
    angle = rng.uniform(0, np.pi) if chance(rng, 0.5) else rng.integers(2) * np.pi / 2
    spacing, stagger = 1 + rng.uniform(0, 1.2) * chance(rng, 0.6), rng.choice((0, 0, 0.5))
    along, across = (
        variety.width_px * np.exp(1j * angle) * np.array((variety.aspect + spacing - 1, 1j * spacing))
    )
    origin, jitter = complex(*rng.uniform(0, size, 2)), rng.uniform(0, 0.08) * variety.width_px
    columns, rows = (rng.integers(1, 2 + int(size / abs(step)), size=2) for step in (along, across))
    placed: list[Placed] = []
    for row in range(-rows[0], rows[1]):
        for column in range(-columns[0], columns[1]):
            centre = origin + row * across + (column + stagger * (row % 2)) * along
            centre += complex(*rng.normal(0, jitter, 2))
            if max(abs(centre.real - size / 2), abs(centre.imag - size / 2)) < (size + abs(along)) / 2:
                sprite = _next_sprite(rng, placed, draw, angle + rng.normal(0, 0.05))
                height, width = sprite.cover.shape
                placed.append(Placed(sprite, round(centre.imag - height / 2), round(centre.real - width / 2)))
    return placed


def scatter(rng: Generator, blocked: NDArray[np.uint8], variety: Variety, draw: DrawAtAngle) -> list[Placed]:
    """Lay objects at random, outside `blocked`, which is changed to include them."""
    size = len(blocked)
    density = log_uniform(rng, 0.03, 0.3) if chance(rng, 0.5) else rng.uniform(0.25, 0.7)
    touching, parallel = min(1.0, rng.uniform(0, 1.4)), rng.random() ** 0.7
    overlap = rng.uniform(0, 0.09) if chance(rng, 0.45) else 0.01
    piling = rng.uniform(0.05, 0.3) if chance(rng, 0.15) else 0.0
    if chance(rng, 0.05):  # a heap
        density, touching, piling = rng.uniform(0.4, 2.2), 0.98, 0.95
    count = min(MAX_OBJECTS, 1 + int(density * size**2 / (0.75 * variety.aspect * variety.width_px**2)))

    placed: list[Placed] = []
    for _ in range(count):
        is_touching = placed and chance(rng, touching)
        neighbour = placed[-1 - int(rng.random() ** 2 * len(placed))] if is_touching else None
        angle, direction = rng.uniform(0, 2 * np.pi, 2)
        if neighbour and chance(rng, parallel):
            disorder = rng.uniform(0.2, 1.4)
            angle = neighbour.sprite.angle + rng.normal(0, 0.15 * disorder) + np.pi * rng.integers(2)
            direction = angle + rng.choice((-1, 1)) * rng.normal(np.pi / 2, 0.6 * disorder)
        sprite = _next_sprite(rng, placed, draw, angle)
        body = sprite.cover > 0.5
        allowed = body.sum() * (rng.uniform(0.1, 0.95) if chance(rng, piling) else overlap * rng.random())
        for attempt in range(6):
            if neighbour and attempt < 4:
                shape = neighbour.sprite.cover.shape
                y, x = np.add((neighbour.top, neighbour.left), np.subtract(shape, body.shape) / 2)
                steps = (max(body.shape) + max(shape)) * 2 // 3
            else:
                (y, x), steps = rng.uniform(0, size, 2) - np.divide(body.shape, 2), 1
            top, left, is_free = _slide(blocked, body, y, x, direction, steps, allowed)
            window, own = (one := Placed(sprite, top, left)).windows(size)
            if is_free and body[own].any():
                blocked[window] |= body[own]
                placed.append(one)
                break
            direction += np.pi if attempt == 0 else rng.uniform(0, 2 * np.pi)
    return placed


def _next_sprite(rng: Generator, placed: list[Placed], draw: DrawAtAngle, angle: float) -> Sprite:
    return draw(angle) if len(placed) < MAX_SPRITES else placed[rng.integers(MAX_SPRITES)].sprite


@numba.njit(cache=True)
def _slide(
    blocked: NDArray[np.uint8],
    body: NDArray[np.bool_],
    y: float,
    x: float,
    direction: float,
    steps: int,
    allowed: float,
) -> tuple[int, int, bool]:
    """Move a body from (y, x) until at most `allowed` of its pixels are blocked: (top, left, success)."""
    size = len(blocked)
    for step in range(steps):
        top, left = round(y + step * np.sin(direction)), round(x + step * np.cos(direction))
        shared = 0
        for row in range(max(0, -top), min(body.shape[0], size - top)):
            for column in range(max(0, -left), min(body.shape[1], size - left)):
                shared += body[row, column] & blocked[top + row, left + column]
            if shared > allowed:
                break
        if shared <= allowed:
            return top, left, True
    return 0, 0, False
