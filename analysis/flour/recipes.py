"""One estimator for every flour recipe: a way to read the pyramid, and a learner."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.features import Column
from analysis.flour.learners import LEARNERS
from analysis.flour.pipeline import LEAVE_ONE_GROUP_OUT, TEN_FOLD
from analysis.flour.pyramid import COLUMNS, VOTING
from analysis.flour.steps import TileVote, voting_tiles
from analysis.learning.estimator import Classifier
from analysis.learning.frozen import Matrix, Step
from analysis.learning.splits import group_folds, kennard_stone_test_rows
from analysis.learning.steps import Chain, Scale, Select

TEST_SHARE = 20 / 110  # as in the paper
WHOLE_REGION = Select(np.arange(len(COLUMNS)))
# The domain check skips these two. They depend on the number of pixels, and a heap's size must not matter.
SIZE_BOUND = ("fft_energy", "fft_entropy")
APPEARANCE = Select(np.flatnonzero([column.name not in SIZE_BOUND for column in COLUMNS]))


class PyramidClassifier(Classifier):
    """Classifies flour from a case's 21 × 55 columns.

    `method` says which it reads: the whole region's ("whole"), all at once ("spp"), or each tile's
    separately, followed by a vote ("sppe"). `learner` is a key of `LEARNERS`.
    """

    calibrate = False

    def __init__(self, method: str, learner: str, seed: int = 0, validation: str = TEN_FOLD) -> None:
        self.method, self.learner, self.seed, self.validation = method, learner, seed, validation

    def learn(self, X: Matrix, y: NDArray[np.intp], groups: NDArray[Any]) -> Step:
        learner = LEARNERS[self.learner]
        if self.method == "sppe":
            return TileVote(learner(voting_tiles(X), y.repeat(len(VOTING)), self.seed))
        if self.method == "whole":
            return Chain((WHOLE_REGION, learner(WHOLE_REGION(X), y, self.seed)))
        return learner(X, y, self.seed)

    def folds(self, y: NDArray[np.intp], groups: NDArray[Any]) -> NDArray[np.intp]:
        if self.validation == LEAVE_ONE_GROUP_OUT:
            return np.unique_inverse(groups).inverse_indices
        return group_folds(groups, 10, self.seed, y)

    def test_rows(self, X: Matrix, y: NDArray[np.intp], groups: NDArray[Any]) -> NDArray[np.bool_]:
        whole = WHOLE_REGION(X)
        return kennard_stone_test_rows(Scale.standardising(whole)(whole), y, groups, TEST_SHARE)

    def domain(self, X: Matrix, y: NDArray[np.intp], groups: NDArray[Any]) -> Step:
        return Chain((APPEARANCE, super().domain(APPEARANCE(X), y, groups)))

    def importance(
        self, step: Step, X: Matrix, y: NDArray[np.intp], held: NDArray[np.bool_], columns: Sequence[Column]
    ) -> dict[str, float]:
        if self.learner not in ("rf", "lda"):
            return {}
        match step:
            # Shuffling one feature rarely changes a clear vote, so score the tiles separately.
            case Chain((TileVote(voter), *rest)):
                step, X, columns = Chain((voter, *rest)), voting_tiles(X), COLUMNS
                y, held = y.repeat(len(VOTING)), held.repeat(len(VOTING))
        return super().importance(step, X, y, held, columns)

    def importance_sets(self, columns: Sequence[Column]) -> dict[str, list[int]]:
        """The columns to shuffle together: those of one feature in all the tiles."""
        return {one.name: list(range(first, len(columns), len(COLUMNS))) for first, one in enumerate(COLUMNS)}
