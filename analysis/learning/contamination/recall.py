"""What a model finds and misses, as its validation and its audit have shown."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analysis.learning.validation_scores import ValidationScores

Vector = NDArray[np.float64]

MIN_VALIDATED = 5  # held-out examples, without which a model does not know a class
MIN_CORRELATION = 0.02  # of being found, among the defects of one lot; few groups may show none by chance
# Recall varies between lots by this part of how it varies between validation's groups and classes, which are
# often sorted trays of one kind of defect. Chosen on the development seeds of `benchmarks.review_seasons`.
LOT_VARIATION = 0.15
CERTAINTY_EDGES = (0.6, 0.8, 0.9, 0.97)
SCORE_EDGES = (0.01, 0.03, 0.1, 0.3, 0.5, 0.8)
EM_STEPS = 50


class AuditedDefect(NamedTuple):
    """A defect that an audit found."""

    output: int  # the model's output for its class
    weight: float  # inversely proportional to its chance of being drawn, and at most 1
    probabilities: Sequence[float]  # what the model gave it, (outputs,)


class RecallCurve(NamedTuple):
    """The scores of known defects, from which the recall at any score is read."""

    scores: Vector  # ascending
    at_or_below: Vector  # (scores + 1,): 0, then the share of the defects up to each score
    strength: float  # the number of defects from one lot that would say as much about that lot's recall

    def missed(self, thresholds: Vector) -> Vector:
        """Return the share of defects that score no higher than each threshold."""
        return self.at_or_below[np.searchsorted(self.scores, thresholds, side="right")]


class TrackRecord:
    """A model's validation scores and audited defects, in terms of a sample's classes.

    `stands_for` has, for each of the model's outputs, the indices of the classes that it covers: one, or
    several for "damaged". `sound` is the index of the sound class.
    """

    def __init__(
        self,
        validation: ValidationScores,
        stands_for: Sequence[Collection[int]],
        sound: int,
        audited: Sequence[AuditedDefect] = (),
    ) -> None:
        self.validation, self.stands_for, self.sound, self.audited = validation, stands_for, sound, audited
        self.validated = np.bincount(validation.classes, minlength=len(stands_for)) >= MIN_VALIDATED
        covered = (
            index for output in np.flatnonzero(self.validated).tolist() for index in stands_for[output]
        )
        self.known = frozenset(covered) - {sound}
        self.told_apart = (
            frozenset(i for classes in stands_for if len(classes) == 1 for i in classes) & self.known
        )
        self._curves: dict[tuple[int, ...], RecallCurve] = {}

    def outputs(self, members: Collection[int]) -> list[int]:
        """Return the outputs that cover any of these classes that the model knows."""
        wanted = self.known.intersection(members)
        return [output for output, classes in enumerate(self.stands_for) if wanted.intersection(classes)]

    def curve(self, members: Collection[int]) -> RecallCurve:
        """Return the recall curve of these classes together, for the sum of their probabilities."""
        if (outputs := tuple(self.outputs(members))) not in self._curves:
            self._curves[outputs] = self._fit_curve(list(outputs))
        return self._curves[outputs]

    def expected(self, probabilities: Vector, labels: NDArray[np.integer]) -> Vector:
        """Return each kernel's chance of belonging to each output, in this sample: (kernels, outputs).

        A model's own probabilities suppose the mix of classes that it was trained on. This estimates the
        sample's mix by expectation-maximisation, from the predictions and the labels (negative for none).
        """
        bins, likelihoods = _prediction_bins(probabilities), self._likelihoods
        waiting = np.bincount(bins[labels < 0], minlength=len(likelihoods))
        confirmed = np.array([np.isin(labels, list(classes)).sum() for classes in self.stands_for])
        mix = np.ones(len(self.stands_for))
        for _ in range(EM_STEPS):
            chances = likelihoods * mix
            chances /= chances.sum(axis=1, keepdims=True) + 1e-300
            mix = confirmed + waiting @ chances
        return np.asarray(chances[bins])

    def sound_likelihood_ratios(self, probabilities: Sequence[Sequence[float]]) -> Vector:
        """Return how much likelier each prediction was, in validation, when sound than when defective."""
        outputs = self.outputs(self.known)

        def bins(rows: ArrayLike) -> NDArray[np.intp]:
            scores = np.reshape(rows, (-1, len(self.stands_for)))[:, outputs].sum(axis=1)
            return np.asarray(np.digitize(scores, SCORE_EDGES))

        held_out, is_defect = bins(self.validation.probabilities), np.isin(self.validation.classes, outputs)
        sound, defects = (
            np.bincount(held_out[rows], minlength=len(SCORE_EDGES) + 1) + 0.5
            for rows in (~is_defect, is_defect)
        )
        return np.asarray(sound / sound.sum() / (defects / defects.sum()))[bins(probabilities)]

    @cached_property
    def _likelihoods(self) -> Vector:
        """The share of each output's held-out kernels in each prediction bin: (bins, outputs)."""
        outputs = len(self.stands_for)
        counts = np.full((outputs * (len(CERTAINTY_EDGES) + 1), outputs), 0.5 / outputs)
        np.add.at(counts, (_prediction_bins(self.validation.probabilities), self.validation.classes), 1)
        return np.asarray(self.validated * counts / counts.sum(axis=0))

    def _fit_curve(self, outputs: list[int]) -> RecallCurve:
        rows = np.isin(self.validation.classes, outputs)
        scores = self.validation.probabilities[rows][:, outputs].sum(axis=1, dtype=float)
        # A lot may hold mostly one of the classes, so classes vary as lots do.
        clusters = self.validation.groups[rows] * len(self.stands_for) + self.validation.classes[rows]
        clusters = np.unique_inverse(clusters)[1]
        correlation = _intraclass_correlation(scores, clusters)
        cluster_size = (np.bincount(clusters) ** 2).sum() / len(scores)
        weights = np.full(len(scores), 1 / (1 + (cluster_size - 1) * correlation))

        audited = [defect for defect in self.audited if defect.output in outputs]
        scores = np.r_[scores, [sum(defect.probabilities[i] for i in outputs) for defect in audited]]
        weights = np.r_[weights, [defect.weight for defect in audited]]
        order = np.argsort(scores)
        strength = 1 / (LOT_VARIATION * correlation + 1 / weights.sum())
        return RecallCurve(scores[order], np.r_[0, weights[order].cumsum() / weights.sum()], strength)


@dataclass(frozen=True)
class Scores:
    """What one validated model predicted for some kernels."""

    probabilities: Vector  # (kernels, outputs); NaN for a kernel that it did not predict
    record: TrackRecord

    @cached_property
    def predicted(self) -> NDArray[np.bool_]:
        return np.asarray(~np.isnan(self.probabilities[:, 0]))

    def of(self, members: Collection[int]) -> Vector:
        """Return each kernel's probability of being in any of these classes that the model knows."""
        return np.asarray(self.probabilities[:, self.record.outputs(members)].sum(axis=1, dtype=float))


def _prediction_bins(probabilities: NDArray[np.floating]) -> NDArray[np.intp]:
    """Number each prediction by its most probable output and by how certain it is."""
    certainty = np.digitize(probabilities.max(axis=1), CERTAINTY_EDGES)
    return np.asarray(probabilities.argmax(axis=1) * (len(CERTAINTY_EDGES) + 1) + certainty)


def _intraclass_correlation(scores: Vector, clusters: NDArray[np.intp]) -> float:
    """Estimate how alike one cluster's defects are in being missed, from Pearson's χ² at a few recalls."""
    sizes, n = np.bincount(clusters), len(scores)
    freedom = len(sizes) - 1
    scale = n - (sizes**2).sum() / n - freedom
    estimates = []
    for threshold in np.quantile(scores, (0.1, 0.2, 0.3)):
        missed = np.bincount(clusters, scores <= threshold)
        if scale > 0 and (rate := missed.sum() / n) < 1:
            chi_squared = ((missed - sizes * rate) ** 2 / sizes).sum() / (rate * (1 - rate))
            estimates.append((chi_squared - freedom) / scale)
    return float(np.clip(np.mean(estimates or [0]), MIN_CORRELATION, 1))
