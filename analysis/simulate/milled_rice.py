"""Simulated scans of milled rice on black, with every piece's length, mass and chalk known."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.features import MM_PER_INCH
from analysis.simulate.barley import Tray
from analysis.simulate.picture import SimulatedPicture

ENDOSPERM_RGB, CHALK_RGB, CARD_RGB = (166, 164, 152), (232, 231, 224), (16, 16, 18)
DENSITY_G_PER_MM3 = 1.45e-3
THICKNESS_PER_WIDTH = 0.8
BROKEN_LENGTHS = (0.25, 0.7)  # at their longest, as shares of the kernels' mean length
GLASS_PER_PIECE = 3.2  # in boxes of a whole kernel


class Piece(NamedTuple):
    """One drawn kernel or broken. Its pictures are (height, width)."""

    cover: NDArray[np.float32]  # the share of each pixel that it covers
    chalk: NDArray[np.float32]
    mass_g: float
    length_mm: float


@dataclass(frozen=True)
class SimulatedRice(SimulatedPicture):
    """A scan and its truth. The means and the chalk are those of the whole kernels."""

    count: int
    mass_g: float
    broken_percent: float  # by mass
    length_mm: float
    thousand_kernel_weight_g: float
    chalky_percent: float
    chalkiness_percent: float


def simulate_milled_rice(
    kernels: int = 150,
    *,
    broken_percent: float = 0,
    chalky_percent: float = 0,
    size_mm: tuple[float, float] = (6.8, 2.1),
    touching: float = 0.1,
    dpi: float = 300,
    seed: int = 0,
) -> SimulatedRice:
    """Scatter the mass of about `kernels` kernels of a mean length and width, part of it as brokens.

    A piece's mass is the volume of its solid body, so it owes nothing to any estimate from its outline.
    """
    rng = np.random.default_rng(seed)
    px_per_mm = dpi / MM_PER_INCH
    pieces = [
        _draw_piece(rng, size_mm, px_per_mm, is_broken=False, is_chalky=100 * rng.random() < chalky_percent)
        for _ in range(max(kernels - round(kernels * broken_percent / 100), 1))
    ]
    wanted_g = float(np.mean([piece.mass_g for piece in pieces])) * kernels * broken_percent / 100
    whole = pieces = pieces if broken_percent < 100 else []
    while wanted_g > 0:
        pieces = [*pieces, _draw_piece(rng, size_mm, px_per_mm, is_broken=True, is_chalky=False)]
        wanted_g -= pieces[-1].mass_g

    side_px = round(px_per_mm * (np.sqrt(GLASS_PER_PIECE * np.prod(size_mm) * len(pieces)) + 2 * size_mm[0]))
    pixels = _paint(rng, [pieces[index] for index in rng.permutation(len(pieces))], side_px, touching)
    mass_g, whole_g = (sum(piece.mass_g for piece in part) for part in (pieces, whole))
    count, area_px2 = max(len(whole), 1), max(sum(float(piece.cover.sum()) for piece in whole), 1)
    return SimulatedRice(
        pixels,
        dpi,
        count=len(pieces),
        mass_g=mass_g,
        broken_percent=100 * (1 - whole_g / mass_g),
        length_mm=sum(piece.length_mm for piece in whole) / count,
        thousand_kernel_weight_g=1000 * whole_g / count,
        chalky_percent=100 * sum(bool(piece.chalk.any()) for piece in whole) / count,
        chalkiness_percent=100 * sum(float(piece.chalk.sum()) for piece in whole) / area_px2,
    )


def _draw_piece(
    rng: np.random.Generator, size_mm: tuple[float, float], px_per_mm: float, is_broken: bool, is_chalky: bool
) -> Piece:
    """Draw a kernel with blunt ends and an elliptic section. A broken is cut off it at a slant."""
    length_mm, width_mm = np.multiply(size_mm, rng.normal(1, 0.025) * rng.normal(1, 0.035, 2))
    reach = int(0.55 * length_mm * px_per_mm) + 2
    steps = np.arange(-reach, reach + 0.5, 0.5) / px_per_mm  # two samples to a pixel
    turned = (steps + 1j * steps[:, None]) * np.exp(2j * np.pi * rng.random())
    along, across = 2 * turned.real / length_mm, 2 * turned.imag / width_mm
    girth = np.sqrt(np.maximum(1 - np.abs(along) ** rng.uniform(2.4, 3.2), 0)) * (1 + 0.05 * along)
    thickness_mm = THICKNESS_PER_WIDTH * width_mm * np.sqrt(np.maximum(girth**2 - across**2, 0))
    if is_broken:
        slant = rng.normal(0, 0.15) * width_mm / length_mm
        cut = 2 * rng.uniform(*BROKEN_LENGTHS) * size_mm[0] / length_mm - 1 - abs(slant)
        thickness_mm *= along < cut + slant * across
    body = thickness_mm > 0
    belly = np.hypot((along - rng.uniform(-0.2, 0.2)) / rng.uniform(0.3, 0.7), (across - 0.2) / 0.55) < 1
    cover, chalk = (
        cv2.resize(part.astype(np.float32), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        for part in (body, body & belly & is_chalky)
    )
    x, y, width, height = cv2.boundingRect((cover > 0).view(np.uint8))
    box = np.s_[y : y + height, x : x + width]
    mass_g = DENSITY_G_PER_MM3 * float(thickness_mm.sum()) / (2 * px_per_mm) ** 2
    return Piece(cover[box], chalk[box], mass_g, float(length_mm))


def _paint(rng: np.random.Generator, pieces: list[Piece], side_px: int, touching: float) -> NDArray[np.uint8]:
    tray = Tray(rng, (side_px, side_px), gap_px=4)
    pixels = np.full((side_px, side_px, 3), CARD_RGB, np.float32)
    for index, piece in enumerate(pieces):
        body = piece.cover > 0.5
        touches = index and rng.random() < touching / 2
        top, left = tray.lay_against(body, int(rng.integers(index))) if touches else tray.lay_apart(body)
        under = pixels[top : top + body.shape[0], left : left + body.shape[1]]
        # Light leaves through a translucent kernel's rim, which looks darker.
        rim = cv2.GaussianBlur(piece.cover, (0, 0), 2, borderType=cv2.BORDER_CONSTANT)[..., None]
        endosperm = np.multiply(ENDOSPERM_RGB, rng.normal(1, 0.025)) * (0.7 + 0.3 * rim)
        colour = endosperm + piece.chalk[..., None] * (CHALK_RGB - endosperm)
        under += piece.cover[..., None] * (colour - under)
    pixels += 2 * rng.standard_normal((side_px, side_px, 1), np.float32)
    return pixels.clip(0, 255).astype(np.uint8)
