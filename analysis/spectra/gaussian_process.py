"""Gaussian process regression on spectra, with a covariance of four parts.

The parts are linear in the spectrum; linear in the logarithm of the spread that SNV divides by; quadratic in
the main principal components; and local (Matérn) in those components once whitened. The last lets similar
samples, such as those of one origin, correct each other as in a local calibration.

The weights of the parts maximise the marginal likelihood (Rasmussen and Williams, 2006, chapter 5). That
treats samples as independent, so the final penalty is checked by holding out whole groups.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky, lapack
from scipy.special import ndtri

from analysis.learning.dataset import mean_by_name
from analysis.learning.frozen import Step
from analysis.learning.splits import evenly_spaced_indices
from analysis.learning.steps import Affine, Chain, Join, Scale
from analysis.spectra.pretreatments import Pretreatment
from analysis.spectra.ridge import Ridge, whitener
from analysis.spectra.steps import LogSpread, Similarity, Snv

MAX_LANDMARKS = 400  # samples that the weights are learned from, and that the curved parts are built on
_LINEAR_COMPONENTS = 150
_CURVED_COMPONENTS = 30
_WHITENING_FLOOR = 3e-4  # of the total variance: weaker components are not scaled up in full
_LOCAL_GAMMA = 2.0

# A normal prior on the log of each part's variance over the noise's: spread, quadratic, local, after linear.
_PRIOR_MEANS = (-1, -1, -0.5)
_PRIOR_PRECISIONS = np.array([3, 3, 2, 1.5]) ** -2.0
_SCORING_STEPS = 2
_LOG_PENALTIES = np.array([-2.0, -1, 0, 1, 2, 3.5, 5])  # about the likelihood's choice, which is 0
_LOG_PENALTY_SD = 0.7
_HUBER_LIMIT = 2.0  # standard errors


@dataclass(frozen=True)
class Fit:
    """A fit for one target."""

    features: Step
    weights: NDArray  # (features,)
    intercept: float
    errors: NDArray  # (rows,): each row's error with its group held out
    inflation: NDArray  # (rows,): how many times the noise such an error is expected to be

    def predict(self, X: NDArray) -> NDArray:
        return self.features(X) @ self.weights + self.intercept


class GaussianProcess:
    """What the fits of all targets on one pretreatment share.

    `features` is the step from a spectrum to the columns that a `Fit` weighs.
    """

    def __init__(self, pretreatment: Pretreatment, X: NDArray, samples: NDArray) -> None:
        """`samples` numbers the rows, with one number for the replicates of a sample."""
        before = pretreatment.before_snv(X)
        snv = Snv() if pretreatment.snv else Chain(())
        unscaled = before(X)
        treated = snv(unscaled)
        pca = Ridge.linear(treated).leading(_LINEAR_COMPONENTS)
        sizes = np.sqrt(pca.variances / pca.variances.sum() * len(X))  # give scores a mean square length of 1
        self._samples, self._pca, self._loadings = samples, pca, pca.rotation * sizes
        self._linear = pca.scores * sizes

        main = self._loadings[:, -_CURVED_COMPONENTS:]
        project = Affine(main, -pca.centre @ main)
        scores = project(treated)
        whiten = Scale(np.zeros(main.shape[1]), np.sqrt(scores.var(axis=0) + _WHITENING_FLOOR))
        first = np.unique(samples, return_index=True)[1]
        self._landmarks = np.sort(first)[evenly_spaced_indices(len(first), MAX_LANDMARKS)]
        points = self._at_landmarks(scores)
        local = Similarity(whiten(points), "matern", _LOCAL_GAMMA / (whiten(scores).var(axis=0).sum() or 1))
        curved = Join((Similarity(points, "square", 1.0), Chain((whiten, local))))
        self._spread, self._curved = LogSpread()(unscaled), np.hsplit(curved(scores), 2)
        self._landmark_curved = np.hsplit(curved(points), 2)
        shape = Chain((snv, Join((Chain(()), Chain((project, curved))))))
        self.features: Step = Chain((before, Join((shape, LogSpread()))))

    def fit(self, rows: NDArray[np.bool_], y: NDArray, groups: NDArray) -> Fit:
        """Fit the values `y` of these rows. `y` and `groups` have an entry for every row."""
        linear, spread = self._at_landmarks(self._linear), self._at_landmarks(self._spread)
        known = rows[self._landmarks]
        grams = np.array(
            [
                _centred(gram[known][:, known])
                for gram in (linear @ linear.T, spread @ spread.T, *self._landmark_curved)
            ]
        )
        sizes = np.trace(grams, axis1=1, axis2=2) / known.sum() + 1e-12
        values = y[self._landmarks[known]]
        values = values - values.mean()
        start = 1 / Ridge.linear(linear[known]).likeliest_penalty(values) * sizes[0]
        variances = part_variances(grams / sizes[:, None, None], values, start) / sizes

        # Features whose products are the covariance. Beyond the landmarks this is Nyström's approximation.
        embedding = whitener(np.tensordot(variances[2:], grams[2:], 1))
        curved = sum(
            variance * part[rows][:, known]
            for variance, part in zip(variances[2:], self._curved, strict=True)
        )
        roots = np.sqrt(variances)
        ridge = Ridge.linear(
            np.hstack([roots[0] * self._linear[rows], roots[1] * self._spread[rows], curved @ embedding])
        )
        replicates = rows.sum() / len(np.unique(self._samples[rows]))
        ridge = replace(ridge, penalties=replicates * np.exp(_LOG_PENALTIES))
        errors = ridge.held_out_errors(y[rows, None], groups[rows])[..., 0]
        misfits = len(np.unique(self._samples[rows])) * np.log(np.abs(errors).mean(axis=0) + 1e-12)
        best = np.argmin(misfits + (_LOG_PENALTIES / _LOG_PENALTY_SD) ** 2 / 2)
        penalty = ridge.penalties[[best]]

        # One step of Huber's method: pull each value to within a few standard errors of its prediction.
        values = y[rows]
        inflation = np.maximum(1 - ridge.leverages(penalty[0]), 1e-6) ** -0.5
        residuals = (
            values - values.mean() - ridge.scores @ ridge.solve(values[:, None], penalty)[:, 0]
        ) * inflation
        reach = _HUBER_LIMIT * robust_sd(residuals)
        values = values - (residuals - residuals.clip(-reach, reach)) * inflation

        coefficients = ridge.rotation @ ridge.solve(values[:, None], penalty)[:, 0]
        on_scores, on_spread, on_curved = np.split(coefficients, self._linear.shape[1] + np.arange(2))
        on_bands, on_landmarks = roots[0] * self._loadings @ on_scores, np.zeros(len(known))
        on_landmarks[known] = embedding @ on_curved
        return Fit(
            self.features,
            np.concatenate([on_bands, *np.outer(variances[2:], on_landmarks), roots[1] * on_spread]),
            float(values.mean() - ridge.centre @ coefficients - self._pca.centre @ on_bands),
            errors[:, best],
            inflation,
        )

    def _at_landmarks(self, columns: NDArray) -> NDArray:
        return mean_by_name(columns, self._samples)[self._landmarks]


def robust_sd(errors: NDArray) -> float:
    """The SD of normal errors with the same 80th percentile. The median would miss a less precise origin."""
    return float(np.quantile(np.abs(errors), 0.8) / ndtri(0.9))


def _centred(gram: NDArray) -> NDArray:
    means = gram.mean(axis=0)
    return gram - means - means[:, None] + means.mean()


def part_variances(grams: NDArray, y: NDArray, linear_variance: float) -> NDArray:
    """Return each part's variance over the noise's, by Fisher scoring with the average information.

    `grams` is (parts, rows, rows), each centred and with a mean diagonal of 1. `y` is centred.
    """
    prior = np.array([np.log(linear_variance), *_PRIOR_MEANS])
    logs, freedom = prior.copy(), len(y) - 1
    for _ in range(_SCORING_STEPS):
        variances = np.exp(logs)
        covariance = np.tensordot(variances, grams, 1)
        covariance[np.diag_indices(len(y))] += 1 + 1e-13 * np.trace(covariance)
        root, _ = lapack.dtrtri(cholesky(covariance, lower=True, check_finite=False), lower=1)
        precision = root.T @ root
        duals = precision @ y
        noise = duals @ y / freedom + 1e-30
        fitted = grams @ duals * variances[:, None]
        explained = fitted @ duals / noise
        spent = variances * np.tensordot(grams, precision, 2)  # degrees of freedom
        information = fitted @ precision @ fitted.T / noise - np.outer(explained, explained) / freedom
        damping = np.maximum(spent - explained, 0) / 4
        gradient = (explained - spent) / 2 - _PRIOR_PRECISIONS * (logs - prior)
        logs += np.linalg.solve(information / 2 + np.diag(damping + _PRIOR_PRECISIONS), gradient).clip(-2, 2)
    return np.exp(logs)
