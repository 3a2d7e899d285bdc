"""The default recipe: regressions on several pretreatments and ranges, averaged by their held-out errors."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from analysis.learning.estimator import Screening
from analysis.learning.frozen import Step
from analysis.learning.steps import Affine, Chain, Join
from analysis.spectra.estimator import SpectralRegressor
from analysis.spectra.gaussian_process import GaussianProcess
from analysis.spectra.members import Member, member_weights
from analysis.spectra.pretreatments import FIRST_DERIVATIVE, PRETREATMENTS, RAW, applicable
from analysis.spectra.relevance import WeightedBands
from analysis.spectra.screening import screen


class Auto(SpectralRegressor):
    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def screen(self, X: NDArray, y: NDArray, samples: NDArray) -> Screening:
        return screen(X, y, samples)

    def learn(self, X: NDArray, y: NDArray, groups: NDArray) -> Step:
        names, steps, errors = zip(*(_fit(one, y, groups) for one in self._members(X, y)), strict=True)
        weights = member_weights(np.array(errors))
        self.choices_ = [
            f"{np.count_nonzero(column)} regressions, mainly {names[column.argmax()]}" for column in weights.T
        ]
        used = np.flatnonzero(weights.any(axis=1))
        average = Affine(np.concatenate([np.diag(weights[index]) for index in used]), np.zeros(y.shape[1]))
        return Chain((Join(tuple(steps[index] for index in used)), average))

    def _members(self, X: NDArray, y: NDArray) -> Iterator[Member]:
        for pretreatment in applicable(PRETREATMENTS, X):
            yield GaussianProcess(pretreatment, X, y, self.samples_, weigh_ranges=True)
        for pretreatment in applicable((RAW, FIRST_DERIVATIVE), X):
            yield WeightedBands(pretreatment, X, self.seed)


def _fit(member: Member, y: NDArray, groups: NDArray) -> tuple[str, Step, NDArray]:
    """Return its name, its step from a spectrum to every target, and their mean absolute held-out errors."""
    fits = [member.fit(np.isfinite(values), values, groups) for values in y.T]
    affine = Affine(np.column_stack([fit.weights for fit in fits]), np.array([fit.intercept for fit in fits]))
    return (
        member.name,
        Chain((member.features, affine)),
        np.array([np.abs(fit.errors).mean() for fit in fits]),
    )
