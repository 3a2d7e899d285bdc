"""The share that sorting the whole test portion by hand would give, from a partial review.

The least is what people have confirmed. The most adds the defects that may be among the other kernels, and
holds with 95% probability. Neither allows for sampling error, which no label can remove.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from math import lgamma
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.learning.contamination.recall import RecallCurve, TrackRecord, Vector
from analysis.learning.contamination.shares import UNKNOWN, Kernels

CONFIDENCE = 0.95
MIN_RANDOM_SAMPLE = 30  # a smaller one says nothing about the other kernels
MAX_MISSED = 0.5  # at a lower recall, a bound rests on too few kernels
HEAVY = 1.5  # times the median kernel's mass
# How many unlabelled kernels, from the most suspect down, to count as defects. The tightest bound is used.
DEPTHS = np.unique(np.r_[0, np.geomspace(2, 20_000, 24).astype(int)])
QUICK_COUNTS = (64, 400)  # distributions are first worked out only this far, which is usually enough


class PortionShare(NamedTuple):
    least: float = 0.0
    estimate: float = 0.0
    most: float = 0.0

    def plus(self, other: "PortionShare") -> "PortionShare":
        return PortionShare(*(a + b for a, b in zip(self, other, strict=True)))


class ScannedPart(NamedTuple):
    """One fraction's kernels, and the classes to look for among them."""

    kernels: Kernels
    weights: Vector  # each kernel's share of the whole portion
    members: frozenset[int]

    @property
    def known(self) -> frozenset[int]:
        """The members that a validated model knows."""
        return self.members & self.kernels.scores.record.known if self.kernels.scores else frozenset()

    def suspicion(self) -> Vector:
        """Return the model's score for each kernel, raised for a heavy one, which matters more if missed.

        No score is lowered, so the recall at any score is at least what validation showed.
        """
        assert self.kernels.scores
        heaviness = self.weights / (HEAVY * np.median(self.weights))
        return np.asarray(self.kernels.scores.of(self.members) * np.maximum(heaviness, 1) ** 2)

    def chances(self) -> Vector:
        """Return each kernel's chance of being a known member. "Damaged" is split as the labels split it."""
        kernels = self.kernels
        if not kernels.scores:
            return np.zeros(len(self.weights))
        record = kernels.scores.record
        parts = np.zeros(len(record.stands_for))
        for output in record.outputs(self.members):
            seen = {index: np.sum(kernels.labels == index) + 0.5 for index in record.stands_for[output]}
            parts[output] = sum(seen.get(index, 0) for index in self.members) / sum(seen.values())
        return np.asarray(kernels.expected @ parts)


@dataclass(frozen=True)
class PortionSum:
    """The evidence on the combined share of some classes in a test portion."""

    parts: Sequence[ScannedPart]
    sorted_by_hand: float = 0.0  # the share that was counted or weighed
    covered: float = 1.0  # how much of the portion's mass has evidence on every class

    @property
    def kernels(self) -> int:
        return sum(len(part.weights) for part in self.parts)

    @property
    def is_fully_labelled(self) -> bool:
        return not any(UNKNOWN in part.kernels.labels for part in self.parts)

    @property
    def uses_model(self) -> bool:
        return any(part.known and UNKNOWN in part.kernels.labels for part in self.parts)

    @property
    def is_all_by_model(self) -> bool:
        """Whether validated models have predicted every unlabelled kernel, and know every class."""
        return all(
            scores and part.known == part.members and scores.predicted[part.kernels.labels == UNKNOWN].all()
            for part in self.parts
            for scores in [part.kernels.scores]
        )

    @property
    def unknown(self) -> frozenset[int]:
        """The classes that a model in use does not know, and of which no kernel is labelled."""
        unknown = {index for part in self.parts if part.kernels.scores for index in part.members - part.known}
        return frozenset(i for i in unknown if not any(i in part.kernels.labels for part in self.parts))

    def without(self, classes: Collection[int]) -> "PortionSum":
        """Return the sum with these classes taken to be absent from the scans."""
        parts = [part._replace(members=part.members.difference(classes)) for part in self.parts]
        return replace(self, parts=[part for part in parts if part.members])

    def share(self) -> PortionShare:
        return scanned_share(self.parts).plus(PortionShare(*[self.sorted_by_hand] * 3))


class _Pool(NamedTuple):
    """Kernels that are bounded together. Every array has shape (kernels,)."""

    weights: Vector
    found: NDArray[np.bool_]  # labelled as one of the classes
    waiting: NDArray[np.bool_]  # not labelled
    random: NDArray[np.bool_]  # in the random sample
    suspicion: Vector  # the model's score, or else the oddness
    expected: Vector  # the chance of being one of the classes, according to the model

    def take(self, chosen: NDArray[np.bool_]) -> "_Pool":
        return _Pool._make(array[chosen] for array in self)


def scanned_share(parts: Sequence[ScannedPart]) -> PortionShare:
    """Return the share of the parts' classes. What one model missed is bounded once, over all fractions."""
    pools: defaultdict[TrackRecord | None, list[_Pool]] = defaultdict(list)
    members: defaultdict[TrackRecord, set[int]] = defaultdict(set)
    ceiling = 0.0
    for part in parts:
        (kernels, weights, wanted), known = part, part.known
        labels, scores = kernels.labels, kernels.scores
        found, waiting = np.isin(labels, list(wanted)), labels == UNKNOWN
        ceiling += weights[found | waiting].sum()
        oddness = np.zeros(len(labels)) if kernels.oddness is None else kernels.oddness
        pool = _Pool(weights, found, waiting, kernels.audited, oddness, np.zeros(len(labels)))
        if scores and known:
            by_model = scores.predicted & np.isin(labels, list(known))
            scored = pool._replace(found=by_model, suspicion=part.suspicion(), expected=part.chances())
            pools[scores.record].append(scored.take(scores.predicted))
            members[scores.record] |= known
            rest = ~scores.predicted | (known != wanted)
            pool = pool._replace(found=found & ~by_model).take(rest)
        pools[None].append(pool)

    share = PortionShare()
    for record, alike in pools.items():
        pool = _Pool(*map(np.concatenate, zip(*alike, strict=True)))
        share = share.plus(_pool_share(pool, record.curve(members[record]) if record else None))
    return PortionShare(*(float(min(figure, ceiling)) for figure in share))


def _pool_share(pool: _Pool, curve: RecallCurve | None) -> PortionShare:
    confirmed = float(pool.weights[pool.found].sum())
    if not pool.waiting.any():
        return PortionShare(confirmed, confirmed, confirmed)
    estimate, most = _missed_by_sampling(pool)
    if curve:
        estimate = float((pool.weights * pool.expected)[pool.waiting].sum())
        most = min(most, _most_missed_by_model(pool, curve))
    return PortionShare(confirmed, confirmed + min(estimate, most), confirmed + most)


def _missed_by_sampling(pool: _Pool) -> tuple[float, float]:
    """Return the estimate and the upper bound of the share among the unlabelled, from the random sample.

    The most suspect kernels, down to the first one without a label, are set aside: they are all known.
    """
    rest = pool.suspicion <= pool.suspicion[pool.waiting].max()
    drawn, weights = rest & pool.random, pool.weights[pool.waiting]
    if drawn.sum() < MIN_RANDOM_SAMPLE:
        return 0.0, float(weights.sum())
    hits, clear = np.array([[(drawn & pool.found).sum()], [(drawn & ~pool.found).sum()]], float)
    (count,) = _beta_binomial_quantile(len(weights), hits + 1, clear + 0.5)
    most = count * max(some @ some / some.sum() for some in (weights, pool.weights[pool.found]) if some.any())
    return float(hits[0] / drawn.sum() * weights.sum()), float(min(most, weights.sum()))


def _most_missed_by_model(pool: _Pool, curve: RecallCurve) -> float:
    """Return the upper bound of the share among the unlabelled kernels, from the model's recall.

    Above a score at which the recall is r, let there be c defects. Those below it are negative binomial
    (c + 1, r), and r is beta distributed. Unlabelled kernels above that score all count as defects.
    """
    queue = np.flatnonzero(pool.waiting)
    queue = queue[np.argsort(-pool.suspicion[queue], kind="stable")]
    depths, weights = DEPTHS[len(queue) > DEPTHS], pool.weights[queue]

    def from_depth(values: Vector) -> Vector:
        return values[::-1].cumsum()[::-1][depths]

    missed = curve.missed(pool.suspicion[queue[depths]])
    # Half a defect is added to those that validation saw missed, less as the review goes further down.
    doubt = pool.suspicion.clip(1e-6, 1)
    unseen = 0.5 * from_depth(np.sqrt(doubt[queue])) / np.sqrt(doubt).sum()
    above = pool.found.sum() + depths + 1.0
    a, b = curve.strength * (1 - missed) + 0.5, curve.strength * missed + unseen
    # Weighting by mass puts the weight of a missed defect above the mean, the more so as weights vary.
    likely_mass = (pool.expected + 1e-6 * doubt)[queue] * weights
    defect_weight = from_depth(likely_mass * weights) / from_depth(likely_mass)
    assumed = np.r_[0, weights.cumsum()][depths]
    for most in (*QUICK_COUNTS, len(queue) + 1):
        counts = _beta_negative_binomial_quantile(above, a, b, most)
        bounds = np.where(missed <= MAX_MISSED, assumed + counts * defect_weight, np.inf)
        if counts[bounds.argmin()] < most:
            return float(bounds.min())
    return float(weights.sum())


def _beta_negative_binomial_quantile(successes: Vector, a: Vector, b: Vector, most: int) -> NDArray[np.intp]:
    """Return the `CONFIDENCE` quantile of the failures before `successes`, with a Beta(a, b) success rate.

    It is `most` where it is that or more.
    """
    k, (c, a, b) = np.arange(most - 1), (column[:, None] for column in (successes, a, b))
    first = _log_beta(a + c, b) - _log_beta(a, b)
    return _quantile(first, (c + k) * (b + k) / ((k + 1) * (a + b + c + k)))


def _beta_binomial_quantile(n: int, a: Vector, b: Vector) -> NDArray[np.intp]:
    """Return the `CONFIDENCE` quantile of the successes in `n` trials, with a Beta(a, b) success rate."""
    k, a, b = np.arange(n), a[:, None], b[:, None]
    return _quantile(_log_beta(a, b + n) - _log_beta(a, b), (n - k) * (a + k) / ((k + 1) * (b + n - k - 1)))


def _quantile(log_first: Vector, ratios: Vector) -> NDArray[np.intp]:
    """Return each row's quantile, from the log of P(0) and the ratios P(k + 1) / P(k)."""
    masses = np.exp(np.hstack([log_first, np.log(ratios)]).cumsum(axis=1))
    return np.asarray((masses.cumsum(axis=1) < CONFIDENCE).sum(axis=1))


def _log_beta(a: Vector, b: Vector) -> Vector:
    log_gamma = np.vectorize(lgamma, otypes=[float])
    return np.asarray(log_gamma(a) + log_gamma(b) - log_gamma(a + b))
