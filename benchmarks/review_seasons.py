"""Kernels looked at, wrong verdicts and suspensions, over seasons of lots made of real held-out kernels.

Run `python -m benchmarks.review_seasons [SEED [LOTS]]`. For each fold of the public coffee and wheat, a model
is trained and validated on the other folds. A season's lots are drawn, with replacement, from the fold's own
kernels, so they come from photos that neither the model nor its validation saw. The lots are simulated, and
labels are taken to be right.
"""

import sys
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import ROUND_HALF_UP, Decimal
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
LIMITS = (0.005, 0.03)
SEASON_LOTS, DETECTION_LOTS, RUNS_PER_FOLD = 200, 40, 12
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

    truth = areas = np.empty(0)

    @property
    def defects(self) -> frozenset[int]:
        return frozenset(range(self.probabilities.shape[1])) - {self.sound}

    def record(self, audited: list[AuditedDefect]) -> TrackRecord:
        outputs = [[index] for index in range(self.probabilities.shape[1])]
        return TrackRecord(self.validation, outputs, self.sound, audited)

    def draw(self, rng: np.random.Generator, defective: NDArray[np.bool_]) -> NDArray[np.intp]:
        bad, good = (np.flatnonzero((self.truth == self.sound) == is_sound) for is_sound in (False, True))
        return np.where(defective, rng.choice(bad, len(defective)), rng.choice(good, len(defective)))

    def oddness_among_sound(self) -> NDArray[np.float64]:
        """Return each kernel's oddness in a scan of the fold's sound kernels and a few of its defects.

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
    fold: Fold,
    odd: NDArray[np.float64],
    limit: float,
    rng: np.random.Generator,
    by_mass: bool,
    missing: float = 0,
) -> Iterator[Lot]:
    """Yield a season's lots. A `missing` share of the defects get the scores and oddness of sound kernels."""
    areas = fold.areas if by_mass else np.ones(len(fold.areas))
    masses, record = areas**1.5, fold.record([])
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


def report(name: str, folds: list[Fold], rng: np.random.Generator, count: int) -> bool:
    """Print the figures of one data set, and return whether they meet their targets."""
    with_oddness, met = [(fold, fold.oddness_among_sound()) for fold in folds], True
    for limit, basis in product(LIMITS, ("count", "mass")):
        seasons = (
            replay(fold, draw_lots(fold, odd, limit, rng, basis == "mass"), count, limit)
            for fold, odd in with_oddness
        )
        looks, audit, accepted, deserved, covered = np.array([one for season in seasons for one in season]).T
        right, wrongly_accepted = np.mean(accepted == deserved), np.mean(accepted > deserved)
        print(
            f"{name}, limit {limit:.1%} by {basis}, {len(looks)} lots: "
            f"median {np.median(looks):.0f} kernels looked at, "
            f"mean {looks.mean():.0f} ({audit.mean():.0f} audit); {right:.1%} of verdicts right, "
            f"{wrongly_accepted:.1%} wrongly accepted; intervals cover {covered.mean():.1%}"
        )
        met &= right >= 0.97 and wrongly_accepted <= 0.01 and covered.mean() >= 0.93
        met &= name != "coffee" or (np.median(looks) <= 30 and looks.mean() <= 100)

    runs, limit = with_oddness * RUNS_PER_FOLD, LIMITS[-1]
    caught, stopped = (
        np.mean(
            [
                is_suspended(draw_lots(fold, odd, limit, rng, False, missing), lots, limit)
                for fold, odd in runs
            ]
        )
        for missing, lots in ((0.5, DETECTION_LOTS), (0, SEASON_LOTS))
    )
    print(
        f"{name}, {len(runs)} runs each: {caught:.0%} of models that miss half are suspended within "
        f"{DETECTION_LOTS} lots, and {stopped:.0%} of healthy ones in {SEASON_LOTS}"
    )
    by_oddness, following = np.mean([found_without_a_model(fold, rng) for fold, _ in runs], axis=0)
    print(
        f"{name}, no model: the first tenth holds {by_oddness:.0%} of defects, "
        f"{following:.0%} following labels"
    )
    return bool(met and caught >= 0.9 and stopped < 0.05)


def main(seed: int = 100, count: int = SEASON_LOTS) -> bool:
    rng = np.random.default_rng(seed)
    return all([report(name, list(held_out_folds(name)), rng, count) for name in SOUND_CLASS])  # noqa: C419


if __name__ == "__main__":
    sys.exit(not main(*map(int, sys.argv[1:])))
