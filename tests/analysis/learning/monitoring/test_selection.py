import numpy as np

from analysis.learning.monitoring import select_informative_samples


def test_each_unknown_kind_is_picked_before_any_twin():
    kinds = np.random.default_rng(0).normal(size=(4, 30))
    offered = np.repeat([0, 1, 2, 3], 5)
    picks = select_informative_samples(kinds[[0] * 10], kinds[offered], 3)
    assert sorted(offered[picks]) == [1, 2, 3]


def test_nothing_measured_and_nothing_different_still_gives_each_row_once():
    assert sorted(select_informative_samples(np.empty((0, 5)), np.ones((3, 5)), 10)) == [0, 1, 2]
