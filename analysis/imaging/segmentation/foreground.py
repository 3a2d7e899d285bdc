"""Decide which pixels belong to objects, on a background of any colour, with uneven light and shadows.

In order: estimate the background, threshold the contrast with it, trim shadows, and trace outlines at full
resolution. The numba functions that call `colour_contrast` must stay in its file, because numba's cache
does not notice changes in other files.
"""

from dataclasses import dataclass

import cv2
import numba
import numpy as np
from numpy.typing import NDArray

from analysis.imaging.patch import Patch
from analysis.imaging.segmentation.pieces import Piece

CELL_PX = 28  # of the grid on which the background is estimated
SAMPLES_PER_CELL = 4
STRICT_ROUNDS = 6

DARK_LEVEL = 60.0  # on a background darker than this, shadows do not show
MIN_CONTRAST = 7.0  # grey levels; JPEG ringing and smears on the glass stay below it
MIN_HIDDEN_CONTRAST = 4.0  # the same, when searching for objects of nearly the background's colour
MAX_LEVEL = 38.0  # or a black card beside pale kernels would lift the level above them
MAX_SHADOW_DEPTH = 0.65  # the share of the light that a shadow may lose
EDGE_LEVEL = 0.45  # a blurred edge lies about half way up its step
MIN_FAINT_AREA_PX2 = 40
MARGIN_PX = 4
SQUARE_3X3 = np.ones((3, 3), np.uint8)

MIN_OBJECT_TINT = 6.0  # grey levels; objects with less are too like their shadows
SHADOW_TINT = 0.3  # of the objects' typical tint
MAX_SHADOW_WIDTH = 0.4  # in kernel widths; anything wider is a grey object
MIN_SHADOW_FADE = 0.06  # of a shadow's contrast, left two or three pixels beyond it
MIN_SHADOW_SHARE = 0.05  # of the foreground; less is only the grey markings of some objects


def commonest_colours(colours: NDArray[np.uint8], count: int) -> list[NDArray[np.float32]]:
    """Up to `count` distinct modes of (n, 3) `colours`, the commonest first."""
    found: list[NDArray[np.float32]] = []
    enough = len(colours) / 20
    while len(found) < count and len(colours) > enough:
        bins = (colours >> 4) @ np.array([256, 16, 1])
        found.append(np.median(colours[bins == np.bincount(bins).argmax()], axis=0).astype(np.float32))
        colours = colours[np.abs(colours - found[-1]) @ np.ones(3, np.float32) > 120]
    return found


def background_candidates(pixels: NDArray[np.uint8]) -> list[NDArray[np.float32]]:
    """Colours that the background may have, the likeliest first."""
    return commonest_colours(_sample_grid(pixels, 128).reshape(-1, 3), 3)


def find_background(
    pixels: NDArray[np.uint8], colour: NDArray[np.float32], strict: bool
) -> tuple[NDArray[np.uint8], float]:
    """Estimate the (h, w, 3) picture without its objects, and its noise in grey levels.

    The background is `colour` somewhere and changes smoothly with the light. With `strict`, objects within a
    few grey levels of it are left out of the estimate too.
    """
    # In a close-up, a finer grid would follow the shading of the kernels themselves.
    cells = int(np.clip(max(pixels.shape[:2]) // CELL_PX, 6, 64))
    samples = _sample_grid(pixels, cells * SAMPLES_PER_CELL)
    surface, noise = _fit_background(samples, colour, min(cells // 2, 8), STRICT_ROUNDS if strict else 0)
    return np.asarray(cv2.resize(surface, pixels.shape[1::-1]), np.uint8), noise


def _sample_grid(pixels: NDArray[np.uint8], long_side: int) -> NDArray[np.uint8]:
    """Sample the picture on a grid. Averaging would mix a crowded tray's narrow gaps with its kernels."""
    height, width = pixels.shape[:2]
    scale = long_side / max(height, width)
    size = [max(1, round(side * scale / SAMPLES_PER_CELL)) * SAMPLES_PER_CELL for side in (width, height)]
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR), np.uint8)


def _fit_background(
    samples: NDArray[np.uint8], colour: NDArray[np.float32], rounds: int, strict_rounds: int
) -> tuple[NDArray[np.uint8], float]:
    """A smooth surface through the samples that lie close to it, and their typical distance from it.

    The first rounds grow it over the picture. The strict ones then drop samples that are only near it.
    """
    height, width = samples.shape[:2]
    grid = (width // SAMPLES_PER_CELL, height // SAMPLES_PER_CELL)
    weighted = cv2.cvtColor(samples, cv2.COLOR_BGR2BGRA).astype(np.float32)
    prior = np.append(colour, 255).astype(np.float32) * 1e-6
    surface = np.full(samples.shape, colour.round(), np.uint8)
    tolerance, noise = 8 + 0.04 * float(colour.max()), 0.0
    for turn in range(rounds + strict_rounds):
        distance = cv2.transform(cv2.absdiff(samples, surface), np.full((1, 3), 1 / 3))
        close = (distance < (max(tolerance, 3 * noise) if turn < rounds else 1 + 1.5 * noise)).view(np.uint8)
        noise = 1.2 * cv2.mean(distance, close)[0]
        sums = cv2.resize(cv2.copyTo(weighted, close), grid, interpolation=cv2.INTER_AREA)
        # The wide blur matters only where the narrow one covers no background samples.
        sums = cv2.GaussianBlur(sums, (0, 0), 0.8) + 0.01 * cv2.GaussianBlur(sums, (0, 0), 4) + prior
        cells = cv2.convertScaleAbs(sums[..., :3] / sums[..., 3:], alpha=255)
        surface = np.asarray(cv2.resize(cells, (width, height)), np.uint8)
    return surface, noise


@dataclass(frozen=True)
class Foreground:
    """Which pixels of a picture belong to objects. All arrays have the picture's height and width."""

    pixels: NDArray[np.uint8]  # BGR
    background: NDArray[np.uint8]  # BGR: the picture as it would be with nothing on it
    contrast: NDArray[np.uint8]  # grey levels between the two, with shadows discounted
    level: float  # contrast that an object is sure to have
    edge_levels: NDArray[np.uint8]  # the contrast at which an outline passes each pixel
    mask: NDArray[np.uint8]  # 1 on objects


def find_foreground(
    pixels: NDArray[np.uint8], colour: NDArray[np.float32], hides_objects: bool = False
) -> Foreground:
    """Find what stands out from a background that is `colour` somewhere and changes smoothly from there.

    With `hides_objects`, objects of nearly the background's colour are found too. That needs a clean, even
    background.
    """
    background, noise = find_background(pixels, colour, strict=hides_objects)
    contrast = contrast_between(pixels, background)
    if hides_objects:  # a marking of the background's own colour would split its object
        contrast = np.asarray(cv2.morphologyEx(contrast, cv2.MORPH_CLOSE, SQUARE_3X3), np.uint8)
    noise_level = max(MIN_HIDDEN_CONTRAST if hides_objects else MIN_CONTRAST, 3.5 * noise)
    # Dark kernels on a dark ground need a low level; elsewhere it must clear the shadows.
    share = float(np.interp(colour.max(), (DARK_LEVEL, 2 * DARK_LEVEL), (0.13, 0.35)))
    level = max(noise_level, min(share * _object_contrast(contrast), MAX_LEVEL))
    edge_levels, mask = threshold_contrast(contrast, level)
    found = Foreground(pixels, background, contrast, level, edge_levels, mask)
    if level > noise_level:
        _add_faint_objects(found, noise_level, casts_shadows=colour.max() > DARK_LEVEL)
    return found


def _add_faint_objects(found: Foreground, noise_level: float, casts_shadows: bool) -> None:
    """Add what is under the level but has a crisp outline: ergot on black, a black tip, chalk on white."""
    visible = (found.contrast > round(noise_level)).view(np.uint8)
    halo = cv2.dilate((found.contrast > round(2 * found.level)).view(np.uint8), SQUARE_3X3, iterations=2)
    faint = cv2.morphologyEx(cv2.subtract(visible, halo), cv2.MORPH_OPEN, SQUARE_3X3)
    for contour in cv2.findContours(faint, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        area = cv2.contourArea(contour)
        if area < MIN_FAINT_AREA_PX2 or area < 0.75 * cv2.contourArea(cv2.convexHull(contour)):
            continue
        window, inside = window_around(contour, faint.shape)
        if casts_shadows and cv2.mean(halo[window], cv2.dilate(inside, SQUARE_3X3) - inside)[0] > 0.2:
            continue  # a hard shadow is crisp too, but hugs its object
        if has_sharp_edge(found.contrast[window], inside, halo[window]):
            level = min(
                found.level, max(noise_level, EDGE_LEVEL * cv2.mean(found.contrast[window], inside)[0])
            )
            near = cv2.dilate(inside, SQUARE_3X3, iterations=3) > 0
            found.edge_levels[window][near & (halo[window] == 0)] = round(level)
            found.mask[window][near & (found.contrast[window] > round(level))] = 1


def window_around(
    contour: cv2.typing.MatLike, shape: tuple[int, ...]
) -> tuple[tuple[slice, slice], NDArray[np.uint8]]:
    """A window that reaches a little past a contour, and within it a mask of the contour's inside."""
    x, y, width, height = cv2.boundingRect(contour)
    left, top = max(x - MARGIN_PX, 0), max(y - MARGIN_PX, 0)
    right, bottom = min(x + width + MARGIN_PX, shape[1]), min(y + height + MARGIN_PX, shape[0])
    inside = np.zeros((bottom - top, right - left), np.uint8)
    cv2.fillPoly(inside, [contour], 1, offset=(-left, -top))
    return (slice(top, bottom), slice(left, right)), inside


def has_sharp_edge(
    contrast: NDArray[np.uint8], inside: NDArray[np.uint8], others: cv2.typing.MatLike
) -> bool:
    """Whether the contrast drops at the outline, as an object's does. That of a smear or a shadow fades."""
    rim = inside - cv2.erode(inside, SQUARE_3X3, iterations=3)
    ring = cv2.dilate(inside, SQUARE_3X3, iterations=3) - cv2.dilate(inside, SQUARE_3X3)
    open_ring = cv2.subtract(ring, others)
    if cv2.countNonZero(open_ring) < 0.25 * cv2.countNonZero(ring):
        return False
    return cv2.mean(contrast, open_ring)[0] < 0.35 * cv2.mean(contrast, rim)[0]


def threshold_contrast(
    contrast: NDArray[np.uint8], level: float
) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """Return the edge levels, and the mask of what exceeds `level` without the blur around bright objects."""
    steps = cv2.convertScaleAbs(cv2.dilate(contrast, SQUARE_3X3), alpha=EDGE_LEVEL)
    edge_levels = np.asarray(cv2.max(steps, np.full_like(steps, min(255, round(level)))), np.uint8)
    above = (contrast > round(level)).view(np.uint8)
    # Only the rim is trimmed: a crease or a dark spot is also far below its surroundings.
    return edge_levels, np.asarray(cv2.erode(above, SQUARE_3X3), np.uint8) | (contrast > edge_levels)


@numba.njit(cache=True, fastmath=True, inline="always")
def colour_contrast(
    blue: np.float32,
    green: np.float32,
    red: np.float32,
    back_blue: np.float32,
    back_green: np.float32,
    back_red: np.float32,
) -> np.float32:
    """Root-mean-square difference of a colour from the background's, discounted where it may be a shadow."""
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
    shade = discount * max(min(dimming, np.float32(4 * MAX_SHADOW_DEPTH) - np.float32(3) * dimming), zero)
    along = (dimming - shade) ** 2 * power
    across = max(d_blue * d_blue + d_green * d_green + d_red * d_red - dimming * dimming * power, zero)
    # Dimming shrinks a difference in hue too; undo that.
    return min(np.sqrt((along + across / (one - shade) ** 2) / np.float32(3)), np.float32(255))


def contrast_between(pixels: NDArray[np.uint8], background: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """(h, w) `colour_contrast` of two (h, w, 3) BGR pictures, in grey levels."""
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


def _object_contrast(contrast: NDArray[np.uint8]) -> float:
    """The median height of strong edges. Tape or a table counts by its outline, not by its area."""
    thinned = np.ascontiguousarray(contrast[::3, ::3])
    heights = cv2.subtract(thinned, cv2.erode(thinned, SQUARE_3X3, iterations=4))
    divide, _ = cv2.threshold(heights, 0, 1, cv2.THRESH_OTSU)
    strong = thinned[heights > divide]
    return float(np.median(strong)) if strong.size else 0.0


def trim_shadows(found: Foreground, kernel_width_px: float) -> bool:
    """Remove shadows from the foreground, in place, and return whether there were any.

    On white or grey, a deep shadow passes for part of its object. It is a narrow, untinted strip beside it.
    """
    if min(cv2.mean(found.background)[:3]) < 2 * DARK_LEVEL:
        return False
    grey = _untinted_mask(found)
    side = 2 * round(MAX_SHADOW_WIDTH * kernel_width_px / 2) + 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
    tinted = cv2.morphologyEx(found.mask - grey, cv2.MORPH_CLOSE, SQUARE_3X3)
    bodies = cv2.bitwise_or(tinted, cv2.dilate(cv2.morphologyEx(grey, cv2.MORPH_OPEN, disc), SQUARE_3X3))
    # What lies within a body is a marking, and what lies far from any is a small grey object.
    outside = np.pad(bodies, 1)
    cv2.floodFill(outside, None, (0, 0), 2)
    beside = cv2.dilate(cv2.morphologyEx(bodies, cv2.MORPH_OPEN, SQUARE_3X3), disc, iterations=2)
    shadows = (grey > 0) & (beside > 0) & (outside[1:-1, 1:-1] == 2)
    if np.count_nonzero(shadows) < MIN_SHADOW_SHARE * cv2.countNonZero(found.mask):
        return False
    if not _fades_like_shadow(shadows.view(np.uint8), found):
        return False
    deepest_nearby = cv2.dilate(found.contrast * shadows, SQUARE_3X3)
    np.copyto(found.edge_levels, np.maximum(found.edge_levels, deepest_nearby), where=shadows)
    found.mask[shadows] = found.contrast[shadows] = 0
    return True


def _fades_like_shadow(strips: NDArray[np.uint8], found: Foreground) -> bool:
    """Whether the strips continue faintly past the outline. Shadows do; mouldy kernels' grey ends do not."""
    beyond = cv2.subtract(cv2.dilate(strips, SQUARE_3X3, iterations=3), cv2.dilate(found.mask, SQUARE_3X3))
    return cv2.mean(found.contrast, beyond)[0] > MIN_SHADOW_FADE * cv2.mean(found.contrast, strips)[0]


def _untinted_mask(found: Foreground) -> NDArray[np.uint8]:
    """1 where the foreground is only a darker background. All 0 unless most of the foreground has a tint."""
    places = found.mask.view(np.bool_)
    colours, back = found.pixels[places].astype(np.float32), found.background[places].astype(np.float32)
    light = np.vecdot(colours, back) / (np.vecdot(back, back) + 1)
    rest = colours - light[:, None] * back
    tint = np.sqrt(np.vecdot(rest, rest) / 3)
    grey = np.zeros_like(found.mask)
    if (typical_tint := np.median(tint)) >= MIN_OBJECT_TINT:
        grey[places] = (tint < SHADOW_TINT * typical_tint) & (light > 1 - MAX_SHADOW_DEPTH) & (light < 1)
    return grey


def trace_outlines(
    pixels: NDArray[np.uint8], step: int, foreground: Foreground, pieces: list[Piece]
) -> list[Patch]:
    """Redraw at full resolution the pieces found on a copy `step` times smaller. No two patches overlap."""
    owners = np.zeros(foreground.mask.shape, np.float32)
    # Small pieces last, in case one lies in a hole of another.
    for index in np.argsort([-piece.area for piece in pieces], kind="stable").tolist():
        cv2.fillPoly(owners, [pieces[index].contour], index + 1)
    if step == 1:
        return [
            Patch(piece.box[0], piece.box[1], owners[piece.window] == label)
            for label, piece in enumerate(pieces, 1)
        ]
    bare = (owners == 0) & (foreground.mask == 0)
    on_edge = np.asarray(cv2.dilate(bare.view(np.uint8), SQUARE_3X3), np.uint8)
    np.copyto(owners, cv2.dilate(owners, SQUARE_3X3), where=bare)
    pixels = np.ascontiguousarray(pixels)

    patches = []
    arrays = pixels, foreground.background, foreground.edge_levels, owners, on_edge
    for label, piece in enumerate(pieces, 1):
        x, y, width, height = piece.box
        left, top = max(x - 1, 0), max(y - 1, 0)
        rows, columns = owners[top : y + height + 1, left : x + width + 1].shape
        mask = np.zeros((rows * step, columns * step), np.uint8)
        _redraw(*arrays, label, left, top, step, mask)
        patches.append(_largest_patch(mask, left * step, top * step) or _enlarge(piece, step))
    return patches


def _largest_patch(mask: NDArray[np.uint8], x: int, y: int) -> Patch | None:
    """The largest region of a mask whose corner is at (x, y), without its holes and ragged pixels."""
    smooth = cv2.bitwise_and(cv2.medianBlur(mask, 3), mask)
    contours, _ = cv2.findContours(smooth, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return None
    contour = max(contours, key=cv2.contourArea)
    left, top, width, height = cv2.boundingRect(contour)
    filled = np.zeros((height, width), np.uint8)
    cv2.fillPoly(filled, [contour], 1, offset=(-left, -top))
    return Patch(x + left, y + top, filled.view(np.bool_))


def _enlarge(piece: Piece, step: int) -> Patch:
    return Patch(piece.box[0] * step, piece.box[1] * step, piece.mask.repeat(step, 0).repeat(step, 1) > 0)


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def _redraw(
    pixels: NDArray[np.uint8],
    background: NDArray[np.uint8],
    edge_levels: NDArray[np.uint8],
    owners: NDArray[np.float32],
    on_edge: NDArray[np.uint8],
    label: int,
    left: int,
    top: int,
    step: int,
    mask: NDArray[np.uint8],
) -> None:
    """Fill the blocks inside an object, and judge each pixel of the blocks along its edge."""
    for row in range(top, top + mask.shape[0] // step):
        for column in range(left, left + mask.shape[1] // step):
            if owners[row, column] != label:
                continue
            inside, level = not on_edge[row, column], edge_levels[row, column]
            blue = np.float32(background[row, column, 0])
            green = np.float32(background[row, column, 1])
            red = np.float32(background[row, column, 2])
            for y in range(row * step, (row + 1) * step):
                for x in range(column * step, (column + 1) * step):
                    mask[y - top * step, x - left * step] = inside or level < colour_contrast(
                        np.float32(pixels[y, x, 0]),
                        np.float32(pixels[y, x, 1]),
                        np.float32(pixels[y, x, 2]),
                        blue,
                        green,
                        red,
                    )
