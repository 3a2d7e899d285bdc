"""The flour recipes: one estimator that combines a way to read the pyramid with a learner.

The learners are the paper's four, with Weka's and R's settings, and the discriminant that `auto` uses.
"""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC

from analysis.features import FeatureColumn
from analysis.flour.c45 import learn_tree
from analysis.flour.pipeline import LEAVE_ONE_GROUP_OUT, TEN_FOLD
from analysis.flour.pyramid import COLUMNS, VOTING_TILES
from analysis.flour.steps import Logarithm, Neighbours, PairWins, PolynomialKernel, TileVote, voting_tiles
from analysis.learning.estimator import Classifier
from analysis.learning.frozen import Matrix, Step
from analysis.learning.splits import group_folds, kennard_stone_test_rows
from analysis.learning.steps import (
    Activation,
    Affine,
    Chain,
    Scale,
    Select,
    Tree,
    pack_trees,
    trees_from_forest,
)

NEIGHBOURS = 5
TREES, COLUMNS_PER_SPLIT = 100, 7
GAMMA, DEGREE = 0.02, 3
SQUASH_DEVIATIONS = 2
# Features that get a logarithm, since they vary by factors: {end of the name: lower bound of the values}.
LOG_FLOORS = {"_sd": 0, "_energy": 0, "glcm_inertia": 0, "_kurtosis": -3, "_skewness": -1}

Classes = NDArray[np.intp]

TEST_SHARE = 20 / 110  # as in the paper
WHOLE_REGION = Select(np.arange(len(COLUMNS)))
# The domain check skips these two. They depend on the number of pixels, and a heap's size must not matter.
SIZE_DEPENDENT_COLUMNS = ("fft_energy", "fft_entropy")
APPEARANCE = Select(np.flatnonzero([column.name not in SIZE_DEPENDENT_COLUMNS for column in COLUMNS]))


def fit_knn(X: Matrix, y: Classes, seed: int) -> Step:
    span = np.ptp(X, axis=0)
    scale = Scale(X.min(axis=0), np.where(span > 0, span, 1.0))
    return Chain((scale, Neighbours(scale(X), np.eye(y.max() + 1)[y], min(NEIGHBOURS, len(X)))))


def fit_c45(X: Matrix, y: Classes, seed: int) -> Step:
    nodes, rows = [learn_tree(X, y)], []
    for node in nodes:  # the list grows as it is read, so each parent comes before its children
        shares = node.counts / node.counts.sum()
        rows.append((not node.branches, node.column, node.threshold, len(nodes), len(nodes) + 1, shares))
        nodes.extend(node.branches)
    return pack_trees([Tree(*map(np.array, zip(*rows, strict=True)))], np.zeros(y.max() + 1))


def fit_random_forest(X: Matrix, y: Classes, seed: int) -> Step:
    forest = RandomForestClassifier(TREES, max_features=COLUMNS_PER_SPLIT, random_state=seed)
    return trees_from_forest(forest.fit(X, y).estimators_)


def fit_svm(X: Matrix, y: Classes, seed: int) -> Step:
    scale = Scale(X.mean(axis=0), np.where(np.ptp(X, axis=0) > 0, X.std(axis=0, ddof=1), 1.0))
    machine = SVC(kernel="poly", gamma=GAMMA, degree=DEGREE).fit(scale(X), y)
    classes, class_of_vector = len(machine.classes_), y[machine.support_]
    # LIBSVM keeps a vector's weight against each other class, in class order and skipping its own.
    weights = np.column_stack(
        [
            machine.dual_coef_[second - 1] * (class_of_vector == first)
            + machine.dual_coef_[first] * (class_of_vector == second)
            for first, second in combinations(range(classes), 2)
        ]
    )
    sign = -1 if classes == 2 else 1  # scikit-learn flips the sign for a binary SVC
    one_vs_one = Affine(sign * weights, sign * machine.intercept_)
    return Chain(
        (scale, PolynomialKernel(machine.support_vectors_, GAMMA, DEGREE), one_vs_one, PairWins(classes))
    )


def fit_lda(X: Matrix, y: Classes, seed: int) -> Step:
    """Fit a linear discriminant with Ledoit-Wolf shrinkage.

    Each feature first passes through tanh, so that one outlying value cannot outweigh all the others.
    """
    floors = {
        index: floor
        for index, column in enumerate(COLUMNS)
        for ending, floor in LOG_FLOORS.items()
        if column.name.endswith(ending)
    }
    logarithm = Logarithm(np.array(list(floors)), np.array(list(floors.values()), float))
    standard = Scale.standardising(logarithm(X))
    squash = Chain(
        (logarithm, Scale(standard.centre, SQUASH_DEVIATIONS * standard.spread), Activation("tanh"))
    )
    fitted = LinearDiscriminantAnalysis("lsqr", shrinkage="auto").fit(squash(X), y)
    weights, bias = fitted.coef_.T, fitted.intercept_
    if len(bias) == 1:  # with two classes there is one score, the second's log odds
        weights, bias = weights * [0, 1], bias * [0, 1]
    return Chain((squash, Affine(weights, bias), Activation("softmax")))


LEARNERS: dict[str, Callable[[Matrix, Classes, int], Step]] = {
    "knn": fit_knn,
    "c45": fit_c45,
    "rf": fit_random_forest,
    "svm": fit_svm,
    "lda": fit_lda,
}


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
            return TileVote(learner(voting_tiles(X), y.repeat(len(VOTING_TILES)), self.seed))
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
        self,
        step: Step,
        X: Matrix,
        y: NDArray[np.intp],
        held: NDArray[np.bool_],
        columns: Sequence[FeatureColumn],
    ) -> dict[str, float]:
        if self.learner not in ("rf", "lda"):
            return {}
        match step:
            # Shuffling one feature rarely changes a clear vote, so score the tiles separately.
            case Chain((TileVote(voter), *rest)):
                step, X, columns = Chain((voter, *rest)), voting_tiles(X), COLUMNS
                y, held = y.repeat(len(VOTING_TILES)), held.repeat(len(VOTING_TILES))
        return super().importance(step, X, y, held, columns)

    def importance_sets(self, columns: Sequence[FeatureColumn]) -> dict[str, list[int]]:
        """The columns to shuffle together: those of one feature in all the tiles."""
        return {one.name: list(range(first, len(columns), len(COLUMNS))) for first, one in enumerate(COLUMNS)}
