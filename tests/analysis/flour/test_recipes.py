from dataclasses import replace

import numpy as np
import pytest

from analysis.errors import BadInputError
from analysis.features import Features
from analysis.flour.pipeline import PIPELINE
from analysis.flour.pyramid import COLUMNS
from analysis.learning.dataset import Dataset, Target
from analysis.learning.splits import kennard_stone_order
from analysis.learning.training import train

TYPE = Target("type", classes=("malting", "naked"))
TELLING = [column.name for column in COLUMNS].index("lab_b_mean")


def scan(tile_classes, rng, dpi=300, look=0):
    """Tiles that tell their class in one feature."""
    values = rng.normal(10 + look, 0.1, (21, 55))
    values[:, TELLING] += 3 * np.asarray(tile_classes)
    return Features(values.astype(np.float32), COLUMNS, 25.4 / dpi)


def lab(cultivars=12):
    """Each cultivar has two samples, each scanned twice."""
    rng, rows = np.random.default_rng(0), np.arange(4 * cultivars)
    types = rows // 4 % 2
    return Dataset(
        PIPELINE.build_cases([scan(one, rng) for one in types]), [TYPE], types, rows // 4, rows // 2
    )


@pytest.fixture(scope="module")
def model():
    return train(PIPELINE, lab())


def judge(model, *scans, dpi=300):
    rng = np.random.default_rng(1)
    return model.predict(PIPELINE.build_cases([scan(tiles, rng, dpi) for tiles in scans]))


def test_a_quarter_has_four_votes_a_sixteenth_one_and_the_region_none(model):
    tiles = [0, 1, 1, 1, 0] + [1] * 5 + [0] * 11
    predicted = judge(model, tiles)
    assert predicted.probabilities["type"].tolist() == [[15 / 32, 17 / 32]]
    assert predicted.values.tolist() == [[1]]
    np.testing.assert_array_equal(predicted.votes["type"], [[np.nan, *tiles[1:]]])


def test_a_tie_is_undecided(model):
    assert np.isnan(judge(model, [1] * 5 + [0] * 16).values).all()
    assert np.isnan(judge(model, 0, 1).values).all()


def test_several_scans_give_one_answer_and_keep_their_own_votes(model):
    predicted = judge(model, 1, 0, 1)
    assert predicted.values.ravel().tolist() == [1, 1, 1]
    assert predicted.probabilities["type"][:, 1] == pytest.approx(2 / 3)
    assert predicted.votes["type"][:, 1].tolist() == [1, 0, 1]


def test_another_resolution_is_named(model):
    predicted = judge(model, 0, dpi=600)
    assert not predicted.in_domain.any()
    assert "trained at 300 dpi, but this was scanned at 600 dpi" in predicted.findings[0].message
    rng = np.random.default_rng(0)
    with pytest.raises(BadInputError, match=r"have different resolutions \(600 dpi, 300 dpi\)"):
        PIPELINE.build_cases([scan(0, rng), scan(0, rng, dpi=600)])


def test_the_whole_region_recipes_read_no_tile():
    predicted = judge(train(PIPELINE, lab(), "whole-c45"), [1] + [0] * 20)
    assert (predicted.values.tolist(), predicted.votes) == ([[1]], {})


@pytest.mark.parametrize("recipe", ["auto", "sppe-knn"])
def test_labels_given_to_samples_at_random_score_at_chance(recipe):
    """Each sample has a look of its own, so a tile or scan that leaked would give its label away."""
    rng, samples = np.random.default_rng(0), np.arange(120) // 2
    looks, labels = rng.normal(0, 1, (60, 55)), rng.permutation(60) % 2
    cases = PIPELINE.build_cases([scan(0, rng, look=looks[sample]) for sample in samples])
    report = train(PIPELINE, Dataset(cases, [TYPE], labels[samples], samples, samples), recipe).report
    accuracy = report["classification"][0]["accuracy"]
    assert accuracy["n"] == 60
    assert accuracy["low"] < 0.5 < accuracy["high"]


@pytest.mark.parametrize(
    ("options", "words", "folds"),
    [({}, "10-fold", 10), ({"validation": "leave-one-group-out"}, "Leave-one-group-out", 12)],
)
def test_validation_counts_samples_and_times_folds(options, words, folds):
    report = train(PIPELINE, lab(), options=options).report
    seconds = report["fold_seconds"]
    assert report["validation"].startswith(words)
    assert report["classification"][0]["accuracy"]["n"] == 24
    assert seconds["n"] == folds
    assert 0 <= seconds["low"] < seconds["value"] < seconds["high"]


def test_the_test_set_holds_whole_cultivars_of_both_types(model):
    tested = [call for call in model.report["held_out"] if call["in_test_set"]]
    assert sorted(call["true"] for call in tested) == ["malting", "malting", "naked", "naked"]
    assert len({call["row"] // 4 for call in tested}) == 2
    assert model.report["test_set"][0]["confusion"] == [[2, 0], [0, 2]]


def test_kennard_stone_starts_at_the_extremes_and_fills_the_widest_gap():
    assert kennard_stone_order(np.array([[1.0], [0], [4], [10], [8]])) == [1, 3, 2, 4, 0]


def test_the_report_points_at_the_row_of_a_mislabelled_sample():
    clean = lab()
    values = clean.values.copy()
    values[:2], values[10:12] = np.nan, 1
    dataset = Dataset(clean.features, [TYPE], values, clean.groups, clean.names)
    calls = train(PIPELINE, dataset).report["held_out"]
    assert [call["row"] for call in calls] == list(range(2, 48, 2))
    assert [(call["row"], call["called"]) for call in calls if call["called"] != call["true"]] == [
        (10, "malting")
    ]


@pytest.mark.parametrize("recipe", ["whole-rf", "spp-rf", "sppe-rf", "auto"])
def test_the_telling_feature_ranks_first_though_each_fold_holds_one_class(recipe):
    first, second, *rest = train(PIPELINE, lab(cultivars=4), recipe).report["importance"]
    assert (first["column"], len(rest)) == ("lab_b_mean", 53)
    assert first["value"] > 5 * second["value"]


def test_the_size_of_the_heap_does_not_make_a_flour_unfamiliar_but_its_look_does(model):
    usual = scan(0, np.random.default_rng(2))

    def is_familiar(*shifted):
        values = usual.values + np.float32(5) * np.isin([column.name for column in COLUMNS], shifted)
        return model.predict(PIPELINE.build_cases([replace(usual, values=values)])).in_domain.all()

    assert is_familiar("fft_energy", "fft_entropy")
    assert not is_familiar("hue_mean")
