"""Slips in simulated paddy: they get no weight, are named, and still count in the validation."""

import numpy as np
import pytest

from analysis.learning.training import train
from analysis.pipeline import pipelines
from analysis.simulate.rice import simulate_paddy
from benchmarks.spectra_sets import paddy_dataset, rmse

SPECTRA = pipelines()["spectra"]


def paddy(count=80, seed=0):
    dataset = paddy_dataset(simulate_paddy(count, seed))
    return dataset.known(dataset.targets[2:])


@pytest.fixture(scope="module")
def spoiled():
    dataset = paddy()
    dataset.values[0] = np.nan
    order = np.argsort(dataset.values[:, 0])
    low, high, typo = order[[5, -6, 40]]
    dataset.values[[low, high]] = dataset.values[[high, low]]
    dataset.values[typo] *= 10
    return train(SPECTRA, dataset), dataset, (low, high, typo)


def test_a_swap_is_named_as_a_pair_and_a_decimal_point_with_the_likely_value(spoiled):
    model, dataset, (low, high, typo) = spoiled
    slips = {slip["row"]: slip for slip in model.report["slips"]}
    assert {row: (slip["kind"], slip["partner"]) for row, slip in slips.items()} == {
        low: ("swap", high),
        high: ("swap", low),
        typo: ("decimal", None),
    }
    assert slips[low]["likely"] == dataset.values[high, 0]
    assert slips[typo]["likely"] == pytest.approx(dataset.values[typo, 0] / 10)
    assert not [one for one in model.report["outliers"] if one["row"] in slips and one["target"]]


def test_slips_count_in_the_validation_grade_and_intervals_but_not_in_the_fit(spoiled):
    model, new = spoiled[0], paddy(200, seed=1)
    (figures,) = model.report["regression"]
    assert (figures["cross_validation"]["n"], figures["without_slips"]["n"]) == (79, 76)
    assert figures["cross_validation"]["rmse"] > 10 * figures["without_slips"]["rmse"]
    assert figures["grade"] == "unusable"
    assert figures["high"] < 100
    predicted, clean = (one.predict(new.features, new.names) for one in (model, train(SPECTRA, paddy())))
    assert rmse(new.values, predicted.values) < 1.1 * rmse(new.values, clean.values)
    assert (predicted.high - predicted.low).min() > 10 * (clean.high - clean.low).mean()
