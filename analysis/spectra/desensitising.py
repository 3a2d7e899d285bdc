"""Teach any recipe to ignore what still differs between two instruments after the map between them."""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from analysis.learning.estimator import Regressor, Screening
from analysis.learning.frozen import Matrix, Step
from analysis.learning.splits import evenly_spaced_indices
from analysis.spectra.estimator import SpectralRegressor

_MAX_DOUBLED_ROWS = 200


class Desensitised(SpectralRegressor):
    """A recipe that learns each spectrum twice, plus and minus a random blend of the standards' differences.

    For a linear model this equals a penalty on its response to those differences, like the "repeatability
    file" of NIR practice. Unlike rows of zero response, it holds through any pretreatment or kernel.
    """

    def __init__(self, recipe: Regressor, moved: Matrix, new: Matrix, seed: int = 0) -> None:
        """`moved` and `new` are the standards, (standards, bands), from the map and as scanned."""
        self.recipe = recipe
        self.moved = moved
        self.new = new
        self.seed = seed

    def screen(self, X: NDArray, y: NDArray, samples: NDArray) -> Screening:
        return self.recipe.screen(X, y, samples)

    def learn(self, X: NDArray, y: NDArray, groups: NDArray) -> Step:
        doubled = evenly_spaced_indices(len(X), _MAX_DOUBLED_ROWS)
        # Half of a difference's variance is the old instrument's own, which the training rows have already.
        changes = self._random_differences(len(doubled)) * np.sqrt(len(X) / len(doubled) / 2)
        rows = np.concatenate([np.arange(len(X)), doubled])
        spectra = X[rows]
        spectra[doubled] -= changes
        spectra[len(X) :] += changes
        self.recipe.choices_, self.recipe.samples_ = self.choices_, self.samples_[rows]
        step = self.recipe.learn(spectra, y[rows], groups[rows])
        self.choices_ = self.recipe.choices_
        return step

    def _random_differences(self, count: int) -> Matrix:
        """Draw differences like those of the standards, (count, bands)."""
        differences = _without_scatter(self.new, self.moved) - self.moved
        differences -= differences.mean(axis=0)
        rng = np.random.default_rng(self.seed)
        blends = rng.normal(size=(count, len(differences))) @ differences / np.sqrt(len(differences) - 1)
        # Detector noise has far more directions than there are standards, so it is drawn afresh.
        noise = differences - gaussian_filter1d(differences, 1)
        return blends + rng.normal(size=blends.shape) * np.sqrt(gaussian_filter1d(noise.var(axis=0), 5))


def _without_scatter(spectra: Matrix, references: Matrix) -> Matrix:
    """Give each spectrum the level and the spread of its reference. Repacking a sample changes both."""
    gains = references.std(axis=1, keepdims=True) / spectra.std(axis=1, keepdims=True)
    return (spectra - spectra.mean(axis=1, keepdims=True)) * gains + references.mean(axis=1, keepdims=True)
