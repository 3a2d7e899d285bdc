from dataclasses import replace

import numpy as np
import pytest

from analysis.errors import BadInputError
from analysis.learning.contamination.shares import UNKNOWN, Fraction, Kernels, Tally
from analysis.learning.contamination.table import estimate_contamination
from analysis.learning.metrics import wilson_interval

approx = pytest.approx

GOOD, MOULD, ERGOT = range(3)
BOTH = 3  # the sum of mould and ergot
KNOWS_MOULD = [[190, 10, 0], [10, 190, 0], [0, 0, 0]]


def kernels(*groups, confusion=None, excluded=0):
    """Each group is (how many, call, label, audited)."""
    counts, *columns = zip(*groups, strict=True)
    calls, labels, audited = (np.repeat(column, counts) for column in columns)
    return Kernels(np.ones(sum(counts)), labels, audited, calls if confusion else None, confusion, excluded)


def waiting(count, call=GOOD):
    return count, call, UNKNOWN, False


def targeted(count, label, call=GOOD):
    return count, call, label, False


def audit(count, label, call=GOOD):
    return count, call, label, True


def table(*fractions, **options):
    return estimate_contamination(fractions, 3, GOOD, [[MOULD, ERGOT]], **options)


def shares(*groups, **options):
    return table(Fraction(kernels=kernels(*groups, **options))).whole.by_count


def test_a_fully_labelled_sample_is_measured_with_a_wilson_interval():
    good, mould, ergot, _ = shares(targeted(2458, GOOD), targeted(12, MOULD))
    assert (mould.value, mould.low, mould.high) == approx((12 / 2470, 0.00278, 0.00847), abs=5e-6)
    assert (good.low, good.high) == approx((1 - mould.high, 1 - mould.low))
    assert (ergot.value, ergot.low, ergot.high) == approx((0, *wilson_interval(0, 2470)))
    assert (mould.n, mould.source, mould.provisional) == (2470, "measured", False)


def test_calls_are_corrected_for_false_alarms():
    good, mould, _, _ = shares(waiting(109, MOULD), waiting(1891), confusion=KNOWS_MOULD)
    assert (good.value, mould.value) == approx((0.995, 0.005))
    assert mould.low == 0
    assert 0.025 < mould.high < 0.04
    assert (mould.source, mould.provisional) == ("predicted", True)


def test_defects_mistaken_for_each_other_are_untangled():
    confusion = [[1000, 0, 0], [0, 80, 20], [0, 30, 70]]
    _, mould, ergot, both = shares(waiting(800), waiting(160, MOULD), waiting(40, ERGOT), confusion=confusion)
    assert (mould.value, ergot.value, both.value) == approx((0.2, 0, 0.2), abs=1e-6)
    assert both.high - both.low < mould.high - mould.low


def test_defects_that_the_model_cannot_tell_apart_are_known_only_as_a_sum():
    confusion = [[1000, 0, 0], [0, 50, 50], [0, 50, 50]]
    good, mould, ergot, both = shares(
        waiting(800), waiting(110, MOULD), waiting(90, ERGOT), confusion=confusion
    )
    assert mould.low < 0.01 < 0.2 < mould.high
    assert (both.value, good.value + mould.value + ergot.value) == approx((0.2, 1), abs=1e-4)
    assert both.high - both.low < 0.06


@pytest.mark.parametrize("ergot_row", [[0, 0, 0], [19, 0, 1]], ids=["never learned", "no better than chance"])
def test_a_class_the_model_cannot_find_is_not_assessed(ergot_row):
    confusion = [[180, 10, 10], [10, 190, 0], ergot_row]
    good, _, ergot, both = shares(waiting(100, MOULD), waiting(900), confusion=confusion)
    assert good.value == approx(1 - 0.05 / 0.9)
    assert ergot is both is None


def test_an_estimate_is_never_below_what_people_confirmed():
    groups = targeted(30, MOULD, call=MOULD), waiting(50, MOULD), waiting(1920)
    mould = shares(*groups, confusion=KNOWS_MOULD)[MOULD]
    assert mould.high > mould.value >= 30 / 2000
    assert mould.low == approx(wilson_interval(30, 2000)[0])


def test_after_review_and_audit_the_matrix_no_longer_matters():
    groups = targeted(20, MOULD, MOULD), targeted(100, GOOD, MOULD), audit(300, GOOD), waiting(2080)
    first, second = (
        shares(*groups, confusion=c) for c in (KNOWS_MOULD, [[99, 1, 0], [40, 60, 0], [0, 0, 9]])
    )
    assert first == second
    assert (first[MOULD].value, first[MOULD].source, first[MOULD].provisional) == (
        approx(0.008),
        "reviewed",
        False,
    )
    assert (first[ERGOT].value, first[ERGOT].high) == approx((0, 0.0085), abs=0.0005)


def test_an_audit_that_contradicts_the_model_overrules_it():
    groups = waiting(100, MOULD), audit(80, GOOD), audit(20, MOULD), waiting(1800)
    mould = shares(*groups, confusion=KNOWS_MOULD)[MOULD]
    assert 0.1 < mould.low <= mould.value < 0.2 < mould.high


def test_without_a_model_only_an_audit_is_extended_to_other_kernels():
    by_hand = shares(targeted(10, MOULD), targeted(90, GOOD), waiting(900))
    assert by_hand[GOOD] is by_hand[ERGOT] is None
    assert (by_hand[MOULD].value, by_hand[MOULD].provisional) == (approx(0.01), True)
    assert by_hand[MOULD].high > 0.9
    at_random = shares(audit(10, MOULD), audit(90, GOOD), waiting(900))[MOULD]
    assert (at_random.value, at_random.low, at_random.high) == approx(
        (0.1, *wilson_interval(10, 100)), abs=0.005
    )
    assert at_random.n == 100  # nobody has looked at the other 900


def test_kernels_picked_out_of_one_fraction_do_not_speak_for_another():
    picked = Fraction(10, kernels(targeted(5, ERGOT), waiting(95)))
    result = table(Fraction(90, kernels(waiting(900))), picked)
    assert result.fractions[0].by_mass[ERGOT] is None
    assert result.whole.by_mass[ERGOT].value == approx(0.005)


def test_mass_goes_as_area_to_the_power_one_and_a_half():
    scanned = replace(kernels(targeted(92, GOOD), targeted(1, ERGOT)), sizes=np.array([1.0] * 92 + [4.0]))
    whole = table(Fraction(kernels=scanned)).whole
    assert (whole.by_count[ERGOT].value, whole.by_mass[ERGOT].value) == approx((1 / 93, 0.08))
    assert whole.by_mass[ERGOT].basis == "estimated mass"
    assert whole.by_mass[ERGOT].low < 0.02  # it is still a single kernel


def test_fractions_are_weighted_by_sieve_mass_or_else_by_their_kernels():
    plump = replace(kernels(targeted(100, GOOD)), sizes=np.full(100, 4.0))
    thin = kernels(targeted(50, GOOD), targeted(50, MOULD))
    sieved = table(Fraction(80, plump), Fraction(20, thin)).whole
    assert (sieved.by_mass[MOULD].value, sieved.by_count[MOULD].value) == approx((0.1, 1 / 3))
    unweighed = Fraction(None, plump), Fraction(None, thin)
    assert table(*unweighed).whole.by_mass[MOULD].value == approx(50 / 900)
    assert table(*unweighed, comparable_sizes=False).whole.by_mass[MOULD].value == approx(0.25)


def test_splitting_a_clean_sample_into_fractions_does_not_widen_its_interval():
    quarter = Fraction(25, kernels(audit(75, GOOD), waiting(550)))
    together = shares(audit(300, GOOD), waiting(2200))[MOULD]
    assert table(*[quarter] * 4).whole.by_count[MOULD].high == approx(together.high)


def test_a_pan_with_no_result_widens_the_interval_by_its_mass():
    result = table(Fraction(97, counted=Tally({MOULD: 10}, 1000)), Fraction(3))
    assessed, whole = result.fractions[0].by_mass[MOULD], result.whole.by_mass[MOULD]
    assert result.fractions[1].by_mass == [None] * 4
    assert (whole.value, whole.covered, whole.basis) == (approx(0.01), approx(0.97), "count")
    assert (whole.low, whole.high) == approx((0.97 * assessed.low, 0.97 * assessed.high + 0.03))


def test_typed_amounts_outrank_scans_class_by_class():
    scanned = kernels(targeted(90, GOOD), targeted(9, MOULD), targeted(1, ERGOT))
    whole = table(Fraction(None, scanned, Tally({MOULD: 6}, 200), Tally({MOULD: 2.0}, 100))).whole
    assert [share.value for share in whole.by_count] == approx([0.96, 0.03, 0.01, 0.04])
    assert [share.value for share in whole.by_mass] == approx([0.97, 0.02, 0.01, 0.03])
    assert (whole.by_mass[MOULD].basis, whole.by_mass[MOULD].n) == ("weighed", 2500)
    assert whole.by_mass[BOTH].basis == "estimated mass"


def test_a_class_left_out_of_a_tally_is_not_assessed():
    good, _, ergot, both = table(Fraction(counted=Tally({MOULD: 1}, 200))).whole.by_count
    assert good.value == approx(0.995)
    assert ergot is both is None


@pytest.mark.parametrize(("amounts", "examined"), [({1: 60, 2: 50}, 100), ({1: -1}, 100), ({1: 0}, 0)])
def test_an_impossible_tally_is_refused(amounts, examined):
    with pytest.raises(BadInputError):
        Tally(amounts, examined)


def test_excluded_kernels_widen_the_interval_in_proportion():
    none, few, many = (shares(audit(990, GOOD), audit(10, MOULD), excluded=n)[MOULD] for n in (0, 30, 500))
    assert many.low < few.low < none.low < none.high < few.high < many.high
    assert few.high < 1.1 * none.high
    assert many.value == none.value


def random_fraction(rng):
    n = rng.choice([0, 1, 5, 400])
    mix = rng.dirichlet([1, 0.3, 0.3])
    labels = np.where(rng.random(n) < rng.choice([0, 0.3, 0.98, 1]), rng.choice(3, n, p=mix), UNKNOWN)
    calls = np.where(rng.random(n) < rng.choice([0, 0.8, 1, 1]), rng.choice(3, n, p=mix), UNKNOWN)
    confusion = (rng.integers(9, size=(3, 3)) + rng.choice([0, 50]) * np.eye(3)) * (rng.random((3, 1)) < 0.9)
    scanned = Kernels(
        rng.lognormal(3, 0.5, n), labels, rng.random(n) < rng.random(), calls, confusion, n // 9
    )
    tallies = (
        Tally({rng.integers(1, 3): rng.choice([0, 3, 9])}, 9) if rng.random() < 0.15 else None for _ in "cw"
    )
    return Fraction(rng.choice([None, 0, 1, 50, 50]), scanned, *tallies)


def test_any_mix_of_sources_gives_ordered_limits_between_zero_and_one():
    rng = np.random.default_rng(0)
    for _ in range(600):
        result = table(*(random_fraction(rng) for _ in range(rng.integers(4))))
        for part in (*result.fractions, result.whole):
            for share in filter(None, part.by_count + part.by_mass):
                assert 0 <= share.low <= share.value <= share.high <= 1
                assert share.low < share.high


def test_an_interval_by_mass_allows_for_large_defects_that_the_portion_lacks():
    rng, held = np.random.default_rng(0), []
    chances, masses = np.array([0.96, 0.038, 0.001, 0.001]), np.array([1, 8, 0.5, 10])
    labels = np.array([GOOD, GOOD, MOULD, MOULD])
    truth = chances[2:] @ masses[2:] / (chances @ masses)
    for _ in range(100):
        kinds = rng.choice(4, 1000, p=chances)
        scanned = Kernels(masses[kinds] ** (2 / 3), labels[kinds], np.zeros(1000, bool))
        mould = table(Fraction(kernels=scanned)).whole.by_mass[MOULD]
        held.append(mould.low <= truth <= mould.high)
    assert np.mean(held) >= 0.93
