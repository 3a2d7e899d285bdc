"""Gaussian process regression on spectra, with a covariance of four parts.

The parts are linear in the spectrum; linear in the logarithm of the spread that SNV divides by; quadratic in
the main principal components; and local (Matérn) in those components once whitened. The last lets similar
samples, such as those of one origin, correct each other as in a local calibration.

The weights of the parts maximise the marginal likelihood (Rasmussen and Williams, 2006, chapter 5). That
treats samples as independent, so the final penalty is checked by holding out whole groups.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky, lapack

from analysis.learning.dataset import mean_by_name
from analysis.learning.frozen import Step
from analysis.learning.splits import evenly_spaced_indices
from analysis.learning.steps import Affine, Chain, Join, Scale
from analysis.spectra.members import Fit, robust_sd
from analysis.spectra.pretreatments import Pretreatment
from analysis.spectra.relevance import range_gains
from analysis.spectra.ridge import Ridge, centred_gram, whitener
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


class GaussianProcess:
    """A member of `auto`. It holds what the fits of all targets on one pretreatment share.

    `features` is the step from a spectrum to the columns that a `Fit` weighs: the pretreated bands, the
    quadratic and the local kernel at each landmark, and the spread.
    """

    def __init__(
        self, pretreatment: Pretreatment, X: NDArray, y: NDArray, samples: NDArray, *, weigh_ranges: bool
    ) -> None:
        """`y` is (rows, targets), and NaN where not measured. Replicates share a number in `samples`.

        `weigh_ranges` lowers the errors on new rows, but makes those of `fit` a little optimistic.
        """
        self.name = f"a Gaussian process on {pretreatment.name}"
        self._samples, self._landmarks = samples, _choose_landmarks(np.isfinite(y), samples)
        before, snv = pretreatment.before_snv(X), Snv() if pretreatment.snv else Chain(())
        unscaled = before(X)
        treated, gains = snv(unscaled), np.ones(unscaled.shape[1])
        if weigh_ranges:
            gains = range_gains(self._at_landmarks(treated), known_means(y, samples)[self._landmarks])
        pca = Ridge.linear(treated * gains).leading(_LINEAR_COMPONENTS)
        sizes = np.sqrt(pca.variances / pca.variances.sum() * len(X))  # for a mean square length of 1
        self._centre, self._loadings = pca.centre / gains, gains[:, None] * pca.rotation * sizes
        self._scores, self._spread = pca.scores * sizes, LogSpread()(unscaled)
        self._landmark_scores, spread = self._at_landmarks(self._scores), self._at_landmarks(self._spread)

        loadings, main, points = (
            part[:, -_CURVED_COMPONENTS:] for part in (self._loadings, self._scores, self._landmark_scores)
        )
        whiten = Scale(np.zeros(main.shape[1]), np.sqrt(main.var(axis=0) + _WHITENING_FLOOR))
        local = Similarity(whiten(points), "matern", _LOCAL_GAMMA / (whiten(main).var(axis=0).sum() or 1))
        kernels = Join((Similarity(points, "square", 1.0), Chain((whiten, local))))
        self._kernels = np.hsplit(kernels(main), 2)
        linear = self._landmark_scores @ self._landmark_scores.T
        self._grams = [linear, spread @ spread.T, *np.hsplit(kernels(points), 2)]

        curved = Chain((Affine(loadings, -self._centre @ loadings), kernels))
        self.features: Step = Chain((before, Join((Chain((snv, Join((Chain(()), curved)))), LogSpread()))))

    def fit(self, rows: NDArray[np.bool_], y: NDArray, groups: NDArray) -> Fit:
        shares, totals = self._at_landmarks(np.column_stack([rows, np.where(rows, y, 0)])).T
        used = shares > 0
        grams = np.array([centred_gram(gram[used][:, used]) for gram in self._grams])
        variances = _part_variances(grams, self._landmark_scores[used], totals[used] / shares[used])

        # Columns whose products are the covariance. Beyond the landmarks this is Nyström's approximation.
        linear, spread = np.sqrt(variances[:2])
        quadratic, local = variances[2:]
        embedding = whitener(quadratic * grams[2] + local * grams[3])
        curved = (quadratic * self._kernels[0] + local * self._kernels[1])[rows][:, used] @ embedding
        ridge = Ridge.linear(np.hstack([linear * self._scores[rows], spread * self._spread[rows], curved]))
        penalty, errors = _tune(ridge, y[rows], groups[rows], len(np.unique(self._samples[rows])))
        inflation = np.maximum(1 - ridge.leverages(penalty[0]), 1e-6) ** -0.5
        values = _huber_values(ridge, y[rows], penalty, inflation)

        coefficients = ridge.rotation @ ridge.solve(values[:, None], penalty)[:, 0]
        on_scores, on_spread, on_curved = np.split(coefficients, self._scores.shape[1] + np.arange(2))
        on_bands, on_landmarks = linear * self._loadings @ on_scores, np.zeros(len(used))
        on_landmarks[used] = embedding @ on_curved
        weights = [on_bands, quadratic * on_landmarks, local * on_landmarks, spread * on_spread]
        intercept = values.mean() - ridge.centre @ coefficients - self._centre @ on_bands
        return Fit(np.concatenate(weights), float(intercept), errors, inflation)

    def _at_landmarks(self, columns: NDArray) -> NDArray:
        return mean_by_name(columns, self._samples)[self._landmarks]


def known_means(values: NDArray, samples: NDArray) -> NDArray:
    """Replace each row by the mean of its sample's values that are not NaN, or by NaN if there are none."""
    known = np.isfinite(values)
    shares = mean_by_name(known.astype(np.float64), samples)
    return mean_by_name(np.where(known, values, 0), samples) / np.where(shares > 0, shares, np.nan)


def _choose_landmarks(known: NDArray, samples: NDArray) -> NDArray[np.intp]:
    """Return a row of each landmark sample. A rarely measured target adds some of its own."""
    first = np.sort(np.unique(samples, return_index=True)[1])
    chosen = first[evenly_spaced_indices(len(first), MAX_LANDMARKS)]
    for measured in mean_by_name(known.astype(np.float64), samples).T > 0:
        if measured[chosen].sum() < MAX_LANDMARKS // 2:
            own = first[measured[first]]
            chosen = np.union1d(chosen, own[evenly_spaced_indices(len(own), MAX_LANDMARKS // 2)])
    return chosen


def _tune(ridge: Ridge, y: NDArray, groups: NDArray, sample_count: int) -> tuple[NDArray, NDArray]:
    """Return the penalty, (1,), and its held-out errors. It stays near the likelihood's choice."""
    ridge = replace(ridge, penalties=len(y) / sample_count * np.exp(_LOG_PENALTIES))
    errors = ridge.held_out_errors(y[:, None], groups)[..., 0]
    misfits = sample_count * np.log(np.abs(errors).mean(axis=0) + 1e-12)
    best = np.argmin(misfits + (_LOG_PENALTIES / _LOG_PENALTY_SD) ** 2 / 2)
    return ridge.penalties[[best]], errors[:, best]


def _huber_values(ridge: Ridge, y: NDArray, penalty: NDArray, inflation: NDArray) -> NDArray:
    """Pull each value to within a few standard errors of its prediction: one step of Huber's method."""
    residuals = (y - y.mean() - ridge.scores @ ridge.solve(y[:, None], penalty)[:, 0]) * inflation
    reach = _HUBER_LIMIT * robust_sd(residuals)
    return y - (residuals - residuals.clip(-reach, reach)) * inflation


def _part_variances(grams: NDArray, scores: NDArray, y: NDArray) -> NDArray:
    """Return each part's variance over the noise's, by Fisher scoring with the average information.

    `grams` is (parts, rows, rows), each centred. The first is that of `scores`, whose own fit is the start.
    """
    sizes = np.trace(grams, axis1=1, axis2=2) / len(y) + 1e-12
    grams, y = grams / sizes[:, None, None], y - y.mean()
    prior = np.array([np.log(sizes[0] / Ridge.linear(scores).likeliest_penalty(y)), *_PRIOR_MEANS])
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
    return np.exp(logs) / sizes * grams.any(axis=(1, 2))
