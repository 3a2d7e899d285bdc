import pytest
from scipy.optimize import brentq
from scipy.stats import poisson

from analysis.learning.contamination.margins import RULE_OF_THREE, Spread


@pytest.mark.parametrize("count", [0, 1, 2, 5, 30])
def test_margins_of_a_count_match_the_mid_p_interval(count):
    def limit(tail):
        return brentq(lambda mean: poisson.cdf(count - 1, mean) + poisson.pmf(count, mean) / 2 - tail, 0, 99)

    down, up = Spread(count, count, 0, RULE_OF_THREE).margins()
    assert count + up == pytest.approx(limit(0.025), abs=0.1)
    assert count - down == pytest.approx(limit(0.975) if count else 0, abs=0.1)
