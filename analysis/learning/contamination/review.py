"""The order in which a person reviews a sample's kernels, and how many are left to look at.

Every kernel has a random key that never changes. The kernels with the lowest keys are a random sample,
wherever the person stops.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analysis.learning.contamination.audit import Audit, draw_audit
from analysis.learning.contamination.portion import PortionShare, PortionSum, ScannedPart
from analysis.learning.contamination.recall import Scores, Vector
from analysis.learning.contamination.shares import UNKNOWN
from analysis.learning.oddness import Points, defect_likeness

Rows = NDArray[np.intp]

ODDEST_SHOWN = 4  # of those that a model takes for sound: a new kind of defect has a low score
ODD_SHARE = 0.1  # without a model, this share of the kernels comes before the random ones
LIKELY = 0.5
ALIKE_DEVIATIONS = 4  # median absolute ones: less than that is the usual scatter of sound kernels


class Question(NamedTuple):
    """A sum of classes, and whether a range of its share lies within one zone of its limit."""

    total: PortionSum
    is_settled: Callable[[PortionShare], bool]


class ReviewPlan(NamedTuple):
    kernels: Rows  # every unlabelled kernel, the first to offer first
    blind: NDArray[np.bool_]  # for each of those: drawn at random, so shown without the prediction
    left: int  # how many of the first are needed, if they turn out as predicted


@dataclass(frozen=True)
class Review:
    """The kernels of one test portion. Every array has a row for each kernel."""

    sample_number: int
    keys: NDArray[np.uint64]
    labels: NDArray[np.integer]  # a class's index, or UNKNOWN
    sound: int
    points: Points  # the standardised features
    oddness: Vector
    suspicion: Vector  # the probability of any defect, by any model; 0 without one
    scores: Sequence[Scores] = ()  # one for each validated model

    @cached_property
    def audits(self) -> list[Audit]:
        """The audit picks of each validated model."""
        return [draw_audit(self.sample_number, self.keys, scores, self.oddness) for scores in self.scores]

    @cached_property
    def picked(self) -> NDArray[np.bool_]:
        return np.isin(np.arange(len(self.keys)), [pick for audit in self.audits for pick in audit.picks])

    @cached_property
    def required(self) -> Rows:
        """The unlabelled kernels to look at before a model is relied on.

        They are the audit picks, the oddest few, and the likeliest kernel of each defect, which may have no
        limit and would then never come up.
        """
        chosen = self.picked.copy()
        for scores in self.scores:
            unsuspected = np.flatnonzero(scores.predicted & (self.suspicion <= LIKELY))
            chosen[_descending(unsuspected, self.oddness)[:ODDEST_SHOWN]] = True
            defects = np.nan_to_num(scores.probabilities[:, scores.record.outputs(scores.record.known)])
            chosen[defects.argmax(axis=0)[defects.max(axis=0) > LIKELY]] = True
        return _descending(np.flatnonzero(chosen & (self.labels == UNKNOWN)), self.suspicion)

    def plan(self, questions: Sequence[Question]) -> ReviewPlan:
        """Return the order of review: first what the questions need, then the rest, most suspect first."""
        needed = [self._needed(question) for question in questions]
        if any(question.total.uses_model for question in questions):
            needed.append(self.required)
        first = _interleave(needed)
        waiting = np.flatnonzero(self.labels == UNKNOWN)
        by_model = self.scores and np.any([scores.predicted for scores in self.scores], axis=0)[waiting].all()
        rest = _descending(waiting, self.suspicion) if by_model else np.r_[self._suspects, self._by_key]
        if not questions:  # with no verdict to reach, the model's audit is still due
            rest = np.r_[_interleave([rest[self.suspicion[rest] > LIKELY], self.required]), rest]
        kernels = _without_repeats(np.r_[first, rest])
        blind = self.picked[kernels] | (False if by_model else ~np.isin(kernels, self._suspects))
        return ReviewPlan(kernels, blind, len(first))

    def _needed(self, question: Question) -> Rows:
        """Return the shortest start of the question's queue that should settle it."""
        total = question.total
        if question.is_settled(total.share()):
            return np.empty(0, np.intp)
        queue = self._queue(total)

        def settles(count: int) -> bool:
            return question.is_settled(self._if_labelled(total, queue[:count]).share())

        counts = np.unique(np.geomspace(1, max(len(queue), 1), 64).round().astype(int)).tolist()
        return queue[: counts[bisect_left(counts, True, hi=len(counts) - 1, key=settles)]]

    def _queue(self, total: PortionSum) -> Rows:
        if not total.is_all_by_model:
            return np.r_[self._suspects, self._by_key]
        suspicion = np.full(len(self.keys), -1.0)
        for part in total.parts:
            suspicion[part.kernels.rows] = part.suspicion()
        return _descending(np.flatnonzero((self.labels == UNKNOWN) & (suspicion >= 0)), suspicion)

    def _if_labelled(self, total: PortionSum, rows: Rows) -> PortionSum:
        """Return the sum as it would be if these kernels were labelled, and held the expected defects."""
        looked_at = np.zeros(len(self.keys), bool)
        looked_at[rows] = True
        random = audit_mask(self.keys, looked_at | (self.labels != UNKNOWN))

        def assume(part: ScannedPart) -> ScannedPart:
            kernels, chances = part.kernels, part.chances()
            new = _descending(np.flatnonzero(looked_at[kernels.rows]), chances)
            labels = kernels.labels.copy()
            labels[new] = self.sound
            labels[new[: round(chances[new].sum())]] = min(part.known or part.members)
            return part._replace(kernels=replace(kernels, labels=labels, audited=random[kernels.rows]))

        return replace(total, parts=[assume(part) for part in total.parts])

    @cached_property
    def _suspects(self) -> Rows:
        """The unlabelled kernels that are predicted defects, very odd, or like the labelled defects."""
        waiting = self.labels == UNKNOWN
        if not waiting.any():
            return np.empty(0, np.intp)
        likeness = defect_likeness(self.points, ~waiting & (self.labels != self.sound))
        odd = self.oddness >= np.quantile(self.oddness, 1 - ODD_SHARE)
        alike = likeness > max(LIKELY, ALIKE_DEVIATIONS * np.median(np.abs(likeness)))
        flagged = _descending(np.flatnonzero(waiting & (self.suspicion > LIKELY)), self.suspicion)
        unusual = _descending(np.flatnonzero(waiting & (odd | alike)), np.log(self.oddness) + likeness)
        return _without_repeats(np.r_[flagged, unusual])

    @cached_property
    def _by_key(self) -> Rows:
        """The other unlabelled kernels, in the order that makes any start of them a random sample."""
        others = np.setdiff1d(np.flatnonzero(self.labels == UNKNOWN), self._suspects)
        return others[np.argsort(self.keys[others], kind="stable")]


def _descending(rows: Rows, values: Vector) -> Rows:
    return rows[np.argsort(-values[rows], kind="stable")]


def _interleave(queues: Sequence[Rows]) -> Rows:
    """Merge queues so that each keeps its order and is spread evenly over the result."""
    places = np.concatenate([[], *(np.arange(len(queue)) / max(len(queue), 1) for queue in queues)])
    merged = np.concatenate([np.empty(0, np.intp), *queues])
    return _without_repeats(merged[np.argsort(places, kind="stable")])


def _without_repeats(rows: Rows) -> Rows:
    return rows[np.sort(np.unique(rows, return_index=True)[1])]


def audit_mask(keys: ArrayLike, labelled: ArrayLike) -> NDArray[np.bool_]:
    """Return a mask of the labels that are a random sample: those with keys below every unlabelled kernel's.

    A skipped kernel ends the sample until it is labelled, because people skip the hard ones. A kernel
    labelled for another reason counts once the sample reaches it: leaving it out would hide defects.
    """
    keys, waiting = np.asarray(keys), ~np.asarray(labelled, bool)
    return keys < keys[waiting].min() if waiting.any() else ~waiting


def audit_keys(scan_id: int, positions: NDArray[np.int32]) -> NDArray[np.uint64]:
    """A fixed random key for each position in a scan, by SplitMix64's mixing function."""
    x, y = positions.astype(np.uint64).T
    key = (x << 20 | y) + np.uint64(scan_id * 0x9E3779B97F4A7C15 % 2**64)
    key = (key ^ key >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ key >> 27) * np.uint64(0x94D049BB133111EB)
    return key ^ key >> 31
