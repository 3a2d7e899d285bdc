"""Kernels' outlines as Fourier series, and what they say of taper, bend, corners and notches.

Points are complex numbers, x + iy. Every function takes many kernels at once, one to a row.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from analysis.imaging.patch import Patch

Points = NDArray[np.complex128]
Measures = dict[str, NDArray[np.floating]]

POINTS = 128
HARMONICS = np.fft.fftfreq(POINTS, 1 / POINTS).astype(int)
STAIRCASE_FILTER = np.exp(-((HARMONICS / 40) ** 2))
CORNER_REACH = {"fine": 3, "coarse": 9}  # in points to either side


def fourier_outlines(patches: Sequence[Patch]) -> Points:
    """(kernels, POINTS) coefficients in each patch's own pixels, starting at an end of the kernel."""
    boundaries = np.array([_boundary(patch) for patch in patches], np.float64).view(np.complex128)[..., 0]
    points = np.fft.ifft(np.fft.fft(boundaries) * STAIRCASE_FILTER)
    for _ in range(3):  # even spacing and the best ellipse depend on each other
        points = _respaced(points, _rounded(points))
    series = np.fft.fft(points, norm="forward")
    start = (np.angle(series[:, -1]) - np.angle(series[:, 1])) / 2
    return series * np.exp(1j * start[:, None] * HARMONICS)


def measure_outlines(series: Points) -> Measures:
    """Measure taper, bend, corners and notches from `fourier_outlines`.

    No measure depends on size, on which end comes first, or on which side lies up.
    """
    points = np.fft.ifft(series, norm="forward")
    rounded = _rounded(points)
    radius = np.abs(rounded)
    waves = np.fft.rfft(radius, norm="forward")
    measures: Measures = {
        "outline_taper": np.abs(waves[:, 3].real),
        "outline_bend": np.abs(waves[:, 3].imag),
        "outline_pointedness": waves[:, 4].real,
        "outline_twist": np.abs(waves[:, 4].imag),
        "outline_tips": waves[:, 6].real,
        "outline_dent": 1 - radius.min(axis=1),
        "outline_bulge": radius.max(axis=1) - 1,
        "outline_side_asymmetry": np.linalg.norm(waves[:, 1:].imag, axis=1),
        "outline_end_asymmetry": np.hypot(
            np.linalg.norm(waves[:, 1::2].real, axis=1), np.linalg.norm(waves[:, 2::2].imag, axis=1)
        ),
    }
    for first, last in ((3, 3), (4, 4), (5, 5), (6, 7), (8, 11), (12, 17), (18, 32)):
        name = f"outline_wave_{first}" if first == last else f"outline_waves_{first}_{last}"
        measures[name] = np.linalg.norm(waves[:, first : last + 1], axis=1)
    for scale, reach in CORNER_REACH.items():
        turn = _turn(rounded, reach)
        around = np.roll(turn, POINTS // 8, axis=1).reshape(len(turn), 4, -1)  # end, side, end, side
        ends, sides = around[:, ::2], around[:, 1::2]
        sharpest = _turn(points, reach)
        measures |= {
            f"turn_{scale}_sd": turn.std(axis=1),
            f"turn_{scale}_min": turn.min(axis=1),
            f"turn_{scale}_max": turn.max(axis=1),
            f"turn_{scale}_median": np.median(turn, axis=1),
            f"turn_{scale}_concave": np.minimum(turn, 0).mean(axis=1),
            f"turn_{scale}_side_max": sides.max(axis=(1, 2)),
            f"turn_{scale}_sharpest": sharpest.max(axis=1),
            **lower_and_higher(f"turn_{scale}_end_max", ends.max(axis=2)),
            **lower_and_higher(f"turn_{scale}_end_min", ends.min(axis=2)),
            **lower_and_higher(f"turn_{scale}_side_mean", sides.mean(axis=2)),
        }
    return measures


def lower_and_higher(name: str, pairs: NDArray[np.floating]) -> Measures:
    """A measure of both ends or both sides, in an order that turning the kernel does not change."""
    return {f"{name}_lower": pairs.min(axis=1), f"{name}_higher": pairs.max(axis=1)}


def _boundary(patch: Patch) -> NDArray[np.number]:
    contour = max(patch.boundaries, key=len)[::-1, 0]  # reversed, so that a convex outline turns positively
    return contour.take(np.arange(POINTS) * len(contour) // POINTS, axis=0)


def _rounded(points: Points) -> Points:
    """Moved and stretched so that the best ellipse becomes the unit circle."""
    series = np.fft.fft(points, norm="forward")
    centred, forward, backward = points - series[:, :1], series[:, 1:2], series[:, -1:]
    area = np.maximum(np.abs(forward) ** 2 - np.abs(backward) ** 2, 0.25)
    return (forward.conj() * centred - backward * centred.conj()) / area


def _respaced(points: Points, ruler: Points) -> Points:
    """The same closed curves, with points evenly spaced along the matching curves of `ruler`."""
    closed = np.arange(POINTS + 1) % POINTS
    travelled = np.cumsum(np.abs(np.diff(ruler[:, closed], prepend=ruler[:, :1])) + 1e-9, axis=1)
    apart = 2 * np.arange(len(points))[:, None]  # so that one interpolation serves every kernel
    wanted = apart + np.arange(POINTS) / POINTS
    return np.interp(wanted, (apart + travelled / travelled[:, -1:]).ravel(), points[:, closed].ravel())


def _turn(points: Points, reach: int) -> NDArray[np.float64]:
    """The angle in radians by which the outline turns at each point; negative in a notch."""
    ahead = np.roll(points, -reach, axis=1) - points
    return np.angle(ahead * np.roll(ahead, reach, axis=1).conj())
