import numpy as np
import pytest

from grainqc.common.charts import make_figure


def included(axis, **trace):
    return make_figure([trace])["layout"][axis].get("autorangeoptions", {}).get("include")


@pytest.mark.parametrize(
    "values", [[0.35, None, 0.3499999999999999, 0.35], np.array([np.nan, 0.35, np.float32(0.35)])]
)
def test_a_constant_series_gets_an_axis_on_which_it_is_flat(values):
    assert included("yaxis", y=values) == pytest.approx((0.315, 0.385))
    assert included("xaxis", x=values) == pytest.approx((0.315, 0.385))


def test_noise_around_zero_is_flat_too():
    assert included("yaxis", y=[1e-16, -2e-16]) == (0, 1)


@pytest.mark.parametrize(
    "trace", [{"y": [0.35, 0.36]}, {"y": ["a", "a"]}, {"y": [None]}, {"y": [2, 2], "type": "bar"}]
)
def test_other_axes_are_left_to_plotly(trace):
    assert included("yaxis", **trace) is None
