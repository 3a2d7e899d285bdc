import numpy as np
import pytest

from analysis.learning.monitoring import comparison_outcome, error_rate_difference, rmsep_difference


def compared(rng, groups, challenger_sd, rows_each=1):
    shared, old, new = rng.normal(0, [[0.5], [1], [challenger_sd]], (3, groups)).repeat(rows_each, axis=1)
    return rmsep_difference(shared, old, new, np.arange(groups).repeat(rows_each))


def test_errors_are_rmseps_and_the_interval_surrounds_their_difference():
    found = rmsep_difference(np.zeros(10), np.full(10, 2.0), np.full(10, -1.0), np.arange(10))
    assert (found.champion, found.challenger, (found.low + found.high) / 2) == pytest.approx((2, 1, -1))
    assert comparison_outcome([found]) == "better"


@pytest.mark.parametrize("groups", [8, 20, 60])
def test_a_worse_challenger_is_not_recommended(groups):
    rng = np.random.default_rng(groups)
    assert "better" not in {comparison_outcome([compared(rng, groups, 1.3)]) for _ in range(300)}


def test_a_clear_gain_is_recommended_unless_another_target_pays_for_it():
    rng = np.random.default_rng(0)
    gain = compared(rng, 100, 0.3)
    assert comparison_outcome([gain]) == "better"
    assert comparison_outcome([gain, compared(rng, 10, 3)]) != "better"
    assert comparison_outcome([gain, compared(rng, 100, 3)]) == "worse"


def test_many_rows_of_few_groups_are_too_few():
    assert comparison_outcome([compared(np.random.default_rng(0), 7, 0.01, rows_each=500)]) == "too-few"


def test_a_few_lucky_calls_prove_nothing():
    truth, groups = np.zeros(12), np.arange(12)
    assert comparison_outcome([error_rate_difference(truth, groups < 5, truth, groups)]) == "unclear"
    assert comparison_outcome([error_rate_difference(truth, groups < 10, truth, groups)]) == "better"
