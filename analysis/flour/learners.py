"""The paper's four learners, set as Weka and R set them, and the discriminant that `auto` uses."""

from collections.abc import Callable
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC

from analysis.flour.c45 import learn_tree
from analysis.flour.pyramid import COLUMNS
from analysis.flour.steps import Logarithm, Neighbours, PairWins, PolynomialKernel
from analysis.learning.frozen import Matrix, Step
from analysis.learning.steps import Activation, Affine, Chain, Scale
from analysis.learning.trees import Tree, from_forest, join

NEIGHBOURS = 5
TREES, COLUMNS_PER_SPLIT = 100, 7
GAMMA, DEGREE = 0.02, 3
SQUASH_DEVIATIONS = 2
# Features that get a logarithm, since they vary by factors: {end of the name: lower bound of the values}.
FLOORS = {"_sd": 0, "_energy": 0, "glcm_inertia": 0, "_kurtosis": -3, "_skewness": -1}

Classes = NDArray[np.intp]


def nearest_neighbours(X: Matrix, y: Classes, seed: int) -> Step:
    span = np.ptp(X, axis=0)
    scale = Scale(X.min(axis=0), np.where(span > 0, span, 1.0))
    return Chain((scale, Neighbours(scale(X), np.eye(y.max() + 1)[y], min(NEIGHBOURS, len(X)))))


def decision_tree(X: Matrix, y: Classes, seed: int) -> Step:
    nodes, rows = [learn_tree(X, y)], []
    for node in nodes:  # the list grows as it is read, so each parent comes before its children
        shares = node.counts / node.counts.sum()
        rows.append((not node.branches, node.column, node.threshold, len(nodes), len(nodes) + 1, shares))
        nodes.extend(node.branches)
    return join([Tree(*map(np.array, zip(*rows, strict=True)))], np.zeros(y.max() + 1))


def random_forest(X: Matrix, y: Classes, seed: int) -> Step:
    forest = RandomForestClassifier(TREES, max_features=COLUMNS_PER_SPLIT, random_state=seed)
    return from_forest(forest.fit(X, y).estimators_)


def support_vectors(X: Matrix, y: Classes, seed: int) -> Step:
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


def discriminant(X: Matrix, y: Classes, seed: int) -> Step:
    """Fit a linear discriminant with Ledoit-Wolf shrinkage.

    Each feature first passes through tanh, so that one outlying value cannot outweigh all the others.
    """
    floors = {
        index: floor
        for index, column in enumerate(COLUMNS)
        for ending, floor in FLOORS.items()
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
    "knn": nearest_neighbours,
    "c45": decision_tree,
    "rf": random_forest,
    "svm": support_vectors,
    "lda": discriminant,
}
