import json

import numpy as np
import pytest

from analysis.errors import BadInputError
from analysis.features import Features
from analysis.learning.dataset import Dataset
from analysis.learning.metrics import grade_calibration, regression_metrics
from analysis.learning.training import train
from analysis.pipeline import pipelines
from analysis.simulate.rice import simulate_paddy
from benchmarks.spectra_sets import paddy_dataset, read_set

SPECTRA = pipelines()["spectra"]
SETS = ("training", "validation", "test")
FAMILIES = ["auto", "plsr", "plsr-multi", "svr-multi", "bpnn-multi"]


def paddy(count=60, seed=0):
    return paddy_dataset(simulate_paddy(count, seed))


def changed(dataset, **parts):
    return Dataset(**vars(dataset) | parts)


def test_figures_follow_iso_12099():
    figures = regression_metrics(np.arange(4), np.array([10.0, 12, 14, 16]), np.array([9.0, 12, 13, 14]))
    assert [figures[key] for key in ("n", "bias", "rmse", "sep", "rpd", "r")] == pytest.approx(
        [4, 1, 1.5**0.5, (2 / 3) ** 0.5, 10**0.5, 16 / 280**0.5]
    )


@pytest.mark.parametrize(
    ("n", "rpd", "grade"),
    [
        (40, 1.4, "unusable"),
        (40, 2, "ranking"),
        (40, 2.5, "screening"),
        (40, 5, "control"),
        (19, 5, "unusable"),
    ],
)
def test_the_grade_follows_rpd_and_needs_twenty_samples(n, rpd, grade):
    measured = np.arange(n, dtype=float)
    assert grade_calibration(measured, measured + measured.std(ddof=1) / rpd, "%")[0] == grade


def test_recipes_share_one_split_that_keeps_groups_whole():
    dataset = changed(paddy(72), groups=np.arange(72) // 4)
    first, second = (train(SPECTRA, dataset, recipe).report["regression"][0] for recipe in ("plsr", "svr"))
    assert [first[name]["rows"] for name in SETS] == [second[name]["rows"] for name in SETS]
    assert [len(set(dataset.groups[first[name]["rows"]])) for name in SETS] == [12, 3, 3]
    assert (first["secv"], first["secv_freedom"]) == (first["cross_validation"]["sep"], 71)


def test_the_test_set_has_no_say_in_the_model_scored_on_it():
    dataset = paddy()
    before = train(SPECTRA, dataset, "plsr").report["regression"][0]
    dataset.values[before["test"]["rows"]] += 5
    after = train(SPECTRA, dataset, "plsr").report["regression"][0]
    assert after["test"]["predicted"] == before["test"]["predicted"]
    assert after["test"]["bias"] == pytest.approx(before["test"]["bias"] + 5)


@pytest.mark.parametrize("same_name", [True, False])
def test_replicates_and_copies_stay_together_whatever_their_groups(same_name):
    twice = paddy(30).take(np.repeat(np.arange(30), 2))
    twice.features.values[1::2] += 1e-4 * same_name
    twice.values[:, 0] = np.repeat(np.random.default_rng(0).normal(size=30), 2)  # can only be memorised
    dataset = changed(twice, groups=np.arange(60), names=twice.names if same_name else np.arange(60))
    figures = train(SPECTRA, dataset, "svr").report["regression"][0]
    assert figures["cross_validation"]["n"] == (30 if same_name else 60)
    assert not figures["usable"]


@pytest.mark.parametrize("recipe", FAMILIES)
def test_rows_that_lack_one_target_still_train_the_others(recipe):
    dataset = paddy()
    dataset.values[:20, 0] = dataset.values[20:30, 2] = np.nan
    figures = train(SPECTRA, dataset, recipe).report["regression"]
    assert [one["cross_validation"]["n"] for one in figures] == [40, 60, 50]
    assert all(one["cross_validation"]["rpd"] > 2.5 for one in figures)


@pytest.mark.parametrize("recipe", FAMILIES)
def test_the_least_that_is_accepted_gives_a_plain_report_and_an_unusable_model(recipe):
    dataset = paddy(12)
    dataset.values[1:, 0] = 80  # constant in some folds
    dataset.features.values[:, 0] = 0.5
    features = Features(dataset.features.values[:, :5], dataset.features.columns[:5])
    model = train(SPECTRA, changed(dataset, features=features, groups=np.arange(12) // 4), recipe)
    json.dumps(model.report, allow_nan=False)
    predicted = model.predict(features, dataset.names)
    assert np.isfinite(predicted.low).all()
    assert predicted.findings[0].code == "unusable"


def test_outliers_are_flagged_by_their_row_in_the_dataset_and_kept():
    dataset = paddy()
    dataset.values[:3] = np.nan
    dataset.values[10, 0] = 95
    dataset.features.values[20, 100] += 0.02
    dataset.features.values[30] *= 1.2
    report = train(SPECTRA, dataset, "plsr").report
    flagged = {(one["row"], one["kind"], one["target"]) for one in report["outliers"]}
    assert flagged >= {(10, "box-plot", "BRR"), (10, "residual", "BRR"), (20, "q", ""), (30, "t2", "")}
    assert len({row for row, _, _ in flagged}) < 10
    assert report["regression"][0]["cross_validation"]["rows"] == list(range(3, 60))


def test_intervals_cover_about_95_percent_of_new_samples():
    new = paddy(1000, seed=1)
    predicted = train(SPECTRA, paddy(120), "plsr").predict(new.features, new.names)
    assert 0.92 < ((predicted.low <= new.values) & (new.values <= predicted.high)).mean() < 0.985
    assert predicted.in_domain.mean() > 0.92


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ({"groups": np.arange(30) % 2}, "Too few groups"),
        ({"names": np.arange(30) % 9}, "Too few samples: 9"),
        ({"values": np.ones((30, 3))}, "is the same"),
        ({"groups": np.minimum(np.arange(30), 2), "values": [[np.inf, 1, 1]] * 30}, "infinite"),
    ],
)
def test_what_cannot_be_validated_is_refused(parts, cause):
    with pytest.raises(BadInputError, match=cause):
        train(SPECTRA, changed(paddy(30), **parts), "plsr")


def test_repeated_scans_of_few_rices_are_unusable(public_data):
    parts = read_set(public_data, "rice-scans")
    features = Features.stack([part.features for part in parts])
    values, names = (np.concatenate([getattr(part, key) for part in parts]) for key in ("values", "names"))
    report = train(SPECTRA, Dataset(features, parts[0].targets, values, names, names), "plsr").report
    assert all(one["cross_validation"]["rpd"] < 1.2 and not one["usable"] for one in report["regression"])
    assert len(report["findings"]) == 2


def test_another_instrument_is_out_of_domain(public_data):
    training, test = read_set(public_data, "corn-m5")
    model, other = train(SPECTRA, training, "plsr"), read_set(public_data, "corn-mp5")[0]
    assert model.predict(test.features, test.names).in_domain.mean() >= 0.85
    assert model.predict(other.features, other.names).in_domain.mean() <= 0.1
