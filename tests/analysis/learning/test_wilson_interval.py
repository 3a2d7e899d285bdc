import pytest

from analysis.learning.metrics import wilson_interval


@pytest.mark.parametrize(
    ("successes", "n", "percent"),
    [(0, 100, (0, 3.699)), (1, 200, (0.088, 2.777)), (12, 2470, (0.278, 0.847)), (100, 100, (96.301, 100))],
)
def test_wilson_matches_known_values(successes, n, percent):
    assert [100 * end for end in wilson_interval(successes, n)] == pytest.approx(percent, abs=5e-4)


def test_showing_under_half_a_percent_takes_765_clean_kernels():
    assert wilson_interval(0, 765)[1] < 0.005 < wilson_interval(0, 764)[1]


def test_nothing_examined_could_be_anything():
    assert wilson_interval(0, 0) == (0, 1)


def test_a_fractional_n_lies_between_its_neighbours():
    assert wilson_interval(1.1, 11)[1] < wilson_interval(1.05, 10.5)[1] < wilson_interval(1, 10)[1]
