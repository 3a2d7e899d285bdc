"""Draw what kernels lie on, and the clutter beside them: labels, rulers, colour cards, tape and dishes."""

import string
from collections.abc import Callable
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from analysis.simulate.scenes.random import (
    Field,
    any_colour,
    blur,
    chance,
    hsv,
    log_uniform,
    noise,
    paint,
    ramp,
)

Mask = NDArray[np.uint8]

CHARACTERS = list(string.digits * 4 + string.ascii_letters + "    .:-/")


def background_colour(rng: Generator) -> Field:
    kind = rng.random()
    if kind < 0.28:
        return hsv(rng.uniform(0, 360), rng.uniform(0, 0.3), rng.uniform(0, 75) * chance(rng, 0.85))
    if kind < 0.55:
        return hsv(rng.uniform(0, 360), rng.uniform(0, 0.12), rng.uniform(130, 262))
    if kind < 0.63:
        return hsv(rng.uniform(0, 360), rng.uniform(0, 0.2), rng.uniform(70, 150))
    if kind < 0.78:
        return hsv(rng.uniform(190, 245), rng.uniform(0.25, 0.9), rng.uniform(90, 240))
    if kind < 0.88:  # cream, cardboard and wood
        return hsv(rng.uniform(15, 55), rng.uniform(0.15, 0.55), rng.uniform(90, 245))
    return any_colour(rng)


def draw_surface(rng: Generator, size: int, colour: Field, kernel_px: float) -> Field:
    """A (size, size, 3) surface: plain, or with the texture of paper, cloth, wood or a worn tray."""
    shape = (size, size)
    picture = np.tile(colour, (size, size, 1))
    if chance(rng, 0.12):
        return picture
    texture = log_uniform(rng, 0.3, 5) * noise(rng, shape, log_uniform(rng, 15, 120))
    texture += log_uniform(rng, 0.3, 9) * noise(rng, shape, log_uniform(rng, 1.2, 8))
    if chance(rng, 0.15):
        period_px = rng.uniform(2.5, min(32, 4 + 1.6 * kernel_px))
        texture += log_uniform(rng, 5, 45) * _weave(rng, size, period_px)
    if chance(rng, 0.12):  # wood or brushed metal
        streaks = noise(
            rng, shape, log_uniform(rng, 30, 300), log_uniform(rng, 1.5, 14), rng.uniform(0, np.pi)
        )
        texture += log_uniform(rng, 2, 14) * streaks
    picture += texture[..., None] * (0.5 + 0.5 * (colour + 10) / (colour.mean() + 10))
    if chance(rng, 0.25):
        strength = log_uniform(rng, 8, 80) * (1 if colour.mean() < 110 else -0.7)
        picture += (strength * _scratches(rng, size, kernel_px))[..., None]
    if chance(rng, 0.3):  # stains and fingerprints, which have no sharp edge
        blotches = noise(rng, shape, log_uniform(rng, 8, 50), log_uniform(rng, 8, 30), rng.uniform(0, np.pi))
        blotches += rng.uniform(0, 0.4) * noise(rng, shape, rng.uniform(2, 6))
        cover = ramp((blotches - rng.uniform(0.8, 2)) * rng.uniform(0.5, 1.5))
        picture += cover[..., None] * (rng.uniform(-30, 30) + rng.normal(0, 4, 3)).astype(np.float32)
    if chance(rng, 0.15):  # faint spots of about a kernel's size
        spots = noise(rng, shape, rng.uniform(6, 22), rng.uniform(5, 12), rng.uniform(0, np.pi))
        spots += rng.uniform(0.1, 0.35) * noise(rng, shape, rng.uniform(2, 5)) - rng.uniform(1.7, 2.6)
        picture += ramp(1.5 * spots)[..., None] * (rng.uniform(-25, 35) + rng.normal(0, 5, 3)).astype(
            np.float32
        )
    if chance(rng, 0.06):
        paint(picture, any_colour(rng), rng.uniform(0.15, 0.8) * _ruled_lines(rng, size))
    if chance(rng, 0.35):  # dust
        specks = noise(rng, shape, rng.uniform(1.5, 2 + min(kernel_px, 30) / 6)) - rng.uniform(2.5, 3.6)
        paint(picture, background_colour(rng), ramp(2.5 * specks) * rng.uniform(0.3, 1))
    return picture


def roughen(rng: Generator, picture: Field) -> None:
    """Turn a surface into strong noise, or into a coarse material such as meal, cork or gravel."""
    layers = [
        noise(rng, picture.shape, log_uniform(rng, 1.2, 10)) for _ in range(3 if chance(rng, 0.3) else 1)
    ]
    texture = np.dstack(layers) + rng.random() * noise(rng, picture.shape, log_uniform(rng, 8, 40))[..., None]
    picture += log_uniform(rng, 10, 90) * (np.tanh(3 * texture) if chance(rng, 0.3) else texture)


def add_clutter(rng: Generator, picture: Field, kernel_px: float) -> Mask:
    """Draw one piece of clutter into the picture. Returns where it is, from 0 to 255."""
    size = len(picture)
    draw = CLUTTER[rng.integers(len(CLUTTER))]
    upright = draw(rng, 2 * size, 2 * kernel_px)  # at twice the resolution
    degrees = 90 * rng.integers(4) + (rng.normal(0, 3) if chance(rng, 0.6) else rng.uniform(0, 90))
    turn = np.asarray(cv2.getRotationMatrix2D((size / 2, size / 2), degrees, 1), np.float64)
    turn[:, 2] += rng.uniform(-0.4, 0.4, 2) * size
    halved = (cv2.resize(layer, (size, size), interpolation=cv2.INTER_AREA) for layer in upright)
    colour, cover = (
        cv2.warpAffine(one, turn, (size, size), borderMode=cv2.BORDER_REPLICATE) for one in halved
    )
    share = cover / np.float32(255)
    if draw in (_card, _sheet, _label, _ruler) and chance(rng, 0.5):
        shadow = cv2.warpAffine(share, np.c_[np.eye(2), rng.normal(0, 3, 2)], (size, size))
        picture *= (1 - rng.uniform(0.1, 0.6) * blur(shadow, rng.uniform(0.6, 3)))[..., None]
    paint(picture, np.asarray(colour, np.float32), share)
    return np.asarray(cover, np.uint8)


def _weave(rng: Generator, size: int, period_px: float) -> Field:
    y, x = np.mgrid[:size, :size].astype(np.float32)
    wobble = rng.uniform(0, 0.7)
    angle, shape = rng.uniform(0, np.pi), (size, size)
    warp, weft = (
        np.sin((x * np.cos(a) + y * np.sin(a)) * 2 * np.pi / period + wobble * noise(rng, shape, 4 * period))
        for a, period in (
            (angle, period_px),
            (angle + rng.uniform(1, 1.6), period_px * rng.uniform(0.7, 1.5)),
        )
    )
    pattern = (warp * weft * 1.5, (warp + weft) * 0.7, np.maximum(warp, weft), -np.maximum(warp, weft))[
        rng.integers(4)
    ]
    return np.asarray(pattern * (1 + 0.3 * noise(rng, shape, period_px)), np.float32)


def _scratches(rng: Generator, size: int, kernel_px: float) -> Field:
    """Scratches, fibres and hairs."""
    lines = np.zeros((2 * size, 2 * size), np.uint8)
    steps = np.linspace(-1, 1, 9)
    for _ in range(int(log_uniform(rng, 1, 90))):
        path = log_uniform(rng, 8, 160) * (steps + 1j * rng.normal(0, 0.15) * steps**2)
        path = path * np.exp(2j * np.pi * rng.random()) + complex(*rng.uniform(0, 2 * size, 2))
        points = np.column_stack((path.real, path.imag)).astype(np.int32)
        thickness = 1 + int(rng.random() ** 3 * min(kernel_px / 4, 4))
        cv2.polylines(lines, [points], False, 255 * rng.random() ** 1.5, thickness, cv2.LINE_AA)
    return cv2.resize(lines, (size, size), interpolation=cv2.INTER_AREA) / np.float32(160)


def _ruled_lines(rng: Generator, size: int) -> Field:
    y, x = np.mgrid[:size, :size].astype(np.float32)
    angle, period_px = rng.normal(0, 0.2), log_uniform(rng, 4, 50)
    places = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    half_width = rng.uniform(0.6, 1.3)
    lines = [ramp(half_width - np.abs(place % period_px - period_px / 2)) for place in places]
    return np.maximum(*lines) if chance(rng, 0.75) else lines[0]


def _plain(size: int, colour: Field) -> Field:
    return np.tile(colour, (size, size, 1))


def _ink(rng: Generator, paper: Field) -> Field:
    if chance(rng, 0.25):
        return any_colour(rng)
    return hsv(0, 0, rng.uniform(0, 90) if paper.mean() > 110 else rng.uniform(170, 255))


def _rectangle(size: int, width: float, height: float) -> Mask:
    cover = np.zeros((size, size), np.uint8)
    left, top = (max(0, round((size - side) / 2)) for side in (width, height))
    cover[top : size - top, left : size - left] = 255
    return cover


@cache
def _font(height_px: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(height_px)


def _write(rng: Generator, size: int, height_px: float, lines: int, digits_only: bool = False) -> Mask:
    """Lines of random print or handwriting around the middle of a blank picture."""
    ink = np.zeros((size, size), np.uint8)
    is_typeset, weight, face = chance(rng, 0.5), rng.random() ** 2, int(rng.integers(8))
    for line in range(lines):
        length = int(rng.integers(2, 4 + int(min(1.5 * size / height_px, 30))))
        text = "".join(rng.choice(list("0123456789   ") if digits_only else CHARACTERS, length))
        x, y = (
            round(size / 2 - 0.3 * length * height_px),
            round(size / 2 + (line - lines / 2 + 0.7) * 1.5 * height_px),
        )
        if is_typeset:
            page = Image.fromarray(ink)
            stroke = round(weight * height_px / 14)
            ImageDraw.Draw(page).text(
                (x, y), text, 255, _font(round(height_px * 1.2)), "ls", stroke_width=stroke
            )
            ink = np.array(page)
        else:
            thickness = 1 + round(weight * height_px / 5)
            cv2.putText(ink, text, (x, y), face, height_px / 24, 255, thickness, cv2.LINE_AA)
    return ink


def _text(rng: Generator, size: int, kernel_px: float) -> tuple[Field, Mask]:
    ink = _write(rng, size, log_uniform(rng, 7, 130), int(rng.integers(1, 6)))
    return _plain(size, _ink(rng, background_colour(rng))), ink


def _scribble(rng: Generator, size: int, kernel_px: float) -> tuple[Field, Mask]:
    """Pen strokes, as in handwriting."""
    ink, height_px = np.zeros((size, size), np.uint8), log_uniform(rng, 12, 90)
    turns = np.cumsum(0.35 * noise(rng, (1, 400), 14)[0] + rng.uniform(-0.3, 0.3))
    path = np.cumsum(np.exp(1j * turns) + 0.25) * height_px / 8
    path += (1 + 1j) * size / 2 - path.mean()
    strokes = np.split(np.column_stack((path.real, path.imag)).astype(np.int32), range(25, 400, 25))
    thickness = 1 + int(rng.random() * min(height_px / 6, 7))
    cv2.polylines(ink, [stroke for stroke in strokes if chance(rng, 0.7)], False, 255, thickness, cv2.LINE_AA)
    return _plain(size, _ink(rng, background_colour(rng))), ink


def _reflections(rng: Generator, size: int, kernel_px: float) -> tuple[Field, Mask]:
    """Ragged streaks with soft edges, as on glass, film and crumpled paper."""
    shape = (size, size)
    streaks = noise(rng, shape, log_uniform(rng, 60, 400), log_uniform(rng, 8, 60))
    streaks += rng.uniform(0.15, 0.6) * noise(rng, shape, log_uniform(rng, 6, 60), log_uniform(rng, 3, 10))
    cover = ramp((streaks - rng.uniform(0.7, 1.9)) * log_uniform(rng, 0.5, 3)) * rng.uniform(0.15, 1)
    return _plain(size, background_colour(rng)), (255 * cover).astype(np.uint8)


def _label(rng: Generator, size: int, kernel_px: float) -> tuple[Field, Mask]:
    paper = hsv(rng.uniform(0, 360), rng.uniform(0, 0.2), rng.uniform(130, 255))
    picture = _plain(size, paper)
    height_px, lines = log_uniform(rng, 6, 100), int(rng.integers(1, 7))
    ink = _write(rng, size, height_px, lines)
    if chance(rng, 0.2):  # a bar code or a QR code
        modules = int(size / log_uniform(rng, 3, 16))
        code = (rng.random((modules if chance(rng, 0.5) else 1, modules)) < 0.5).astype(np.uint8) * 255
        bars = np.asarray(cv2.resize(code, (size, size), interpolation=cv2.INTER_NEAREST), np.uint8)
        ink = bars & _rectangle(size, *rng.uniform(60, 200, 2))
    if chance(rng, 0.3):  # a stamp
        centre = rng.integers(size, size=2).tolist()
        radius = int(rng.integers(15, 80))
        emblem = (noise(rng, ink.shape, radius / rng.uniform(3, 9)) > 0.6).astype(np.uint8)
        ink |= np.asarray(cv2.circle(np.zeros_like(ink), centre, radius, 255, -1), np.uint8) * emblem
        cv2.circle(ink, centre, radius, 255, int(rng.integers(1, 5)), cv2.LINE_AA)
    paint(picture, _ink(rng, paper), ink / np.float32(255))
    return picture, _rectangle(
        size, height_px * rng.uniform(4, 25), height_px * (1.5 * lines + rng.uniform(0.5, 5))
    )


def _ruler(rng: Generator, size: int, kernel_px: float) -> tuple[Field, Mask]:
    colour, tick_px = background_colour(rng), log_uniform(rng, 3, 22)
    height = tick_px * rng.uniform(14, 30)
    top = round(size / 2 - min(height / 2, 7 * tick_px))
    ink = _write(rng, size, tick_px * rng.uniform(2.5, 4.5), 1, digits_only=True)
    for tick in range(int(size / tick_px) + 1):
        length = tick_px * (4.5 if tick % 10 == 0 else 3.5 if tick % 5 == 0 else 2.5)
        x = round(tick * tick_px)
        cv2.line(ink, (x, top), (x, top + round(length)), 255, max(1, round(tick_px / 5)))
    picture = _plain(size, colour)
    paint(picture, _ink(rng, colour), ink / np.float32(255))
    return picture, _rectangle(size, size, size - 2 * top)


def _card(rng: Generator, size: int, kernel_px: float) -> tuple[Field, Mask]:
    """A colour card, or one square or a chequerboard for scale."""
    pitch = int(log_uniform(rng, 10, 150))
    gap = round(pitch * rng.uniform(0.04, 0.14))
    columns, rows = (1, 1) if chance(rng, 0.2) else (int(rng.integers(3, 8)), int(rng.integers(1, 6)))
    picture = _plain(size, hsv(0, 0, rng.uniform(5, 50) if chance(rng, 0.8) else rng.uniform(180, 255)))
    is_chequered = chance(rng, 0.12)
    for row, column in np.ndindex(rows, columns):
        x, y = round(size / 2 + (column - columns / 2) * pitch), round(size / 2 + (row - rows / 2) * pitch)
        colour = any_colour(rng) if chance(rng, 0.7) else hsv(0, 0, rng.uniform(20, 255))
        colour, inset = (hsv(0, 0, 20 + 210 * ((row + column) % 2)), 0) if is_chequered else (colour, gap)
        cv2.rectangle(
            picture, (x + inset, y + inset), (x + pitch - inset, y + pitch - inset), colour.tolist(), -1
        )
    margin = pitch * rng.uniform(0.1, 1) if columns > 1 else -2 * gap
    return picture, _rectangle(size, columns * pitch + margin, rows * pitch + margin)


def _sheet(rng: Generator, size: int, kernel_px: float) -> tuple[Field, Mask]:
    """Tape, an envelope, the table beside the paper, or the wall of a tray."""
    picture = draw_surface(rng, size // 2, background_colour(rng), kernel_px / 2)
    if chance(rng, 0.4):  # creases and reflections
        folds = noise(
            rng, picture.shape, log_uniform(rng, 40, 300), log_uniform(rng, 5, 50), rng.normal(0, 0.4)
        )
        picture *= (1 + rng.uniform(0.03, 0.25) * folds)[..., None]
    height = log_uniform(rng, 8, size)
    cover = _rectangle(size, size if height < 60 or chance(rng, 0.6) else rng.uniform(100, size), height)
    if chance(rng, 0.4):  # torn
        ragged = blur(cover / np.float32(255), 4) + rng.uniform(0.03, 0.15) * noise(
            rng, cover.shape, rng.uniform(5, 25)
        )
        cover = (ramp((ragged - 0.55) * 12) * 255).astype(np.uint8)
    return np.asarray(cv2.resize(picture, (size, size)), np.float32), cover


def _dish(rng: Generator, size: int, kernel_px: float) -> tuple[Field, Mask]:
    """A drawn ring, the rim of a dish, or all of a dish."""
    cover = np.zeros((size, size), np.uint8)
    is_filled = chance(rng, 0.35)
    radius = log_uniform(rng, max(130, 4 * kernel_px) if is_filled else max(50, 2 * kernel_px), 900)
    centre = (size // 2, round(size / 2 + max(0, radius - size / 3)))
    cv2.circle(
        cover, centre, round(radius), 255, -1 if is_filled else int(log_uniform(rng, 1, 14)), cv2.LINE_AA
    )
    picture = _plain(size, background_colour(rng))
    if not is_filled:
        picture += (rng.uniform(0, 50) * noise(rng, cover.shape, rng.uniform(20, 90)))[..., None]
    return picture, cover


CLUTTER: tuple[Callable[[Generator, int, float], tuple[Field, Mask]], ...] = (
    _text,
    _text,
    _scribble,
    _reflections,
    _reflections,
    _label,
    _label,
    _ruler,
    _card,
    _card,
    _sheet,
    _sheet,
    _sheet,
    _dish,
)
