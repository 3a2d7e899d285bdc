"""Kernels looked at, wrong verdicts and suspensions, over seasons of lots made of real held-out kernels.

Run `python -m benchmarks.review_seasons [SEED [LOTS]]`. For each fold of the public coffee and wheat, a model
is trained and validated on the other folds. A season's lots are drawn, with replacement, from the fold's own
kernels, so they come from photos that neither the model nor its validation saw. The lots are simulated, and
labels are taken to be right. The limit is on all defects together. Every kernel labelled is a look.
"""

import sys
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import ROUND_HALF_UP, Decimal
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.kernels.pipeline import PIPELINE
from analysis.learning.contamination.audit import POOLED_SAMPLES, audit_outcome
from analysis.learning.contamination.portion import PortionShare
from analysis.learning.contamination.recall import AuditedDefect, Scores, TrackRecord
from analysis.learning.contamination.review import ODD_SHARE, Question, Review, audit_mask
from analysis.learning.contamination.shares import UNKNOWN, Fraction, Kernels
from analysis.learning.contamination.table import estimate_contamination, portion_sum
from analysis.learning.dataset import Dataset
from analysis.learning.monitoring import cusum
from analysis.learning.oddness import oddness, standardise
from analysis.learning.training import train
from analysis.learning.validation_scores import ValidationScores
from benchmarks.kernel_classification import read
from benchmarks.public_data import PUBLIC_DATA

KERNELS = 2500
SOUND_CLASS = {"coffee": "good", "wheat": "grain"}
LIMITS, BASES = (0.005, 0.03), ("count", "mass")
SEASON_LOTS, DETECTION_LOTS = 200, 40
# For each fold:
REVIEWED_LOTS = {"coffee": 60, "wheat": 20}
FAILING_RUNS, HEALTHY_RUNS, SCANS = 16, 8, 8
SCAN_KERNELS, SCAN_DEFECTS = 200, 0.04


@dataclass(frozen=True)
class Fold:
    """The kernels of some photos, and a model that was trained and validated on the other photos."""

    kernels: Dataset
    sound: int
    validation: ValidationScores
    probabilities: NDArray[np.float64]

    def __post_init__(self) -> None:
        truth, features = self.kernels.values[:, 0].astype(int), self.kernels.features
        vars(self).update(truth=truth, areas=features.column("area").astype(float))

    truth, areas = np.empty(0, int), np.empty(0)

    @property
    def defects(self) -> frozenset[int]:
        return frozenset(range(self.probabilities.shape[1])) - {self.sound}

    def record(self, audited: list[AuditedDefect]) -> TrackRecord:
        outputs = [[index] for index in range(self.probabilities.shape[1])]
        return TrackRecord(self.validation, outputs, self.sound, audited)

    def draw(self, rng: np.random.Generator, defective: NDArray[np.bool_]) -> NDArray[np.intp]:
        bad, good = (np.flatnonzero((self.truth == self.sound) == is_sound) for is_sound in (False, True))
        return np.where(defective, rng.choice(bad, len(defective)), rng.choice(good, len(defective)))

    @cached_property
    def oddness_among_sound(self) -> NDArray[np.float64]:
        """Each kernel's oddness in a scan of the fold's sound kernels and a few of its defects.

        Drawing with replacement gives a lot identical kernels, so it cannot be measured in the lot.
        """
        sound, defects = (
            np.flatnonzero((self.truth == self.sound) == is_sound) for is_sound in (True, False)
        )
        result = np.empty(len(self.truth))
        for few in np.array_split(
            np.random.default_rng(0).permutation(defects), 25 * len(defects) // len(sound)
        ):
            rows = np.r_[sound, few]
            result[rows] = oddness(standardise(self.kernels.features.values[rows]))
        return result


def held_out_folds(name: str) -> Iterator[Fold]:
    dataset, folds = read(PUBLIC_DATA / "kernels" / name / "index.csv")
    for fold in np.unique(folds):
        model, held = train(PIPELINE, dataset.take(folds != fold)), dataset.take(folds == fold)
        assert model.validation_scores
        probabilities = model.predict(held.features, held.names).probabilities["label"]
        sound = dataset.targets[0].classes.index(SOUND_CLASS[name])
        yield Fold(held, sound, model.validation_scores, probabilities)


class Lot(NamedTuple):
    review: Review
    truth: NDArray[np.integer]
    areas: NDArray[np.float64]
    share: float  # in the grain that the kernels were drawn from


def draw_lots(
    fold: Fold, limit: float, rng: np.random.Generator, by_mass: bool, missing: float = 0
) -> Iterator[Lot]:
    """Yield a season's lots. A `missing` share of the defects get the scores and oddness of sound kernels."""
    areas = fold.areas if by_mass else np.ones(len(fold.areas))
    masses, record, odd = areas**1.5, fold.record([]), fold.oddness_among_sound
    relative_mass = masses[fold.truth != fold.sound].mean() / masses[fold.truth == fold.sound].mean()
    first = int(rng.integers(10**6))
    for number in range(first, first + 10**6):
        share = min(0.4 * limit * rng.lognormal(0, 0.8), 0.5)
        defective = rng.random(KERNELS) < share / (share + relative_mass * (1 - share))
        rows = fold.draw(rng, defective)
        seen = np.where(defective & (rng.random(KERNELS) < missing), fold.draw(rng, defective & False), rows)
        scores = Scores(fold.probabilities[seen], record)
        keys, labels = rng.integers(2**63, size=KERNELS).astype(np.uint64), np.full(KERNELS, UNKNOWN)
        no_points = np.empty((KERNELS, 0), np.float32)  # only a review without a model reads them
        review = Review(
            number, keys, labels, fold.sound, no_points, odd[seen], scores.of(fold.defects), [scores]
        )
        yield Lot(review, fold.truth[rows], areas[rows], share)


def is_accepted(share: float, limit: float) -> bool:
    """Round to one decimal of a per cent and compare, as a specification does."""
    return Decimal(f"{100 * share:.10f}").quantize(Decimal("0.1"), ROUND_HALF_UP) <= Decimal(
        f"{100 * limit:.1f}"
    )


class Outcome(NamedTuple):
    looks: int
    audit_looks: int
    accepted: bool
    deserved: bool
    covered: bool


def review_lot(lot: Lot, review: Review, defects: frozenset[int], limit: float) -> Outcome:
    """Label what the review offers, a few at a time, until it has nothing left or the lot is rejected."""

    def is_settled(share: PortionShare) -> bool:
        return is_accepted(share.least, limit) == is_accepted(share.most, limit)

    while True:
        labels, rows = review.labels, np.arange(KERNELS)
        random = audit_mask(review.keys, labels != UNKNOWN)
        calls = review.scores[0].probabilities.argmax(axis=1)
        kernels = Kernels(lot.areas, labels, random, calls, None, 0, review.scores[0], review.oddness, rows)
        total = portion_sum([Fraction(kernels=kernels)], defects, by_mass=True)
        if not (accepted := is_accepted(total.share().least, limit)):
            break
        if not (plan := review.plan([Question(total, is_settled)])).left:
            break
        batch = plan.kernels[: min(plan.left, max(5, np.sum(labels != UNKNOWN) // 4))]
        review = replace(review, labels=np.where(np.isin(rows, batch), lot.truth, labels))
    masses, looked_at = lot.areas**1.5, labels != UNKNOWN
    table = estimate_contamination(
        [Fraction(kernels=kernels)], len(defects) + 1, review.sound, [sorted(defects)]
    )
    interval = table.whole.by_mass[-1]
    return Outcome(
        int(looked_at.sum()),
        int((looked_at & review.picked).sum()),
        accepted,
        is_accepted(masses[lot.truth != review.sound].sum() / masses.sum(), limit),
        bool(interval and interval.low <= lot.share <= interval.high),
    )


def replay(fold: Fold, lots: Iterator[Lot], count: int, limit: float) -> Iterator[Outcome]:
    """Review lots in turn. Each audit that was finished updates the recall for the lots after it."""
    audits: deque[list[AuditedDefect]] = deque(maxlen=POOLED_SAMPLES)
    for _, lot in zip(range(count), lots, strict=False):
        scores = replace(lot.review.scores[0], record=fold.record([one for audit in audits for one in audit]))
        review = replace(lot.review, scores=[scores])
        yield (outcome := review_lot(lot, review, fold.defects, limit))
        if outcome.accepted:
            audits.append(audit_outcome(review.audits[0], scores, lot.truth).defects)


def is_suspended(lots: Iterator[Lot], count: int, limit: float) -> bool:
    """Return whether the audits of `count` lots suspend the model.

    A lot that is rejected on the defects that the model shows may end before its audit, so it gives none.
    """
    evidence = [0.0]
    for _, (review, truth, areas, _) in zip(range(count), lots, strict=False):
        shown = (truth != review.sound) & (review.suspicion > 0.5)
        if is_accepted(np.average(shown, weights=areas**1.5), limit):
            evidence.append(audit_outcome(review.audits[0], review.scores[0], truth).evidence)
    return bool(cusum(np.array(evidence)).max() >= 1)


def found_without_a_model(fold: Fold, rng: np.random.Generator) -> tuple[float, float]:
    """Return the share of a scan's defects in the first tenth: by oddness, and following the labels."""
    defects = round(SCAN_KERNELS * SCAN_DEFECTS)
    bad, good = (rng.permutation(np.flatnonzero((fold.truth == fold.sound) == s)) for s in (False, True))
    rows = np.r_[bad[:defects], good[: SCAN_KERNELS - defects]]
    points, keys = (
        standardise(fold.kernels.features.values[rows]),
        rng.permutation(len(rows)).astype(np.uint64),
    )
    review = Review(
        0, keys, np.full(len(rows), UNKNOWN), fold.sound, points, oddness(points), np.zeros(len(rows))
    )
    tenth = round(ODD_SHARE * len(rows))
    by_oddness = review.plan([]).kernels[:tenth]
    for _ in range(tenth):
        is_next = np.arange(len(rows)) == review.plan([]).kernels[0]
        review = replace(review, labels=np.where(is_next, fold.truth[rows], review.labels))
    return float(np.sum(by_oddness < defects) / defects), float(np.mean(review.labels[:defects] != UNKNOWN))


def report_verdicts(name: str, folds: list[Fold], seed: int, limit: float, basis: str, count: int) -> bool:
    """Print the figures of a season of `count` lots for each fold, and return whether they meet targets."""
    rng = np.random.default_rng([seed, LIMITS.index(limit), BASES.index(basis)])
    seasons = (replay(fold, draw_lots(fold, limit, rng, basis == "mass"), count, limit) for fold in folds)
    looks, audit, accepted, deserved, covered = np.array([one for season in seasons for one in season]).T
    right, wrongly_accepted = np.mean(accepted == deserved), np.mean(accepted > deserved)
    print(
        f"{name}, limit {limit:.1%} by {basis}, {len(looks)} lots: "
        f"median {np.median(looks):.0f} kernels looked at, "
        f"mean {looks.mean():.0f} ({audit.mean():.0f} audit); {right:.1%} of verdicts right, "
        f"{wrongly_accepted:.1%} wrongly accepted; intervals cover {covered.mean():.1%}"
    )
    is_quick = name != "coffee" or (np.median(looks) <= 30 and looks.mean() <= 100)
    return bool(is_quick and right >= 0.97 and wrongly_accepted <= 0.01 and covered.mean() >= 0.93)


def report_suspensions(name: str, folds: list[Fold], seed: int) -> bool:
    """Print how often failing and healthy models are suspended, and return whether that meets targets."""
    rng, limit = np.random.default_rng(seed), LIMITS[-1]

    def suspended(missing: float, lots: int, runs: int) -> float:
        seasons = (draw_lots(fold, limit, rng, False, missing) for fold in folds * runs)
        by_fold = np.reshape([is_suspended(season, lots, limit) for season in seasons], (runs, -1))
        print(
            f"{name}, hiding {missing:.0%} of defects: suspended within {lots} lots in {by_fold.mean():.0%} "
            f"of {by_fold.size} runs; by fold {by_fold.sum(axis=0)}"
        )
        return float(by_fold.mean())

    caught, stopped = suspended(0.5, DETECTION_LOTS, FAILING_RUNS), suspended(0, SEASON_LOTS, HEALTHY_RUNS)
    return caught >= 0.9 and stopped < 0.05


def report_oddness(name: str, folds: list[Fold], seed: int) -> None:
    rng = np.random.default_rng(seed)
    by_oddness, following = np.mean([found_without_a_model(fold, rng) for fold in folds * SCANS], axis=0)
    print(
        f"{name}, no model: the first tenth holds {by_oddness:.0%} of defects, "
        f"{following:.0%} following labels"
    )


def main(seed: int = 200, count: int | None = None) -> bool:
    met = []
    for name in SOUND_CLASS:
        folds = list(held_out_folds(name))
        for limit, basis in product(LIMITS, BASES):
            met.append(report_verdicts(name, folds, seed, limit, basis, count or REVIEWED_LOTS[name]))
        met.append(report_suspensions(name, folds, seed))
        report_oddness(name, folds, seed)
    return all(met)


if __name__ == "__main__":
    sys.exit(not main(*map(int, sys.argv[1:])))
