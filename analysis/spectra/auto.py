"""The default recipe: regressions on several pretreatments and ranges, averaged by their held-out errors."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analysis.learning.estimator import Screening
from analysis.learning.frozen import Step
from analysis.learning.steps import Affine, Chain, Join, Scale
from analysis.spectra.estimator import SpectralRegressor
from analysis.spectra.gaussian_process import GaussianProcess, member_weights
from analysis.spectra.pretreatments import FIRST_DERIVATIVE, PRETREATMENTS, RAW, Pretreatment, applicable
from analysis.spectra.relevance import band_gains
from analysis.spectra.ridge import Ridge
from analysis.spectra.screening import screen

_BAND_WEIGHTED = (RAW, FIRST_DERIVATIVE)


@dataclass(frozen=True)
class _Member:
    name: str
    step: Step  # from a spectrum to every target
    errors: NDArray  # (targets,): the mean absolute held-out error


class Auto(SpectralRegressor):
    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def screen(self, X: NDArray, y: NDArray, samples: NDArray) -> Screening:
        return screen(X, y, samples)

    def learn(self, X: NDArray, y: NDArray, groups: NDArray) -> Step:
        members = [
            _gaussian_process(one, X, y, groups, self.samples_) for one in applicable(PRETREATMENTS, X)
        ]
        members += [_weighted_bands(one, X, y, groups, self.seed) for one in applicable(_BAND_WEIGHTED, X)]
        weights = member_weights(np.array([member.errors for member in members]))
        self.choices_ = [
            f"{np.count_nonzero(column)} regressions, mainly {members[column.argmax()].name}"
            for column in weights.T
        ]
        used = np.flatnonzero(weights.any(axis=1))
        average = Affine(np.concatenate([np.diag(weights[index]) for index in used]), np.zeros(y.shape[1]))
        return Chain((Join(tuple(members[index].step for index in used)), average))


def _gaussian_process(
    pretreatment: Pretreatment, X: NDArray, y: NDArray, groups: NDArray, samples: NDArray
) -> _Member:
    process = GaussianProcess(pretreatment, X, y, samples, weigh_ranges=True)
    fits = [process.fit(np.isfinite(values), values, groups) for values in y.T]
    affine = Affine(np.column_stack([fit.weights for fit in fits]), np.array([fit.intercept for fit in fits]))
    errors = np.array([np.abs(fit.errors).mean() for fit in fits])
    return _Member(f"a Gaussian process on {pretreatment.name}", Chain((process.features, affine)), errors)


def _weighted_bands(
    pretreatment: Pretreatment, X: NDArray, y: NDArray, groups: NDArray, seed: int
) -> _Member:
    treat = pretreatment.step(X)
    treated = treat(X)
    scale = Scale.standardising(treated)
    steps, errors = [], []
    for values, rows in zip(y.T, np.isfinite(y.T), strict=True):
        scaled, measured = scale(treated[rows]), values[rows, None]
        gains, held_out = band_gains(scaled, values[rows], groups[rows], seed)
        ridge = Ridge.linear(scaled * gains)
        penalties, _ = ridge.tune(measured, groups[rows])
        regress = ridge.step(ridge.solve(measured, penalties), measured.mean(axis=0))
        steps.append(Chain((Scale(scale.centre, scale.spread / gains), regress)))
        errors.append(np.nanmean(np.abs(held_out)))
    return _Member(
        f"weighted bands on {pretreatment.name}", Chain((treat, Join(tuple(steps)))), np.array(errors)
    )
