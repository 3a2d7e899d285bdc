"""Tell objects from a background of any colour, under uneven light and with shadows."""

from dataclasses import dataclass

import cv2
import numba
import numpy as np
from numpy.typing import NDArray

from analysis.imaging.background import find_background

DARK_LEVEL = 60.0  # on a background darker than this, shadows do not show
FAINTEST_CONTRAST = 7.0  # grey levels; JPEG ringing and smears on the glass stay below it
HIDDEN_CONTRAST = 4.0  # the same, when searching for objects of nearly the background's colour
HIGHEST_LEVEL = 38.0  # or a black card beside pale kernels would lift the level above them
DEEPEST_SHADOW = 0.65  # the share of the light that a shadow may lose
EDGE_LEVEL = 0.45  # a blurred edge lies about half way up its step
SMALLEST_FAINT_PX2 = 40
MARGIN_PX = 4
SQUARE = np.ones((3, 3), np.uint8)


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
        contrast = np.asarray(cv2.morphologyEx(contrast, cv2.MORPH_CLOSE, SQUARE), np.uint8)
    noise_level = max(HIDDEN_CONTRAST if hides_objects else FAINTEST_CONTRAST, 3.5 * noise)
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
    """Whether the contrast drops at the outline, as an object's does. That of a smear or a shadow fades."""
    rim = inside - cv2.erode(inside, SQUARE, iterations=3)
    ring = cv2.dilate(inside, SQUARE, iterations=3) - cv2.dilate(inside, SQUARE)
    open_ring = cv2.subtract(ring, others)
    if cv2.countNonZero(open_ring) < 0.25 * cv2.countNonZero(ring):
        return False
    return cv2.mean(contrast, open_ring)[0] < 0.35 * cv2.mean(contrast, rim)[0]


def outline_at(contrast: NDArray[np.uint8], level: float) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """Return the edge levels, and the mask of what exceeds `level` without the blur around bright objects."""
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
    shade = discount * max(min(dimming, np.float32(4 * DEEPEST_SHADOW) - np.float32(3) * dimming), zero)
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
    heights = cv2.subtract(thinned, cv2.erode(thinned, SQUARE, iterations=4))
    divide, _ = cv2.threshold(heights, 0, 1, cv2.THRESH_OTSU)
    strong = thinned[heights > divide]
    return float(np.median(strong)) if strong.size else 0.0
