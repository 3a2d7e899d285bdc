"""Linear and kernel ridge regression at every penalty at once, with held-out errors in closed form."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from analysis.learning.frozen import Step
from analysis.learning.splits import evenly_spaced_indices, group_folds
from analysis.learning.steps import Affine, Chain
from analysis.spectra.steps import Similarity

MAX_LANDMARKS = 600  # with more rows than this, a kernel is approximated from so many of them (Nyström)
_PENALTIES = 10 ** np.arange(-11, 1.1, 0.5)  # as shares of the total variance
_ROUNDING = 1e-13  # of the largest variance
_CENTRING_ERROR = 1e-12  # of the mean row: all that is left of identical rows once they are centred
# The closed form costs each group's size squared. Beyond either of these, refitting in folds is faster.
_MAX_CLOSED_FORM_GROUP = 100
_MAX_CLOSED_FORM_PAIRS = 100_000


@dataclass(frozen=True)
class Ridge:
    """Ridge regression on principal components, where each penalty only shrinks the components."""

    scores: NDArray  # (rows, components), orthonormal and centred
    variances: NDArray  # (components,), as sums of squares
    centre: NDArray  # (features,)
    rotation: NDArray  # (features, components), from centred features to scores
    penalties: NDArray  # those that tuning tries
    similarity: Similarity | None = None  # what makes the features, unless they are the columns themselves

    @staticmethod
    def linear(X: NDArray) -> "Ridge":
        centre = X.mean(axis=0)
        X = X - centre
        floor = len(X) * float(centre @ centre) * _CENTRING_ERROR**2
        if len(X) <= X.shape[1]:
            variances, scores = _eigen(X @ X.T, floor)
            return Ridge(
                scores - scores.mean(axis=0), variances, centre, X.T @ scores / variances, _grid(variances)
            )
        variances, loadings = _eigen(X.T @ X, floor)
        rotation = loadings / np.sqrt(variances)
        return Ridge(X @ rotation, variances, centre, rotation, _grid(variances))

    @staticmethod
    def kernel(X: NDArray, shape: str, gamma: float) -> "Ridge":
        """Decompose a kernel matrix.

        `X` is centred, and `gamma` is relative to its total variance, like scikit-learn's "scale".
        """
        landmarks = X[evenly_spaced_indices(len(X), MAX_LANDMARKS)]
        similarity = Similarity(landmarks, shape, gamma / (float(X.var(axis=0).sum()) or 1))
        gram = similarity(landmarks)
        centre, gram = gram.mean(axis=0), centred_gram(gram)
        if len(landmarks) == len(X):
            variances, vectors = _eigen(gram)
            vectors -= vectors.mean(axis=0)
            return Ridge(vectors, variances, centre, vectors / variances, _grid(variances), similarity)
        features, embedding = similarity(X), whitener(gram)
        inner = Ridge.linear(features @ embedding)
        return replace(
            inner, centre=features.mean(axis=0), rotation=embedding @ inner.rotation, similarity=similarity
        )

    def leading(self, count: int) -> "Ridge":
        """Keep the `count` components of largest variance, which are the last."""
        scores, rotation = self.scores[:, -count:], self.rotation[:, -count:]
        return replace(self, scores=scores, variances=self.variances[-count:], rotation=rotation)

    def likeliest_penalty(self, y: NDArray) -> float:
        """The penalty with the largest marginal likelihood, for one centred target."""
        kept = self.shrinkage(self.penalties)
        unexplained = np.maximum(y @ y - (self.scores.T @ y) ** 2 @ kept, 1e-30)
        return float(
            self.penalties[np.argmin((len(y) - 1) * np.log(unexplained) - np.log1p(-kept).sum(axis=0))]
        )

    def shrinkage(self, penalties: NDArray) -> NDArray:
        """(components, penalties): how much of each component a fit keeps."""
        return self.variances[:, None] / (self.variances[:, None] + penalties)

    def leverages(self, penalty: float) -> NDArray:
        """(rows,): the share of each row's own value in its fitted value, apart from the mean's."""
        return np.square(self.scores) @ self.shrinkage(np.array([penalty]))[:, 0]

    def solve(self, y: NDArray, penalties: NDArray) -> NDArray:
        """(components, targets): the weight of each score, given a penalty for each target."""
        return self.shrinkage(penalties) * (self.scores.T @ y)

    def step(self, coefficients: NDArray, intercepts: NDArray) -> Step:
        """Return the step that predicts from new rows, given the coefficients from `solve`."""
        weights = self.rotation @ coefficients
        affine = Affine(weights, intercepts - self.centre @ weights)
        return Chain((self.similarity, affine)) if self.similarity else affine

    def tune(self, y: NDArray, groups: NDArray) -> tuple[NDArray, NDArray]:
        """The best penalty for each target, and the held-out errors at it, (rows, targets)."""
        errors = self.held_out_errors(y, groups)
        best = np.square(errors).sum(axis=0).argmin(axis=0)
        return self.penalties[best], errors[:, best, np.arange(y.shape[1])]

    def held_out_errors(self, y: NDArray, groups: NDArray) -> NDArray:
        """(rows, penalties, targets): each row's error when its whole group is left out of the fit."""
        sizes = np.bincount(groups)
        if sizes.max() > _MAX_CLOSED_FORM_GROUP or sizes @ sizes > _MAX_CLOSED_FORM_PAIRS:
            return self._refitted_errors(y, groups)
        y = y - y.mean(axis=0)
        kept = self.shrinkage(self.penalties)
        errors = y[:, None] - np.tensordot(self.scores, kept[..., None] * (self.scores.T @ y)[:, None], 1)
        for rows in _groups_by_size(groups):
            count, size = rows.shape
            scores = self.scores[rows]
            hat = np.stack(
                [(scores * scores[:, [member]]).reshape(rows.size, -1) @ kept for member in range(size)]
            )
            hat = hat.reshape(size, count, size, -1).transpose(1, 3, 0, 2) + 1 / len(y)
            freedom = np.eye(size) * (1 + 1e-12) - hat  # (groups, penalties, size, size)
            if size == 1:
                errors[rows[:, 0]] /= freedom[..., 0]
            else:
                errors[rows] = np.linalg.solve(freedom, errors[rows].swapaxes(1, 2)).swapaxes(1, 2)
        return errors

    def _refitted_errors(self, y: NDArray, groups: NDArray) -> NDArray:
        features = self.scores * np.sqrt(self.variances)
        folds = group_folds(groups, 5, seed=0)
        errors = np.empty((len(y), len(self.penalties), y.shape[1]))
        for fold in np.unique(folds):
            out = folds == fold
            held, rest = features[out], np.count_nonzero(~out)
            centre, mean = -held.sum(axis=0) / rest, y[~out].mean(axis=0)
            # The rest's cross-products are those of all rows, which are diagonal, less the fold's.
            products = np.diag(self.variances) - held.T @ held - rest * np.outer(centre, centre)
            variances, axes = _eigen(products)
            along = axes.T @ (features.T @ np.where(out[:, None], 0, y - mean))
            weights = np.tensordot(axes, along[:, None] / (variances[:, None] + self.penalties)[..., None], 1)
            errors[out] = (y[out] - mean)[:, None] - np.tensordot(held - centre, weights, 1)
        return errors


def _grid(variances: NDArray) -> NDArray:
    return _PENALTIES * (variances.sum() or 1)


def _eigen(symmetric: NDArray, floor: float = 0) -> tuple[NDArray, NDArray]:
    """Eigenvalues and eigenvectors, without those that are only rounding."""
    values, vectors = np.linalg.eigh(symmetric)
    real = values > max(_ROUNDING * values.max(initial=0), floor)
    return values[real], vectors[:, real]


def centred_gram(gram: NDArray) -> NDArray:
    """Return the Gram matrix of the centred rows: all zeros if they are the same but for rounding."""
    means = gram.mean(axis=0)
    centred = gram - means - means[:, None] + means.mean()
    return centred * (np.trace(centred) > 1e-12 * np.trace(gram))


def whitener(gram: NDArray) -> NDArray:
    """W with WᵀGW = I, for a centred G. Any such W will do, and Cholesky's is ten times quicker to find."""
    factor, pivots, rank, _ = lapack.dpstrf(gram, tol=_ROUNDING * np.trace(gram))
    whitener = np.zeros((len(gram), rank))
    if rank:
        whitener[pivots[:rank] - 1] = np.triu(lapack.dtrtri(factor[:rank, :rank])[0])
    return whitener - whitener.mean(axis=0)


def _groups_by_size(groups: NDArray) -> Iterator[NDArray[np.intp]]:
    """For each size of group, the rows of all such groups as (groups, size)."""
    order = np.argsort(groups, kind="stable")
    sizes = np.bincount(groups)[groups[order]]
    for size in np.unique(sizes):
        yield order[sizes == size].reshape(-1, size)
