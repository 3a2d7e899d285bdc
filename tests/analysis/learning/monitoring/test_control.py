import numpy as np
import pytest
from scipy import stats

from analysis.learning.monitoring import (
    chart_sep,
    chart_signals,
    classification_cusum,
    regression_cusum,
    run_calibration_tests,
)


def test_limits_match_the_standard_s_worked_values_and_scipy():
    rng = np.random.default_rng(0)
    predicted, errors = rng.normal(12, 2, 20), stats.zscore(rng.normal(size=20), ddof=1) + 0.5
    tests = run_calibration_tests(predicted + errors, predicted, secv=1, freedom=100)

    assert (tests.bias, tests.sep) == pytest.approx((0.5, 1))
    assert (tests.bias_limit, tests.sep_limit) == pytest.approx((0.468, 1.30), abs=0.002)
    assert tests.rmsep**2 == pytest.approx(19 / 20 + 0.25)
    line = stats.linregress(predicted, predicted + errors)
    assert (tests.slope, tests.slope_limit) == pytest.approx(
        (line.slope, stats.t.ppf(0.975, 18) * line.stderr)
    )
    assert tests.failed == ["bias"]
    assert run_calibration_tests(predicted[:19] + 9, predicted[:19], 1, 100).failed == []


@pytest.mark.parametrize(
    ("z", "signals"),
    [
        ([], {}),
        ([0, -3.1], {"action": 1}),
        ([2.1, 0, 2.1], {"warning": 2}),
        ([2.1, -2.1, 0, 0, 2.1], {}),
        ([-1, *[0.1] * 9], {"run": 9}),
        ([0.1] * 8, {}),
    ],
)
def test_the_chart_s_rules(z, signals):
    assert chart_signals(np.array(z, float)) == signals


def test_the_cusum_is_page_s():
    z = np.random.default_rng(1).normal(0.3, 1.6, 80)
    up = down = scatter = 0
    expected = []
    for one in z.clip(-3, 3):
        up, down, scatter = max(0, up + one - 0.5), max(0, down - one - 0.5), max(0, scatter + one**2 - 2)
        expected.append(max(up / 8, down / 8, scatter / 25))
    assert regression_cusum(z) == pytest.approx(expected)


@pytest.mark.parametrize("targets", [1, 3])
def test_a_bias_is_caught_soon_and_a_healthy_model_is_seldom_stopped(targets):
    rng = np.random.default_rng(2)

    def stopped(bias, values):
        sep = chart_sep(rng.normal(size=60).std(ddof=1), 59)
        return regression_cusum(rng.normal(bias, 1, values) / sep, targets).max() >= 1

    assert np.mean([stopped(1.5, 20) for _ in range(1000)]) >= 0.95
    assert np.mean([any(stopped(0, 200) for _ in range(targets)) for _ in range(1000)]) < 0.05


def test_it_takes_three_bad_samples_to_stop_a_classifier():
    calls = np.full(3, 300.0)
    assert (classification_cusum(calls, calls, np.full(3, 0.02)) >= 1).tolist() == [False, False, True]
    assert classification_cusum(calls, 0.02 * calls, np.full(3, 0.02)).max() == 0
