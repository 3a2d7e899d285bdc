"""Tell objects from a background of any colour, under uneven light and with shadows."""

from dataclasses import dataclass

import cv2
import numba
import numpy as np
from numpy.typing import NDArray

CELL_PX = 28  # of the grid on which the light is followed
SAMPLES_PER_CELL = 4
DARK_LEVEL = 60.0  # on a background darker than this, shadows do not show
FAINTEST_CONTRAST = 7.0  # grey levels; JPEG ringing and smears on the glass stay below it
HIGHEST_LEVEL = 38.0  # or a black card beside pale kernels would lift the level above them
DEEPEST_SHADOW = 0.65  # the share of the light that a shadow may lose
EDGE_LEVEL = 0.45  # a blurred edge lies about half way up its step
SMALLEST_FAINT_PX2 = 40
MARGIN_PX = 4
SQUARE = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Foreground:
    """All arrays have the height and width of the picture."""

    pixels: NDArray[np.uint8]  # BGR
    background: NDArray[np.uint8]  # BGR: the picture as it would be with nothing on it
    contrast: NDArray[np.uint8]  # grey levels between the two, with shadows discounted
    level: float  # contrast that an object is sure to have
    edge_levels: NDArray[np.uint8]  # the contrast at which an outline passes each pixel
    mask: NDArray[np.uint8]  # 1 on objects


def commonest_colours(colours: NDArray[np.uint8], count: int) -> list[NDArray[np.float32]]:
    """Up to `count` distinct colours that (n, 3) `colours` crowd around, the commonest first."""
    found: list[NDArray[np.float32]] = []
    enough = len(colours) / 20
    while len(found) < count and len(colours) > enough:
        bins = (colours >> 4) @ np.array([256, 16, 1])
        found.append(np.median(colours[bins == np.bincount(bins).argmax()], axis=0).astype(np.float32))
        colours = colours[np.abs(colours - found[-1]) @ np.ones(3, np.float32) > 120]
    return found


def background_candidates(pixels: NDArray[np.uint8]) -> list[NDArray[np.float32]]:
    """Colours that the background may have, the likeliest first."""
    return commonest_colours(_sample(pixels, 128).reshape(-1, 3), 3)


def find_foreground(pixels: NDArray[np.uint8], colour: NDArray[np.float32]) -> Foreground:
    """What stands out from a background that is `colour` somewhere and changes smoothly from there."""
    # In a close-up, a finer grid would follow the shading of the kernels themselves.
    cells = int(np.clip(max(pixels.shape[:2]) // CELL_PX, 6, 64))
    samples = _sample(pixels, cells * SAMPLES_PER_CELL)
    surface, noise = _follow_light(samples, colour, rounds=min(cells // 2, 8))
    background = np.asarray(cv2.resize(surface, pixels.shape[1::-1]), np.uint8)
    contrast = contrast_between(pixels, background)
    noise_level = max(FAINTEST_CONTRAST, 3.5 * noise)
    # Dark kernels on a dark ground need a low level; elsewhere it must clear the shadows.
    share = float(np.interp(colour.max(), (DARK_LEVEL, 2 * DARK_LEVEL), (0.13, 0.35)))
    level = max(noise_level, min(share * _object_contrast(contrast), HIGHEST_LEVEL))
    edge_levels, mask = outline_at(contrast, level)
    found = Foreground(pixels, background, contrast, level, edge_levels, mask)
    if level > noise_level:
        _add_faint_objects(found, noise_level, casts_shadows=colour.max() > DARK_LEVEL)
    return found


def _add_faint_objects(found: Foreground, noise_level: float, casts_shadows: bool) -> None:
    """Add what is under the level but has a crisp outline: ergot on black, a black tip, chalk on white."""
    visible = (found.contrast > round(noise_level)).view(np.uint8)
    halo = cv2.dilate((found.contrast > round(2 * found.level)).view(np.uint8), SQUARE, iterations=2)
    faint = cv2.morphologyEx(cv2.subtract(visible, halo), cv2.MORPH_OPEN, SQUARE)
    for contour in cv2.findContours(faint, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        area = cv2.contourArea(contour)
        if area < SMALLEST_FAINT_PX2 or area < 0.75 * cv2.contourArea(cv2.convexHull(contour)):
            continue
        window, inside = surroundings(contour, faint.shape)
        if casts_shadows and cv2.mean(halo[window], cv2.dilate(inside, SQUARE) - inside)[0] > 0.2:
            continue  # a hard shadow is crisp too, but hugs its object
        if is_crisp(found.contrast[window], inside, halo[window]):
            level = min(
                found.level, max(noise_level, EDGE_LEVEL * cv2.mean(found.contrast[window], inside)[0])
            )
            near = cv2.dilate(inside, SQUARE, iterations=3) > 0
            found.edge_levels[window][near & (halo[window] == 0)] = round(level)
            found.mask[window][near & (found.contrast[window] > round(level))] = 1


def surroundings(
    contour: cv2.typing.MatLike, shape: tuple[int, ...]
) -> tuple[tuple[slice, slice], NDArray[np.uint8]]:
    """A window that reaches a little past a contour, and within it a mask of the contour's inside."""
    x, y, width, height = cv2.boundingRect(contour)
    left, top = max(x - MARGIN_PX, 0), max(y - MARGIN_PX, 0)
    right, bottom = min(x + width + MARGIN_PX, shape[1]), min(y + height + MARGIN_PX, shape[0])
    inside = np.zeros((bottom - top, right - left), np.uint8)
    cv2.fillPoly(inside, [contour], 1, offset=(-left, -top))
    return (slice(top, bottom), slice(left, right)), inside


def is_crisp(contrast: NDArray[np.uint8], inside: NDArray[np.uint8], others: cv2.typing.MatLike) -> bool:
    """An object's contrast falls off at its outline; that of a smear or a shadow fades away."""
    rim = inside - cv2.erode(inside, SQUARE, iterations=3)
    ring = cv2.dilate(inside, SQUARE, iterations=3) - cv2.dilate(inside, SQUARE)
    open_ring = cv2.subtract(ring, others)
    if cv2.countNonZero(open_ring) < 0.25 * cv2.countNonZero(ring):
        return False
    return cv2.mean(contrast, open_ring)[0] < 0.35 * cv2.mean(contrast, rim)[0]


def outline_at(contrast: NDArray[np.uint8], level: float) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """The edge levels and the mask of what exceeds `level`, less the blur around bright objects."""
    steps = cv2.convertScaleAbs(cv2.dilate(contrast, SQUARE), alpha=EDGE_LEVEL)
    edge_levels = np.asarray(cv2.max(steps, np.full_like(steps, min(255, round(level)))), np.uint8)
    above = (contrast > round(level)).view(np.uint8)
    # Only the rim is trimmed: a crease or a dark spot is also far below its surroundings.
    return edge_levels, np.asarray(cv2.erode(above, SQUARE), np.uint8) | (contrast > edge_levels)


@numba.njit(cache=True, fastmath=True, inline="always")
def colour_contrast(
    blue: np.float32,
    green: np.float32,
    red: np.float32,
    back_blue: np.float32,
    back_green: np.float32,
    back_red: np.float32,
) -> np.float32:
    """Root-mean-square difference of two colours, in which a mere dimming of the second counts for less."""
    zero, one = np.float32(0), np.float32(1)
    d_blue, d_green, d_red = blue - back_blue, green - back_green, red - back_red
    power = back_blue * back_blue + back_green * back_green + back_red * back_red + one
    dimming = -(d_blue * back_blue + d_green * back_green + d_red * back_red) / power
    # On a strong colour a shadow keeps the hue and no object does; on white, a grey stone is a dimming too.
    brightest = max(back_blue, back_green, back_red)
    saturation = (brightest - min(back_blue, back_green, back_red)) / (brightest + one)
    discount = min(np.float32(0.4) + np.float32(0.6) * saturation, np.float32(0.9))
    discount *= min(max(brightest / np.float32(DARK_LEVEL) - one, zero), one)
    # Past the deepest shadow the discount fades, so that black objects count in full.
    shade = discount * max(min(dimming, np.float32(4 * DEEPEST_SHADOW) - np.float32(3) * dimming), zero)
    along = (dimming - shade) ** 2 * power
    across = max(d_blue * d_blue + d_green * d_green + d_red * d_red - dimming * dimming * power, zero)
    # Dimming shrinks a difference in hue too; undo that.
    return min(np.sqrt((along + across / (one - shade) ** 2) / np.float32(3)), np.float32(255))


def contrast_between(pixels: NDArray[np.uint8], background: NDArray[np.uint8]) -> NDArray[np.uint8]:
    contrast = np.empty(pixels.shape[:2], np.uint8)
    _fill_contrast(pixels.ravel(), background.ravel(), contrast.ravel())
    return contrast


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def _fill_contrast(pixels: NDArray[np.uint8], back: NDArray[np.uint8], contrast: NDArray[np.uint8]) -> None:
    for i in range(len(contrast)):
        contrast[i] = colour_contrast(
            np.float32(pixels[3 * i]),
            np.float32(pixels[3 * i + 1]),
            np.float32(pixels[3 * i + 2]),
            np.float32(back[3 * i]),
            np.float32(back[3 * i + 1]),
            np.float32(back[3 * i + 2]),
        )


def _sample(pixels: NDArray[np.uint8], long_side: int) -> NDArray[np.uint8]:
    """Points on a grid. Averaging would mix the narrow gaps of a crowded tray with its kernels."""
    height, width = pixels.shape[:2]
    scale = long_side / max(height, width)
    size = [max(1, round(side * scale / SAMPLES_PER_CELL)) * SAMPLES_PER_CELL for side in (width, height)]
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR), np.uint8)


def _follow_light(
    samples: NDArray[np.uint8], colour: NDArray[np.float32], rounds: int
) -> tuple[NDArray[np.uint8], float]:
    """A smooth surface through the samples that lie close to it, and their typical distance from it."""
    height, width = samples.shape[:2]
    grid = (width // SAMPLES_PER_CELL, height // SAMPLES_PER_CELL)
    weighted = cv2.cvtColor(samples, cv2.COLOR_BGR2BGRA).astype(np.float32)
    prior = np.append(colour, 255).astype(np.float32) * 1e-6
    surface = np.full(samples.shape, colour.round(), np.uint8)
    tolerance, noise = 8 + 0.04 * float(colour.max()), 0.0
    for _ in range(rounds):
        distance = cv2.transform(cv2.absdiff(samples, surface), np.full((1, 3), 1 / 3))
        close = (distance < max(tolerance, 3 * noise)).view(np.uint8)
        noise = 1.2 * cv2.mean(distance, close)[0]
        sums = cv2.resize(cv2.copyTo(weighted, close), grid, interpolation=cv2.INTER_AREA)
        # The wide blur speaks only where the narrow one has no background to go by.
        sums = cv2.GaussianBlur(sums, (0, 0), 0.8) + 0.01 * cv2.GaussianBlur(sums, (0, 0), 4) + prior
        cells = cv2.convertScaleAbs(sums[..., :3] / sums[..., 3:], alpha=255)
        surface = np.asarray(cv2.resize(cells, (width, height)), np.uint8)
    return surface, noise


def _object_contrast(contrast: NDArray[np.uint8]) -> float:
    """The median height of strong edges. Tape or a table counts by its outline, not by its area."""
    thinned = np.ascontiguousarray(contrast[::3, ::3])
    heights = cv2.subtract(thinned, cv2.erode(thinned, SQUARE, iterations=4))
    divide, _ = cv2.threshold(heights, 0, 1, cv2.THRESH_OTSU)
    strong = thinned[heights > divide]
    return float(np.median(strong)) if strong.size else 0.0
