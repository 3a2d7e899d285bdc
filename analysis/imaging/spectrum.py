"""Texture from the magnitudes of a picture's Fourier transform."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from analysis.threads import in_threads

# Working in blocks, only one array is as large as the picture; the rest stay in the processor's cache.
PIXELS_AT_ONCE = 1 << 16


class SpectrumMeasures(NamedTuple):
    """Texture from the magnitudes of a picture's Fourier transform.

    p is the magnitudes without the zero frequency, scaled to sum to 1, and f is in cycles per pixel.
    """

    energy: float  # Σ p²
    entropy: float  # −Σ p log₂ p
    inertia: float  # Σ p f²
    homogeneity: float  # Σ p / (1 + f²)


def spectrum_measures(grey: NDArray[np.uint8]) -> SpectrumMeasures:
    """Measure the Fourier spectrum of a grey picture. All four measures are 0 for a flat one."""
    height, width = grey.shape
    across, down = fft.rfftfreq(width).astype(np.float32), fft.fftfreq(height).astype(np.float32)
    level = grey[::4, ::4].mean().round()  # subtracted, so that float32 is precise enough for the texture
    half = np.empty((len(across), height), np.complex64)
    # A real FFT omits the negative frequencies, so each counts twice, except zero and Nyquist.
    copies = np.where(np.arange(len(across)) * 2 % width == 0, 1.0, 2.0)

    def transform_rows(rows: slice) -> None:
        half[:, rows] = fft.rfft(np.subtract(grey[rows], level, dtype=np.float32)).T

    def sum_columns(block: slice) -> NDArray[np.float64]:
        magnitude = np.abs(fft.fft(half[block], overwrite_x=True))
        if block.start == 0:
            magnitude[0, 0] = 0
        squared_frequency = across[block, None] ** 2 + down**2
        factors = (magnitude, np.log2(magnitude + 1e-20), squared_frequency, 1 / (1 + squared_frequency))
        return [magnitude.sum(axis=1), *(np.vecdot(magnitude, factor) for factor in factors)] @ copies[block]

    in_threads(transform_rows, _blocks(height, width))
    sums = in_threads(sum_columns, _blocks(*half.shape))
    total, squares, logs, inertia, homogeneity = np.sum(sums, axis=0)
    if total == 0:
        return SpectrumMeasures(0, 0, 0, 0)
    return SpectrumMeasures(
        squares / total**2, np.log2(total) - logs / total, inertia / total, homogeneity / total
    )


def _blocks(lines: int, length: int) -> list[slice]:
    # A multiple of 16, since the FFT vectorises over several lines.
    block_lines = 16 * (1 + PIXELS_AT_ONCE // (16 * length))
    return [slice(start, start + block_lines) for start in range(0, lines, block_lines)]
