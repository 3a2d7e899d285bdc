import numpy as np
import pytest

from benchmarks.shifts import coverage


@pytest.mark.slow
def test_intervals_from_three_groups_hold_95_percent_of_new_groups():
    assert np.mean([coverage(seed) for seed in range(30)]) >= 0.95
