"""The steps of spectral models, each with its rule for SHAP values. NumPy only."""

from dataclasses import dataclass
from functools import lru_cache
from math import factorial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from analysis.learning.explanation.shapley import Pullback, apply_along_path, midpoints, secants, trace_step
from analysis.learning.frozen import Step

_TINY = 1e-30  # keeps a flat spectrum finite; the domain check is what reports it
_OF_PRODUCTS = ("poly", "square")  # the other kernels are functions of distance


@dataclass(frozen=True, eq=False)
class Snv(Step):
    """Standard normal variate: each spectrum less its mean, over its standard deviation."""

    def __call__(self, X: NDArray) -> NDArray:
        return _centred(X) * _inverse_root(X.var(axis=-1, keepdims=True))


def _centred(X: NDArray) -> NDArray:
    return X - X.mean(axis=-1, keepdims=True)


def _inverse_root(variance: NDArray) -> NDArray:
    return (variance + _TINY) ** -0.5


@trace_step.register
def _snv(step: Snv, path: NDArray) -> tuple[NDArray, Pullback]:
    centred, variance = _centred(path), path.var(axis=-1, keepdims=True)
    gain = _inverse_root(variance)
    middle = midpoints(centred)
    gain_slopes = secants(_inverse_root, variance, gain) * 2 / path.shape[-1]

    def pullback(slopes: NDArray) -> NDArray:
        through_gain = np.vecdot(slopes, middle)[..., None] * gain_slopes
        return _centred(slopes) * midpoints(gain) + through_gain * middle

    return centred * gain, pullback


@dataclass(frozen=True, eq=False)
class LogSpread(Step):
    """The logarithm of each spectrum's variance, which SNV discards. It tells of the path length."""

    def __call__(self, X: NDArray) -> NDArray:
        return _log(X.var(axis=-1, keepdims=True))


def _log(variance: NDArray) -> NDArray:
    return np.log(variance + _TINY)


@trace_step.register
def _log_spread(step: LogSpread, path: NDArray) -> tuple[NDArray, Pullback]:
    variance = path.var(axis=-1, keepdims=True)
    rates = secants(_log, variance, _log(variance)) * 2 / path.shape[-1]
    return _log(variance), lambda slopes: slopes * rates * midpoints(_centred(path))


@dataclass(frozen=True, eq=False)
class Msc(Step):
    """Multiplicative scatter correction: fit gain × reference + baseline to each spectrum, and undo both."""

    reference: NDArray  # (bands,)
    degree: int = 0  # of the baseline; above 0 this is extended MSC

    def __call__(self, X: NDArray) -> NDArray:
        baselines, fit = self.design()
        amounts = X @ fit
        return (X - amounts[:, 1:] @ baselines) * _inverse(amounts[:, :1])

    def design(self) -> tuple[NDArray, NDArray]:
        """The baselines, (degree + 1, bands), and the map from a spectrum to its gain and their amounts."""
        baselines = np.vander(np.linspace(-1, 1, len(self.reference)), self.degree + 1).T
        return baselines, np.linalg.pinv(np.vstack([self.reference, baselines]))


def _inverse(gain: NDArray) -> NDArray:
    return gain / (gain * gain + _TINY)


@trace_step.register
def _msc(step: Msc, path: NDArray) -> tuple[NDArray, Pullback]:
    baselines, fit = step.design()
    amounts = path @ fit
    levelled, inverse = path - amounts[..., 1:] @ baselines, _inverse(amounts[..., :1])
    inverse_slopes = secants(_inverse, amounts[..., :1], inverse)

    def pullback(slopes: NDArray) -> NDArray:
        direct = slopes * midpoints(inverse)
        through_gain = np.vecdot(slopes, midpoints(levelled))[..., None] * inverse_slopes
        return direct + np.concatenate([through_gain, -direct @ baselines.T], axis=-1) @ fit.T

    return levelled * inverse, pullback


@dataclass(frozen=True, eq=False)
class SavitzkyGolay(Step):
    """The value or a derivative, per band, of a parabola fitted to the window around each band."""

    window: int
    derivative: int

    def __call__(self, X: NDArray) -> NDArray:
        return X @ _savitzky_golay_matrix(X.shape[1], self.window, self.derivative)


@lru_cache(maxsize=8)
def _savitzky_golay_matrix(bands: int, window: int, derivative: int) -> NDArray:
    # Row i fits a parabola about the window's i-th band; near the ends the window stops and i moves.
    offsets = np.arange(window) - np.arange(window)[:, None]
    filters = np.linalg.pinv(offsets[..., None] ** np.arange(3.0))[:, derivative] * factorial(derivative)
    band = np.arange(bands)
    first = np.clip(band - window // 2, 0, bands - window)
    matrix = np.zeros((bands, bands))
    matrix[first[:, None] + np.arange(window), band[:, None]] = filters[band - first]
    return matrix


@trace_step.register
def _savitzky_golay(step: SavitzkyGolay, path: NDArray) -> tuple[NDArray, Pullback]:
    matrix = _savitzky_golay_matrix(path.shape[-1], step.window, step.derivative)
    return apply_along_path(step, path), lambda slopes: slopes @ matrix.T


@dataclass(frozen=True, eq=False)
class Similarity(Step):
    """A kernel function between each row and each landmark, minus 1 to keep a wide kernel's precision."""

    holds_training_rows = True

    landmarks: NDArray  # (landmarks, columns)
    shape: str  # "rbf", "matern", "poly" (cubic) or "square"
    gamma: float

    def __call__(self, X: NDArray) -> NDArray:
        return self.profile(self.argument(X))

    def argument(self, X: NDArray) -> NDArray:
        products = X @ self.landmarks.T
        if self.shape in _OF_PRODUCTS:
            return self.gamma * products
        squares = np.vecdot(X, X)[..., None] + np.vecdot(self.landmarks, self.landmarks)
        return self.gamma * np.maximum(squares - 2 * products, 0)

    def profile(self, argument: NDArray) -> NDArray:
        if self.shape == "poly":
            return argument * (3 + argument * (3 + argument))
        if self.shape == "square":
            return argument * argument
        if self.shape == "rbf":
            return np.expm1(-argument)
        distance = np.sqrt(argument)
        return np.expm1(-distance) * (1 + distance) + distance


@trace_step.register
def _similarity(step: Similarity, path: NDArray) -> tuple[NDArray, Pullback]:
    argument = step.argument(path)
    outputs = step.profile(argument)
    rates = step.gamma * secants(step.profile, argument, outputs)

    def pullback(slopes: NDArray) -> NDArray:
        pulls = slopes * rates
        if step.shape in _OF_PRODUCTS:
            return pulls @ step.landmarks
        return 2 * (pulls.sum(axis=-1, keepdims=True) * midpoints(path) - pulls @ step.landmarks)

    return outputs, pullback


@dataclass(frozen=True, eq=False)
class Convolve(Step):
    """A strided convolution along the bands. A row holds every channel of one position, then the next."""

    weights: NDArray  # (taps, channels in, channels out)
    bias: NDArray
    stride: int

    def __call__(self, X: NDArray) -> NDArray:
        taps, channels, outputs = self.weights.shape
        windows = sliding_window_view(X, taps * channels, axis=1)[:, :: self.stride * channels]
        responses = windows.reshape(-1, taps * channels) @ self.weights.reshape(-1, outputs)
        return (responses + self.bias).reshape(len(X), -1)


@trace_step.register
def _convolve(step: Convolve, path: NDArray) -> tuple[NDArray, Pullback]:
    _, channels, outputs = step.weights.shape

    def pullback(slopes: NDArray) -> NDArray:
        positions = slopes.shape[-1] // outputs
        total = np.zeros_like(path[1:]).reshape(-1, path.shape[-1] // channels, channels)
        for tap, weights in enumerate(step.weights):
            share = (slopes.reshape(-1, outputs) @ weights.T).reshape(-1, positions, channels)
            total[:, tap : tap + positions * step.stride : step.stride] += share
        return total.reshape(path[1:].shape)

    return apply_along_path(step, path), pullback


STEPS = (Snv, LogSpread, Msc, SavitzkyGolay, Similarity, Convolve)
