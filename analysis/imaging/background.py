"""What a picture would be with nothing on it: a colour that changes smoothly with the light."""

import cv2
import numpy as np
from numpy.typing import NDArray

CELL_PX = 28  # of the grid on which the background is estimated
SAMPLES_PER_CELL = 4
STRICT_ROUNDS = 6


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
    return commonest_colours(_sample(pixels, 128).reshape(-1, 3), 3)


def find_background(
    pixels: NDArray[np.uint8], colour: NDArray[np.float32], strict: bool
) -> tuple[NDArray[np.uint8], float]:
    """Estimate the (h, w, 3) picture without its objects, and its noise in grey levels.

    The background is `colour` somewhere and changes smoothly with the light. With `strict`, objects within a
    few grey levels of it are left out of the estimate too.
    """
    # In a close-up, a finer grid would follow the shading of the kernels themselves.
    cells = int(np.clip(max(pixels.shape[:2]) // CELL_PX, 6, 64))
    samples = _sample(pixels, cells * SAMPLES_PER_CELL)
    surface, noise = _follow_light(samples, colour, min(cells // 2, 8), STRICT_ROUNDS if strict else 0)
    return np.asarray(cv2.resize(surface, pixels.shape[1::-1]), np.uint8), noise


def _sample(pixels: NDArray[np.uint8], long_side: int) -> NDArray[np.uint8]:
    """Sample the picture on a grid. Averaging would mix a crowded tray's narrow gaps with its kernels."""
    height, width = pixels.shape[:2]
    scale = long_side / max(height, width)
    size = [max(1, round(side * scale / SAMPLES_PER_CELL)) * SAMPLES_PER_CELL for side in (width, height)]
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR), np.uint8)


def _follow_light(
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
