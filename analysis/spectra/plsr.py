"""Partial least squares regression, with the number of components chosen by cross-validation."""

import numpy as np
from numpy.typing import NDArray

from analysis.learning.frozen import Step
from analysis.learning.splits import group_folds
from analysis.learning.steps import Affine
from analysis.spectra.estimator import PretreatedRegressor
from analysis.spectra.ridge import Ridge

MAX_COMPONENTS = 20
FOLDS = 10


class Plsr(PretreatedRegressor):
    shared = False  # whether one set of components serves all targets

    def __init__(
        self,
        seed: int = 0,
        components: int | None = None,
        scatter: str | None = None,
        window: int | None = None,
        derivative: int | None = None,
    ) -> None:
        super().__init__(seed, scatter, window, derivative)
        self.components = components

    def regress(self, X: NDArray, y: NDArray, groups: NDArray) -> Step:
        if self.shared:
            fits = [self._fit(X, _impute_targets(X, y, groups), np.isfinite(y), groups)]
        else:
            fits = [
                self._fit(X[rows], values[rows, None], rows[rows, None], groups[rows])
                for values, rows in zip(y.T, np.isfinite(y.T), strict=True)
            ]
        self.choices_ = [f"{count} components" for affine, count in fits for _ in affine.bias]
        return Affine(np.hstack([fit.weights for fit, _ in fits]), np.hstack([fit.bias for fit, _ in fits]))

    def _fit(self, X: NDArray, y: NDArray, measured: NDArray, groups: NDArray) -> tuple[Affine, int]:
        training = np.ones((1, len(X)), bool)
        if not self.components:
            folds = group_folds(groups, FOLDS, self.seed)
            training = np.vstack([training, folds != np.unique(folds)[:, None]])
        max_count = max(1, min(self.components or MAX_COMPONENTS, X.shape[1], training.sum(axis=1).min() - 1))
        rotations, scores, loadings = _components(X, y, training, max_count)
        count = max_count
        if not self.components:
            fold = training[1:].argmin(axis=0) + 1
            means = training @ y / training.sum(axis=1, keepdims=True)
            fitted = np.cumsum(scores[fold, :, np.arange(len(X))][..., None] * loadings[fold], axis=1)
            errors = ((y - means[fold])[:, None] - fitted) * measured[:, None]
            count = int(np.square(errors).sum(axis=(0, 2)).argmin()) + 1
        weights = rotations[0, :count].T @ loadings[0, :count]
        return Affine(weights, y.mean(axis=0) - X.mean(axis=0) @ weights), count


class PlsrMulti(Plsr):
    shared = True


def _components(X: NDArray, y: NDArray, training: NDArray, count: int) -> tuple[NDArray, NDArray, NDArray]:
    """PLS on several subsets of the rows at once; `training` is (fits, rows).

    Returns rotations (fits, count, bands), the scores of every row (fits, count, rows) and the loadings of y
    (fits, count, targets). X is never deflated, so all fits share its two products per component.
    """
    fits, rows = training.shape
    inside = training.astype(np.float64)
    shares = inside / inside.sum(axis=1, keepdims=True)
    residuals = (y.T - (shares @ y)[..., None]) * inside[:, None]  # (fits, targets, rows)
    rotations, scores = np.zeros((fits, count, X.shape[1])), np.zeros((fits, count, rows))
    loadings = np.zeros((fits, count, y.shape[1]))
    for component in range(count):
        covariances = (residuals.reshape(-1, rows) @ X).reshape(fits, y.shape[1], -1)
        rotation = np.vecmat(np.linalg.eigh(covariances @ covariances.mT)[1][..., -1], covariances)
        score = rotation @ X.T
        score -= np.vecdot(score, shares)[:, None]
        size = np.vecdot(score, score * inside)
        overlaps = np.matvec(scores[:, :component], score * inside)
        score -= np.vecmat(overlaps, scores[:, :component])
        rotation -= np.vecmat(overlaps, rotations[:, :component])
        left = np.vecdot(score, score * inside)
        # Once X or y is used up, what is left is rounding, and the component stays empty.
        length = np.sqrt(np.where(left > 1e-20 * (size + 1), left, np.inf))[:, None]
        rotations[:, component], scores[:, component] = rotation / length, score / length
        loadings[:, component] = np.matvec(residuals, scores[:, component])
        residuals -= loadings[:, component, :, None] * (scores[:, component] * inside)[:, None]
    return rotations, scores, loadings


def _impute_targets(X: NDArray, y: NDArray, groups: NDArray) -> NDArray:
    """`y` with each gap estimated from its spectrum, since shared components need every target."""
    y = y.copy()
    for target in np.flatnonzero(np.isnan(y).any(axis=0)):
        gaps = np.isnan(y[:, target])
        ridge, values = Ridge.linear(X[~gaps]), y[~gaps, target, None]
        amounts = ridge.solve(values, ridge.tune(values, groups[~gaps])[0])
        y[gaps, target] = ridge.step(amounts, values.mean(axis=0))(X[gaps])[:, 0]
    return y
