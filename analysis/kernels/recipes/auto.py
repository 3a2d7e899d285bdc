"""The default kernel recipe: small networks and boosted trees, trained with scan-to-scan augmentation."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import skew
from sklearn.ensemble import HistGradientBoostingClassifier

from analysis.kernels.steps import Compress
from analysis.learning.estimator import Classifier
from analysis.learning.frozen import Matrix, Step
from analysis.learning.splits import evenly_spaced_indices, group_folds, rows_by_name
from analysis.learning.steps import (
    Activation,
    Affine,
    Chain,
    Mean,
    Scale,
    fit_temperature,
    softmax,
    trees_from_boosting,
)

TrainingBatch = tuple[NDArray[np.float32], NDArray[np.intp]]  # rows and their classes

MIN_CLASS_SHARE = 0.03  # a rarer class is drawn this often, or training would hardly meet it
SHRINKAGE_ROWS = 10  # a class's mean over so few kernels of a group is about half noise
PRIOR_GROUPS = 6
JITTER = 0.5  # in standard deviations of each column
DISTINCT_SHIFTS = 4096

BATCH_ROWS = 128
LEARNING_RATE = 4e-3  # at first; it falls to 0
WEIGHT_DECAY = 1.5
ADAM_BETA1, ADAM_BETA2 = 0.9, 0.99

# Weak shifts suit groups that differ in their contents; strong ones, groups that differ in imaging.
SHIFT_STRENGTHS = (0.25, 2.0)
# As the strong shifts' gain in log loss rises over this range, the strength goes from weak to strong.
CONVINCING_STANDARD_ERRORS = (0.5, 1.5)
DEFAULT_SHIFT_STRENGTH = 0.7  # used when the groups cannot be cross-validated
INNER_FOLDS = 3
NETWORKS = 2
HIDDEN_UNITS, PILOT_HIDDEN_UNITS = 128, 48
TREES = 220
NORMALISING_ROWS = 20_000  # more would not move a median


class ShiftAugmenter:
    """Draws training rows, each moved by a random shift like those between the groups (scans).

    Kernels of one class differ from scan to scan in colour cast, exposure, focus, scale and cultivar. Shifts
    with the same covariance make a learner rely on features that are stable across scans. Where scans agree,
    as on a steady scanner, the shifts are small, so colour and size are still used.
    """

    def __init__(
        self, X: Matrix, y: NDArray[np.intp], groups: NDArray[Any], rng: np.random.Generator
    ) -> None:
        self.X, self.y, self.rng = X.astype(np.float32), y, rng
        counts = np.bincount(y)
        chances = np.maximum(MIN_CLASS_SHARE * len(y) / counts[y], 1)
        self.chances = chances / chances.sum()
        offsets = _group_offsets(X, y, groups)
        # Few groups give a covariance of low rank, so each column also gets an independent shift.
        independent = min(PRIOR_GROUPS / len(np.unique(groups)), 1) ** 0.5 * np.linalg.norm(offsets, axis=0)
        root = np.asarray(np.linalg.qr(np.vstack([offsets, np.diag(independent)]), mode="r"), np.float32)
        self.shifts = rng.standard_normal((DISTINCT_SHIFTS, len(root)), np.float32) @ root
        self.jitter = JITTER * rng.standard_normal(self.shifts.shape, np.float32)

    def batches(self, count: int, rows: int, strength: float) -> Iterator[TrainingBatch]:
        """Yield `count` random batches of `rows` rows. `strength` multiplies the shifts."""
        noise = strength * self.shifts + self.jitter
        for drawn in self.rng.choice(len(self.y), (count, rows), p=self.chances):
            start = self.rng.integers(DISTINCT_SHIFTS - rows)
            yield self.X[drawn] + noise[start : start + rows], self.y[drawn]

    def table(self, strength: float) -> TrainingBatch:
        """Every row once, and those of rare classes several times, shifted but without jitter."""
        drawn = np.repeat(np.arange(len(self.y)), np.round(self.chances / self.chances.min()).astype(int))
        shifts = self.shifts[self.rng.integers(DISTINCT_SHIFTS, size=len(drawn))]
        return self.X[drawn] + strength * shifts, self.y[drawn]


def _group_offsets(X: Matrix, y: NDArray[np.intp], groups: NDArray[Any]) -> Matrix:
    """How far each class's mean in each group is from its mean in all, scaled so that OᵀO is a covariance."""
    cells = rows_by_name(np.unique_inverse(groups)[1] * (y.max() + 1) + y)
    first, sizes = np.array([(rows[0], len(rows)) for rows in cells]).T
    offsets, trust = np.array([X[rows].mean(axis=0) for rows in cells]), sizes / (sizes + SHRINKAGE_ROWS)
    for label in np.unique(y):
        own = y[first] == label
        offsets[own] -= np.average(offsets[own], axis=0, weights=trust[own])
    return offsets * trust[:, None] / np.linalg.norm(trust)


def train_network(data: ShiftAugmenter, strength: float, classes: int, hidden_units: int, steps: int) -> Step:
    """Train one ReLU layer and a softmax, by AdamW on the cross-entropy.

    It is written in NumPy, since importing torch takes longer than training several such networks.
    """
    into, out = (
        data.rng.standard_normal(shape, np.float32) * 0.5 / shape[0] ** 0.5
        for shape in ((data.X.shape[1], hidden_units), (hidden_units, classes))
    )
    bias, out_bias = np.zeros(hidden_units, np.float32), np.zeros(classes, np.float32)
    moments = [(part, np.zeros_like(part), np.zeros_like(part)) for part in (into, bias, out, out_bias)]
    for step, (X, y) in enumerate(data.batches(steps, BATCH_ROWS, strength), 1):
        hidden = np.maximum(X @ into + bias, 0)
        at_outputs = softmax(hidden @ out + out_bias)
        at_outputs[np.arange(len(y)), y] -= 1
        at_hidden = (at_outputs @ out.T) * (hidden > 0)
        gradients = (X.T @ at_hidden, at_hidden.sum(axis=0), hidden.T @ at_outputs, at_outputs.sum(axis=0))

        rate = LEARNING_RATE * (1 - step / steps)
        unbiased_rate = rate * (1 - ADAM_BETA2**step) ** 0.5 / (1 - ADAM_BETA1**step)
        for (part, mean, square), gradient in zip(moments, gradients, strict=True):
            mean += (1 - ADAM_BETA1) * (gradient - mean)
            square += (1 - ADAM_BETA2) * (gradient * gradient - square)
            part -= unbiased_rate * mean / (np.sqrt(square) + 1e-6)
        into *= 1 - rate * WEIGHT_DECAY
        out *= 1 - rate * WEIGHT_DECAY
    first, second = Affine(into, bias.astype(float)), Affine(out, out_bias.astype(float))
    return Chain((first, Activation("relu"), second, Activation("softmax")))


class AutoClassifier(Classifier):
    """Averages two small networks and boosted trees, all trained on rows from `ShiftAugmenter`."""

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def learn(self, X: Matrix, y: NDArray[np.intp], groups: NDArray[Any]) -> Step:
        rng, classes = np.random.default_rng(self.seed), len(self.classes_)
        normalise = _normaliser(X[evenly_spaced_indices(len(X), NORMALISING_ROWS)])
        X = normalise(X)
        strength = self._choose_strength(X, y, groups, rng)
        data = ShiftAugmenter(X, y, groups, rng)
        networks = [
            train_network(data, strength, classes, HIDDEN_UNITS, _training_steps(len(y)))
            for _ in range(NETWORKS)
        ]
        return Chain((normalise, Mean((*networks, self._boost(*data.table(strength))))))

    def _choose_strength(
        self, X: Matrix, y: NDArray[np.intp], groups: NDArray[Any], rng: np.random.Generator
    ) -> float:
        """Choose the shift strength by cross-validating small pilot networks on held-out groups."""
        if len(np.unique(groups)) == len(y):  # the scans are unknown, so none can be left out
            return DEFAULT_SHIFT_STRENGTH
        fold_of_row, classes = group_folds(groups, INNER_FOLDS, self.seed, y), len(self.classes_)
        probabilities, scored = np.empty((len(SHIFT_STRENGTHS), len(y), classes)), np.zeros(len(y), bool)
        for fold in np.unique(fold_of_row):
            kept = fold_of_row != fold
            held = ~kept & np.isin(y, y[kept])
            if held.any():
                data = ShiftAugmenter(X[kept], y[kept], groups[kept], rng)
                for index, strength in enumerate(SHIFT_STRENGTHS):
                    pilot = train_network(
                        data, strength, classes, PILOT_HIDDEN_UNITS, _training_steps(len(y)) // 3
                    )
                    probabilities[index, held] = pilot(X[held])
                scored |= held
        if not scored.any():
            return DEFAULT_SHIFT_STRENGTH
        lead = _log_loss_gain(probabilities[:, scored], y[scored], groups[scored])
        return float(np.interp(lead, CONVINCING_STANDARD_ERRORS, SHIFT_STRENGTHS))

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
        return Chain((trees_from_boosting(booster.fit(X, y)), Activation("softmax")))


def _training_steps(rows: int) -> int:
    """The number of training steps: about 60 passes over the rows, within bounds."""
    return min(max(rows // 2, 150), 800)


def _log_loss_gain(probabilities: Matrix, y: NDArray[np.intp], groups: NDArray[Any]) -> float:
    """How much lower the second of two log losses is, in standard errors taken between groups."""
    first, second = (fit_temperature(trial, y)(trial)[np.arange(len(y)), y] for trial in probabilities)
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
