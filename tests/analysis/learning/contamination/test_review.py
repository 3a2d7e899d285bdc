import numpy as np

from analysis.learning.contamination.review import AUDIT_KERNELS, audit_mask, review_order

KEYS, CERTAINTY, CHANCE = np.random.default_rng(0).random((3, 2000))
CERTAINTY = 1 - CERTAINTY**20 / 2
FLAGGED = CHANCE < 0.05
NOTHING = np.zeros(2000, bool)


def test_flagged_kernels_come_first_and_least_certain_first_in_turn_with_the_audit():
    kernels, blind = review_order(KEYS, NOTHING, FLAGGED, CERTAINTY)
    assert sorted(kernels) == list(range(2000))
    assert list(blind[:100]) == [False, True] * 50
    targeted = [(not FLAGGED[kernel], CERTAINTY[kernel]) for kernel in kernels[~blind]]
    assert targeted == sorted(targeted)


def test_the_audit_does_not_depend_on_the_model():
    for kernels, blind in (review_order(KEYS, NOTHING, FLAGGED, CERTAINTY), review_order(KEYS, NOTHING)):
        assert list(kernels[blind][:AUDIT_KERNELS]) == list(np.argsort(KEYS)[:AUDIT_KERNELS])


def test_stopping_early_keeps_the_audit_done_so_far():
    kernels, blind = review_order(KEYS, NOTHING, FLAGGED, CERTAINTY)
    labelled = np.isin(np.arange(2000), kernels[:80])
    assert set(np.flatnonzero(audit_mask(KEYS, labelled))) == set(kernels[:80][blind[:80]])
    assert list(review_order(KEYS, labelled, FLAGGED, CERTAINTY).kernels) == list(kernels[80:])


def test_a_pick_that_was_passed_over_ends_the_audit_and_is_offered_again():
    keys, labelled = [0.1, 0.2, 0.3, 0.4, 0.5], [True, True, False, True, False]
    assert list(audit_mask(keys, labelled)) == [True, True, False, False, False]
    assert list(review_order(keys, labelled).kernels) == [2, 4]
    assert audit_mask(keys, [True] * 5).all()
