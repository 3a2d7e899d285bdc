"""The review of simulated portions, whose model scores defects and sound kernels as it did in validation."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from analysis.learning.contamination import portion
from analysis.learning.contamination.audit import MAX_PICKS, USUAL_PICKS, audit_outcome, draw_audit
from analysis.learning.contamination.recall import AuditedDefect, Scores, TrackRecord
from analysis.learning.contamination.review import Question, Review, audit_mask
from analysis.learning.contamination.shares import UNKNOWN, Fraction, Kernels, Tally
from analysis.learning.contamination.table import estimate_contamination, portion_sum
from analysis.learning.monitoring import cusum
from analysis.learning.oddness import oddness, standardise
from analysis.learning.validation_scores import ValidationScores

GOOD, MOULD, ERGOT = range(3)
N = 1000


def predict(truth, rng, skill=3.0):
    mould = 1 / (1 + np.exp(-rng.normal(np.where(truth == MOULD, skill, -skill), 1.5)))
    return np.column_stack([1 - mould, mould])


def validated(skill=3.0, size=600, audited=()):
    truth, rng = np.arange(size) % 2, np.random.default_rng(0)
    scores = ValidationScores(predict(truth, rng, skill), truth, np.arange(size) // 2 % 10)
    return TrackRecord(scores, [[GOOD], [MOULD]], GOOD, audited)


RECORD = validated()


class Portion:
    def __init__(self, defects, seed=0, record=RECORD, skill=3.0, hidden=0):
        rng = np.random.default_rng(seed)
        self.truth, self.sizes = (np.arange(N) < defects).astype(int), np.ones(N)
        points = standardise(rng.normal(size=(N, 8)) + 4 * self.truth[:, None] * rng.normal(size=(N, 8)))
        probabilities = predict(self.truth * (np.arange(N) >= hidden), rng, skill)
        self.review = Review(
            sample_number=seed,
            keys=rng.permutation(N).astype(np.uint64),
            labels=np.full(N, UNKNOWN),
            sound=GOOD,
            points=points,
            oddness=rng.random(N) + 1 if record else oddness(points),
            suspicion=probabilities[:, MOULD] * bool(record),
            scores=[Scores(probabilities, record)] if record else [],
        )

    def kernels(self, rows=slice(None)):
        review = self.review
        random = audit_mask(review.keys, review.labels != UNKNOWN)
        scores = next((Scores(one.probabilities[rows], one.record) for one in review.scores), None)
        found = Kernels(self.sizes[rows], review.labels[rows], random[rows], scores=scores)
        return replace(found, oddness=review.oddness[rows], rows=np.arange(N)[rows])

    def total(self, members=(MOULD,)):
        return portion_sum([Fraction(kernels=self.kernels())], members, by_mass=True)

    def plan(self, limit):
        return self.review.plan([Question(self.total(), lambda s: (s.least <= limit) == (s.most <= limit))])

    def label(self, rows):
        labels = np.where(np.isin(np.arange(N), rows), self.truth, self.review.labels)
        self.review = replace(self.review, labels=labels)

    def settle(self, limit):
        """Returns the number of kernels looked at."""
        while (plan := self.plan(limit)).left:
            self.label(plan.kernels[: plan.left])
        return np.sum(self.review.labels != UNKNOWN)


def test_the_random_sample_ends_at_the_first_kernel_that_was_skipped():
    assert audit_mask([5, 1, 3, 9], [True, True, False, True]).tolist() == [False, True, False, False]
    assert audit_mask([5, 1], [True, True]).all()


def test_the_quantiles_are_those_of_scipy():
    c, a, b = np.array([[1, 14, 40], [3.5, 20, 90], [0.6, 4, 2]], float)
    assert (
        portion._beta_negative_binomial_quantile(c, a, b, 500).tolist()
        == stats.betanbinom.ppf(0.95, c, a, b).tolist()
    )
    assert (
        portion._beta_binomial_quantile(900, b, a).tolist() == stats.betabinom.ppf(0.95, 900, b, a).tolist()
    )


def test_a_clean_portion_takes_only_the_audit_and_the_oddest_few():
    clean = Portion(defects=2, seed=1)
    promised = clean.plan(0.03)
    assert promised.blind[: promised.left].sum() == USUAL_PICKS
    assert sorted(promised.kernels) == list(range(N))
    assert clean.settle(0.03) == promised.left <= 15


def test_a_lot_is_over_its_limit_only_on_kernels_that_a_person_confirmed():
    mouldy = Portion(defects=60, seed=1)
    assert mouldy.total().share().least == 0
    assert mouldy.total().share().estimate == pytest.approx(0.06, abs=0.015)
    assert 31 <= mouldy.settle(0.03) < 60
    assert mouldy.total().share().least > 0.03


@pytest.mark.parametrize("skill", [3.0, 1.0])
def test_the_upper_bound_holds_at_every_depth_of_review(skill):
    record, held = validated(skill), []
    for seed in range(40):
        sample = Portion(defects=20, seed=seed, record=record, skill=skill)
        for depth in (0, 15, 60):
            sample.label(np.argsort(-sample.review.suspicion)[:depth])
            held.append(sample.total().share().most >= 0.02 - 1e-9)
    assert np.mean(held) >= 0.93


def test_a_weak_model_a_small_validation_and_audited_misses_each_widen_the_bound():
    def most(record, skill=3.0):
        sample = Portion(defects=20, record=record, skill=skill)
        sample.label(np.argsort(-sample.review.suspicion)[:30])
        return sample.total().share().most

    missed = [AuditedDefect(MOULD, 1.0, [0.99, 0.01])] * 30
    assert most(RECORD) < min(
        most(validated(1.0), 1.0), most(validated(size=12)), most(validated(audited=missed))
    )


def test_a_heavy_kernel_is_looked_at_before_lighter_ones_with_its_score():
    sample = Portion(defects=9, seed=1)
    stone = np.argsort(-sample.review.suspicion)[200]
    sample.sizes[stone], sample.truth[stone] = 9, MOULD  # 27 times a kernel's mass
    sample.settle(0.02)
    assert sample.total().share().least > 0.02


def test_fractions_share_one_bound_and_typed_amounts_are_exact():
    sample = Portion(defects=8)
    quarters = [Fraction(25, sample.kernels(slice(start, None, 4))) for start in range(4)]
    assert portion_sum(quarters, [MOULD], True).share().most == pytest.approx(sample.total().share().most)

    quarters[0] = replace(quarters[0], weighed=Tally({MOULD: 2}, 10))
    assert portion_sum(quarters, [MOULD], True).share().least == pytest.approx(0.05)
    assert portion_sum(quarters, [MOULD], False).share().least == 0
    assert portion_sum([*quarters[:3], Fraction(25)], [MOULD], True).covered == pytest.approx(0.75)


def test_a_class_that_the_model_does_not_know_is_not_taken_for_zero():
    sample = Portion(defects=2, seed=1)
    sample.settle(0.03)
    both = sample.total([MOULD, ERGOT])
    assert both.unknown == {ERGOT}
    assert both.share().most > 0.9
    assert both.without([ERGOT]).share() == sample.total().share()
    assert estimate_contamination([Fraction(kernels=sample.kernels())], 3, GOOD).whole.by_mass[ERGOT] is None


def test_with_no_model_the_oddest_come_first_and_a_random_sample_bounds_the_rest():
    sample = Portion(defects=10, record=None)
    assert sample.truth[sample.plan(0.05).kernels[:15]].sum() >= 9
    assert 130 <= sample.settle(0.05) < 250
    assert 0.01 <= sample.total().share().most <= 0.05


def test_with_no_model_kernels_like_a_labelled_defect_move_up():
    rng = np.random.default_rng(0)
    sample = Portion(defects=60, record=None)
    points = standardise(rng.normal(size=(N, 20)) + 1.5 * sample.truth[:, None])  # too many alike to be odd
    sample.review = replace(sample.review, points=points, oddness=oddness(points))
    before = sample.truth[sample.plan(0.03).kernels[:50]].sum()
    sample.label([0, 1])
    assert before < 25 < 40 < sample.truth[sample.plan(0.03).kernels[:50]].sum()


def test_audit_picks_do_not_depend_on_labels_and_some_samples_give_more():
    sample = Portion(defects=20)
    picks = sample.review.audits[0].picks
    sample.label(range(100))
    assert sample.review.audits[0].picks.tolist() == picks.tolist()
    sizes = [len(Portion(defects=20, seed=seed).review.audits[0].picks) for seed in range(10)]
    assert min(sizes) == np.median(sizes) == USUAL_PICKS < max(sizes) <= MAX_PICKS


def test_a_long_audit_of_a_small_portion_is_short():
    review = Portion(defects=20).review
    scores = Scores(review.scores[0].probabilities[:350], RECORD)
    assert USUAL_PICKS < len(draw_audit(0, review.keys[:350], scores, review.oddness[:350]).picks) <= 20


@pytest.mark.parametrize(("hidden", "suspended"), [(0, False), (25, True)])
def test_the_pooled_audit_suspends_a_model_that_misses_half(hidden, suspended):
    samples = (Portion(defects=50, seed=seed, hidden=hidden) for seed in range(40))
    evidence = [audit_outcome(s.review.audits[0], s.review.scores[0], s.truth).evidence for s in samples]
    assert (cusum(np.array(evidence)).max() >= 1) == suspended


@pytest.mark.parametrize("features", [np.zeros((0, 3)), np.ones((1, 3)), np.ones((5, 3))])
def test_objects_with_nothing_to_tell_them_apart_are_not_odd(features):
    assert oddness(standardise(features)).tolist() == [1] * len(features)
