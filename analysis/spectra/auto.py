"""The default recipe: ridge regressions on many pretreatments, averaged by their held-out errors."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky, lapack, qr
from scipy.ndimage import gaussian_filter1d

from analysis.learning.estimator import Screening, targets_by_measured_rows
from analysis.learning.frozen import Step
from analysis.learning.splits import evenly_spaced_indices, group_folds
from analysis.learning.steps import Affine, Chain, Join, Scale
from analysis.spectra.estimator import SpectralRegressor
from analysis.spectra.ridge import Ridge
from analysis.spectra.screening import screen
from analysis.spectra.steps import Msc, SavitzkyGolay, Snv

_KERNELS = {"RBF": ("rbf", 0.0015), "Matérn": ("matern", 0.015)}  # nearly linear, and more local
_BAND_WEIGHTED_PRETREATMENTS = ("raw", "SNV", "1st derivative", "2nd derivative, SNV")
_RELEVANCE_ROWS = 600  # its cost grows with the rows cubed
_RELEVANCE_FOLDS = 4
_MAX_MEMBERS = 12
# A member's weight is its error to this power. Picking the best, or stacking, overfits a hundred samples.
_WEIGHT_EXPONENT = -12

_ARD_ROUNDS = 10
_POOLED_SHARE = 1 / 200  # of the spectrum: neighbouring bands share their evidence


@dataclass(frozen=True)
class _Member:
    pretreatment: str
    kind: str
    step: Step  # from the pretreated spectrum to every target
    errors: NDArray  # (targets,): mean absolute held-out error, infinite for a target it does not predict


class Auto(SpectralRegressor):
    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def screen(self, X: NDArray, y: NDArray, groups: NDArray) -> Screening:
        return screen(X, y, groups)

    def learn(self, X: NDArray, y: NDArray, groups: NDArray) -> Step:
        pretreatments = _pretreatments(X)
        members: list[_Member] = []
        for name, pretreatment in pretreatments.items():
            members += self._members(name, pretreatment(X), y, groups)
        weights = _member_weights(np.array([member.errors for member in members]))
        best = [members[index] for index in weights.argmax(axis=0)]
        self.choices_ = [
            f"{count} regressions, mainly {member.kind} on {member.pretreatment}"
            for member, count in zip(best, np.count_nonzero(weights, axis=0), strict=True)
        ]

        used = np.flatnonzero(weights.any(axis=1))
        branches = [
            Chain((pretreatment, Join(steps)))
            for name, pretreatment in pretreatments.items()
            if (steps := tuple(members[index].step for index in used if members[index].pretreatment == name))
        ]
        average = np.concatenate([np.diag(weights[index]) for index in used])
        return Chain((Join(tuple(branches)), Affine(average, np.zeros(y.shape[1]))))

    def _members(self, pretreatment: str, X: NDArray, y: NDArray, groups: NDArray) -> Iterator[_Member]:
        def member(kind: str, scale: Scale, ridge: Ridge, targets: NDArray, tuned: tuple) -> _Member:
            penalties, errors = tuned
            values, place = y[rows][:, targets], np.eye(y.shape[1])[targets]
            step = ridge.step(ridge.solve(values, penalties) @ place, values.mean(axis=0) @ place)
            mean_errors = np.full(y.shape[1], np.inf)
            mean_errors[targets] = np.abs(errors).mean(axis=0)
            return _Member(pretreatment, kind, Chain((scale, step)), mean_errors)

        scale = Scale.standardising(X)
        centre = Scale(scale.centre, np.ones(X.shape[1]))
        for rows, targets in targets_by_measured_rows(y):
            scaled, values = scale(X[rows]), y[rows][:, targets]
            ridge = Ridge.linear(scaled)
            yield member("linear", scale, ridge, targets, ridge.tune(values, groups[rows]))
            for kind, (shape, gamma) in _KERNELS.items():
                ridge = Ridge.kernel(centre(X[rows]), shape, gamma)
                yield member(kind, centre, ridge, targets, ridge.tune(values, groups[rows]))
            if pretreatment not in _BAND_WEIGHTED_PRETREATMENTS:
                continue
            for target in targets:
                gains, errors = _band_gains(scaled, y[rows, target], groups[rows], self.seed)
                ridge = Ridge.linear(scaled * gains)
                penalties, _ = ridge.tune(y[rows, target, None], groups[rows])
                weighted = Scale(scale.centre, scale.spread / gains)
                yield member("weighted bands", weighted, ridge, np.array([target]), (penalties, errors))


def _pretreatments(X: NDArray) -> dict[str, Step]:
    bands = X.shape[1]
    narrow, wide = max(5, bands // 60 | 1), max(11, bands // 25 | 1)
    if bands < wide:
        return {"raw": Chain(())}
    first, second = SavitzkyGolay(narrow, 1), SavitzkyGolay(wide, 2)
    return {
        "raw": Chain(()),
        "SNV": Snv(),
        "extended MSC": Msc(X.mean(axis=0), degree=2),
        "1st derivative": first,
        "2nd derivative": second,
        "1st derivative, SNV": Chain((first, Snv())),
        "2nd derivative, SNV": Chain((second, Snv())),
        "SNV, 2nd derivative": Chain((Snv(), second)),
    }


def _band_gains(X: NDArray, y: NDArray, groups: NDArray, seed: int) -> tuple[NDArray, NDArray]:
    """Return a gain for each band, and held-out errors, (rows, 1), from gains fitted without those rows."""
    folds = group_folds(groups, _RELEVANCE_FOLDS, seed)
    errors = []
    total = np.full(X.shape[1], 1e-12)
    for fold in np.unique(folds):
        out = folds == fold
        rows = np.flatnonzero(~out)
        rows = rows[evenly_spaced_indices(len(rows), _RELEVANCE_ROWS)]
        relevance = band_relevance(X[rows], y[rows])
        errors.append(Ridge.linear(X * np.sqrt(relevance)).tune(y[:, None], groups)[1][out])
        total += relevance
        if sum(map(len, errors)) >= _RELEVANCE_ROWS:
            break
    return np.sqrt(total), np.concatenate(errors)


def _member_weights(errors: NDArray) -> NDArray:
    """Return the ensemble's weights, (members, targets), which sum to 1 for each target."""
    errors = errors + 1e-12
    weights = (errors / errors.min(axis=0)) ** _WEIGHT_EXPONENT
    weights[(errors.argsort(axis=0).argsort(axis=0) >= _MAX_MEMBERS) | (weights < 0.02)] = 0
    return weights / weights.sum(axis=0)


def band_relevance(X: NDArray, y: NDArray) -> NDArray[np.float64]:
    """Return the prior variance of each band's coefficient that best explains `y`. Both are standardised.

    This is automatic relevance determination (MacKay, 1992).
    """
    rows, bands = X.shape
    data = np.column_stack([X, y])
    data -= data.mean(axis=0)
    if rows > bands + 1:
        data = qr(data, mode="r")[0][: bands + 1]  # the same cross-products, in fewer rows
    X = data[:, :-1]
    relevance, noise = np.full(bands, 100 / bands), 0.05
    for _ in range(_ARD_ROUNDS):
        scaled = X * np.sqrt(relevance)
        covariance = scaled @ scaled.T
        covariance[np.diag_indices(len(X))] += noise + 1e-14 * np.trace(covariance)
        whiten, _ = lapack.dtrtri(cholesky(covariance, lower=True, check_finite=False), lower=1)
        white = whiten @ data
        coefficients = relevance * (white[:, -1] @ white[:, :-1])
        determined = relevance * np.square(white[:, :-1]).sum(axis=0)  # degrees of freedom spent per band
        residuals = noise * (white[:, -1] @ whiten)
        noise = max(residuals @ residuals / max(rows - 1 - determined.sum(), 1), 1e-8)
        squares, spent = gaussian_filter1d([coefficients**2, determined], bands * _POOLED_SHARE)
        relevance = squares / (spent + 1e-30)
    return relevance
