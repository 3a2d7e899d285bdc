"""Texture from the magnitudes of a picture's Fourier transform."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

LINES_AT_ONCE = 64  # only one array is as large as the picture; the rest stay in the processor's cache


class SpectrumMeasures(NamedTuple):
    """With p the magnitudes scaled to sum 1 without the zero frequency, and f in cycles per pixel."""

    energy: float  # Σ p²
    entropy: float  # −Σ p log₂ p
    inertia: float  # Σ p f²
    homogeneity: float  # Σ p / (1 + f²)


def spectrum_measures(grey: NDArray[np.uint8]) -> SpectrumMeasures:
    """All four are 0 for a flat picture, which has no spectrum."""
    height, width = grey.shape
    across, down = fft.rfftfreq(width).astype(np.float32), fft.fftfreq(height).astype(np.float32)
    level = grey[::4, ::4].mean().round()  # taken out, it leaves single precision to the texture
    half = np.empty((len(across), height), np.complex64)
    for rows in _blocks(height):
        half[:, rows] = fft.rfft(np.subtract(grey[rows], level, dtype=np.float32)).T
    # Each frequency across stands for its mirror image too, but for the two that are their own.
    copies = np.where(np.arange(len(across)) * 2 % width == 0, 1.0, 2.0)
    sums = np.zeros(5)
    for block in _blocks(len(across)):
        magnitude = np.abs(fft.fft(half[block], overwrite_x=True))
        if block.start == 0:
            magnitude[0, 0] = 0
        squared_frequency = across[block, None] ** 2 + down**2
        factors = (magnitude, np.log2(magnitude + 1e-20), squared_frequency, 1 / (1 + squared_frequency))
        sums += [magnitude.sum(axis=1), *(np.vecdot(magnitude, factor) for factor in factors)] @ copies[block]
    total, squares, logs, inertia, homogeneity = sums
    if total == 0:
        return SpectrumMeasures(0, 0, 0, 0)
    return SpectrumMeasures(
        squares / total**2, np.log2(total) - logs / total, inertia / total, homogeneity / total
    )


def _blocks(lines: int) -> list[slice]:
    return [slice(start, start + LINES_AT_ONCE) for start in range(0, lines, LINES_AT_ONCE)]
