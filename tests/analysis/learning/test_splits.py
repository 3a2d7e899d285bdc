import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from analysis.learning.splits import TRAINING, group_folds, three_way_split

ROWS = st.lists(st.tuples(st.integers(0, 9), st.integers(0, 3)), min_size=1, max_size=60)


@given(ROWS)
def test_folds_keep_groups_whole_and_none_is_empty(rows):
    groups, classes = np.array(rows).T
    folds = group_folds(groups, 5, 0, classes)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert set(folds) == set(range(min(5, len(set(groups)))))


@given(ROWS)
def test_a_three_way_split_keeps_groups_whole_and_trains_on_every_class(rows):
    groups, classes = np.array(rows).T
    parts = three_way_split(groups, 0, classes)
    assert len(set(zip(groups, parts, strict=True))) == len(set(groups))
    assert set(classes[parts == TRAINING]) == set(classes)


def test_sorted_trays_of_each_class_are_spread_over_the_folds():
    trays = np.repeat(np.arange(15), 10)
    folds = group_folds(trays, 5, 3, trays % 3)
    assert len(set(zip(folds, trays % 3, strict=True))) == 15


def test_equal_groups_split_four_one_one():
    assert np.bincount(three_way_split(np.arange(60), 0)).tolist() == [40, 10, 10]
