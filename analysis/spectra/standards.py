"""Standards: the samples that are scanned on two instruments, to transfer a calibration. NumPy only."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analysis.features import Features
from analysis.learning.frozen import Matrix
from analysis.learning.splits import kennard_stone_order
from analysis.learning.steps import Chain
from analysis.spectra.steps import SavitzkyGolay, Snv

MIN_STANDARDS = 5
_COMPONENTS = 6


@dataclass(frozen=True, eq=False)
class Standards:
    """The mean spectrum of each standard on the old instrument and on the new one, in the same order."""

    names: NDArray[np.str_]
    old: Features
    new: Features


def rank_standards(spectra: Matrix, predictions: Matrix) -> list[int]:
    """Order samples so that the first few differ most, in their spectra and in their predicted values.

    This is Kennard-Stone selection. The caller leaves out odd spectra, which it would otherwise pick first.
    """
    shapes = spectral_shapes(spectra)
    scores = principal_scores(shapes, shapes)
    return kennard_stone_order(np.hstack([_unit_variance(scores), _unit_variance(predictions)]))


def spectral_shapes(spectra: Matrix) -> Matrix:
    """Return the spectra without most of what packing and particle size do to them."""
    window = max(5, spectra.shape[1] // 40 | 1)
    return Chain((SavitzkyGolay(window, 1), Snv()))(spectra) if spectra.shape[1] > window else spectra


def principal_scores(training: Matrix, X: Matrix) -> Matrix:
    """Return the scores of `X` on the main components of `training`, in its standard deviations."""
    centre = training.mean(axis=0)
    _, roots, directions = np.linalg.svd(training - centre, full_matrices=False)
    spreads = roots[:_COMPONENTS] / np.sqrt(len(training)) + 1e-12
    return (X - centre) @ directions[:_COMPONENTS].T / spreads


def _unit_variance(X: Matrix) -> Matrix:
    """Scale the columns to equal variances that add up to 1."""
    return X / (X.std(axis=0) + 1e-30) / np.sqrt(X.shape[1])
