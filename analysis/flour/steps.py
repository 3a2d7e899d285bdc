"""The steps that only flour models hold."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from analysis.flour.pyramid import TILE_COUNT, VOTE_WEIGHTS, VOTING_TILES
from analysis.learning.frozen import Matrix, Step


@dataclass(frozen=True, eq=False)
class TileVote(Step):
    """Each class's share of the weighted vote of a case's tiles. A tile with tied scores splits its vote."""

    voter: Step  # from a tile's features to a score per class

    def __call__(self, X: Matrix) -> Matrix:
        scores = self.part_scores(X)[:, VOTING_TILES]
        ballots = scores >= scores.max(axis=2, keepdims=True) - 1e-12
        return (
            VOTE_WEIGHTS[VOTING_TILES] @ (ballots / ballots.sum(axis=2, keepdims=True)) / VOTE_WEIGHTS.sum()
        )

    def part_scores(self, X: Matrix) -> Matrix:
        cast = self.voter(voting_tiles(X))
        scores = np.full((len(X), TILE_COUNT, cast.shape[1]), np.nan)
        scores[:, VOTING_TILES] = cast.reshape(len(X), -1, cast.shape[1])
        return scores


def voting_tiles(X: Matrix) -> Matrix:
    """Reshape cases to a row for each voting tile: (cases × 20, features)."""
    return X.reshape(len(X), TILE_COUNT, -1)[:, VOTING_TILES].reshape(-1, X.shape[1] // TILE_COUNT)


@dataclass(frozen=True, eq=False)
class Logarithm(Step):
    """Replaces some columns by the logarithm of how far they lie above a floor."""

    columns: NDArray[np.intp]
    floors: Matrix

    def __call__(self, X: Matrix) -> Matrix:
        X = X.copy()
        X[:, self.columns] = np.log(np.maximum(X[:, self.columns] - self.floors, 1e-9))
        return X


@dataclass(frozen=True, eq=False)
class Neighbours(Step):
    """Each class's share of the nearest training rows."""

    holds_training_rows = True

    rows: Matrix
    classes: Matrix  # (rows, classes): 1 for the row's own
    count: int

    def __call__(self, X: Matrix) -> Matrix:
        lengths, shares = (self.rows**2).sum(axis=1), []
        for part in np.array_split(X, 1 + len(X) // 256):
            nearest = np.argpartition(lengths - 2 * part @ self.rows.T, self.count - 1)[:, : self.count]
            shares.append(self.classes[nearest].mean(axis=1))
        return np.concatenate(shares)


@dataclass(frozen=True, eq=False)
class PolynomialKernel(Step):
    """An SVM's polynomial kernel between each row and each support vector."""

    holds_training_rows = True

    support: Matrix
    gamma: float
    degree: int

    def __call__(self, X: Matrix) -> Matrix:
        return (self.gamma * X @ self.support.T) ** self.degree


@dataclass(frozen=True, eq=False)
class PairWins(Step):
    """Each class's share of the one-vs-one decisions. A positive input is a win for the pair's first."""

    classes: int

    def __call__(self, X: Matrix) -> Matrix:
        first, second = np.array(list(combinations(range(self.classes), 2))).T
        return np.eye(self.classes)[np.where(X > 0, first, second)].mean(axis=1)


STEPS = (Logarithm, Neighbours, PairWins, PolynomialKernel, TileVote)
