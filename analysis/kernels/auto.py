"""The default kernel recipe: small networks and boosted trees, trained on rows shifted as scans shift."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import skew
from sklearn.ensemble import HistGradientBoostingClassifier

from analysis.kernels.augmentation import Augmented
from analysis.kernels.network import train_network
from analysis.kernels.steps import Compress
from analysis.learning.estimator import Classifier
from analysis.learning.frozen import Matrix, Step
from analysis.learning.splits import evenly, group_folds
from analysis.learning.steps import Activation, Chain, Mean, Scale, best_temper
from analysis.learning.trees import from_boosting

# Weak shifts suit groups that differ in their contents; strong ones, groups that differ in imaging.
STRENGTHS = (0.25, 2.0)
# As the strong shifts' gain in log loss rises over this range, the strength goes from weak to strong.
CONVINCING_STANDARD_ERRORS = (0.5, 1.5)
UNTESTED_STRENGTH = 0.7  # used when the groups cannot be cross-validated
INNER_FOLDS = 3
NETWORKS = 2
HIDDEN_UNITS, PILOT_HIDDEN_UNITS = 128, 48
TREES = 220
NORMALISING_ROWS = 20_000  # more would not move a median


class Auto(Classifier):
    """Averages two small networks and boosted trees, all trained on rows from `ShiftAugmenter`."""

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def learn(self, X: Matrix, y: NDArray[np.intp], groups: NDArray[Any]) -> Step:
        rng, classes = np.random.default_rng(self.seed), len(self.classes_)
        normalise = _normaliser(X[evenly(len(X), NORMALISING_ROWS)])
        X = normalise(X)
        strength = self._choose_strength(X, y, groups, rng)
        data = Augmented(X, y, groups, rng)
        networks = [
            train_network(data, strength, classes, HIDDEN_UNITS, _steps(len(y))) for _ in range(NETWORKS)
        ]
        return Chain((normalise, Mean((*networks, self._boost(*data.table(strength))))))

    def _choose_strength(
        self, X: Matrix, y: NDArray[np.intp], groups: NDArray[Any], rng: np.random.Generator
    ) -> float:
        """Choose the shift strength by cross-validating small pilot networks on held-out groups."""
        if len(np.unique(groups)) == len(y):  # the scans are unknown, so none can be left out
            return UNTESTED_STRENGTH
        fold_of_row, classes = group_folds(groups, INNER_FOLDS, self.seed, y), len(self.classes_)
        probabilities, scored = np.empty((len(STRENGTHS), len(y), classes)), np.zeros(len(y), bool)
        for fold in np.unique(fold_of_row):
            kept = fold_of_row != fold
            held = ~kept & np.isin(y, y[kept])
            if held.any():
                data = Augmented(X[kept], y[kept], groups[kept], rng)
                for index, strength in enumerate(STRENGTHS):
                    pilot = train_network(data, strength, classes, PILOT_HIDDEN_UNITS, _steps(len(y)) // 3)
                    probabilities[index, held] = pilot(X[held])
                scored |= held
        if not scored.any():
            return UNTESTED_STRENGTH
        lead = _lead_of_second(probabilities[:, scored], y[scored], groups[scored])
        return float(np.interp(lead, CONVINCING_STANDARD_ERRORS, STRENGTHS))

    def _boost(self, X: NDArray[np.float32], y: NDArray[np.intp]) -> Step:
        trees_per_round = 1 if len(self.classes_) == 2 else len(self.classes_)
        rounds = max(20, TREES // trees_per_round)
        booster = HistGradientBoostingClassifier(
            learning_rate=min(0.3, 12 / rounds),
            max_iter=rounds,
            max_depth=4,
            min_samples_leaf=min(20, max(1, len(y) // 20)),
            l2_regularization=1.0,
            max_features=0.2,
            max_bins=63,
            early_stopping=False,
            random_state=self.seed,
        )
        return Chain((from_boosting(booster.fit(X, y)), Activation("softmax")))


def _steps(rows: int) -> int:
    """The number of training steps: about 60 passes over the rows, within bounds."""
    return min(max(rows // 2, 150), 800)


def _lead_of_second(probabilities: Matrix, y: NDArray[np.intp], groups: NDArray[Any]) -> float:
    """How much lower the second of two log losses is, in standard errors taken between groups."""
    first, second = (best_temper(trial, y)(trial)[np.arange(len(y)), y] for trial in probabilities)
    gains = np.log(second / first)
    by_group = np.bincount(np.unique_inverse(groups)[1], gains - gains.mean())
    return float(gains.sum() / (np.linalg.norm(by_group) + 1e-9))


def _normaliser(X: Matrix) -> Step:
    """Fit a step that takes logarithms of skewed columns, standardises robustly and compresses the tails."""
    size = np.abs(X).max(axis=0) + 1e-9
    knee = 0.1 * np.median(np.abs(X), axis=0) + 1e-6 * size
    varies = X.std(axis=0) > 1e-6 * size
    plain, logged = np.zeros((2, X.shape[1]))
    plain[varies], logged[varies] = (np.abs(skew(rows[:, varies])) for rows in (X, Compress(knee)(X)))
    logarithm = Compress(np.where((X.min(axis=0) >= 0) & (logged < plain), knee, 1e3 * size))
    X = logarithm(X)
    centre = np.median(X, axis=0)
    spread = np.where(varies, np.sqrt(np.pi / 2) * np.abs(X - centre).mean(axis=0), np.maximum(size, 1))
    return Chain((logarithm, Scale(centre, spread), Compress(np.full(X.shape[1], 2.0))))
