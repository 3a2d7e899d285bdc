from dataclasses import replace

import numpy as np
import pytest

from analysis.errors import BadInputError
from analysis.features import Features
from analysis.learning.dataset import Dataset, Target
from analysis.learning.training import train


def changed(dataset, **parts):
    return Dataset(**vars(dataset) | parts)


def test_the_report_counts_held_out_calls_and_ranks_the_columns_that_matter(pipeline, kernels):
    report = train(pipeline, kernels()).report
    assert (report["rows"], report["groups"]) == (240, 8)
    np.testing.assert_allclose(report["classification"][0]["confusion"], 80 * np.eye(3), atol=2)
    assert {one["column"] for one in report["importance"][:2]} == {"area", "hue"}
    assert report["findings"] == []


def test_labels_given_to_groups_at_random_score_at_chance_and_get_modest_probabilities(pipeline, kernels):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 6)
    dataset = kernels(rng.permutation(60)[groups] % 2, groups)
    fingerprints = (rng.normal(size=(60, 4))[groups] + rng.normal(0, 0.01, (360, 4))).astype(np.float32)
    dataset = changed(dataset, features=replace(dataset.features, values=fingerprints))
    model = train(pipeline, dataset)
    assert model.report["classification"][0]["accuracy"]["value"] < 0.68
    assert any("not clearly better" in finding for finding in model.report["findings"])
    strangers = replace(dataset.features, values=rng.normal(size=(200, 4)).astype(np.float32))
    assert model.predict(strangers).probabilities["defect"].max(axis=1).mean() < 0.7


def test_a_class_in_one_group_is_learned_but_not_validated(pipeline, kernels):
    dataset = kernels([0, 1] * 60 + [2] * 30, ["a", "b", "c"] * 40 + ["tray"] * 30)
    model = train(pipeline, dataset)
    half = model.report["classification"][0]["classes"][2]
    assert (half["groups"], half["recall"]["n"], half["recall"]["value"]) == (1, 0, None)
    assert "“half” could not be validated" in model.report["findings"][0]
    assert (model.predict(kernels([2] * 10, seed=1).features).values == 2).all()


def test_unlabelled_rows_are_left_out_and_a_class_without_examples_is_never_called(pipeline, kernels):
    model = train(pipeline, kernels([0, 2, np.nan] * 40))
    assert model.report["rows"] == 80
    assert not model.predict(kernels().features).probabilities["defect"][:, 1].any()


def test_each_categorical_target_gets_its_own_answer(pipeline, kernels):
    dataset = kernels()
    values = np.column_stack([dataset.values, dataset.values > 0])
    targets = (*dataset.targets, Target("damaged", classes=("no", "yes")))
    model = train(pipeline, changed(dataset, targets=targets, values=values))
    assert [one["target"] for one in model.report["classification"]] == ["defect", "damaged"]
    np.testing.assert_array_equal(model.predict(dataset.features).values, values)


def test_where_samples_are_labelled_the_rows_of_one_name_count_once(pipeline, kernels):
    dataset = kernels(np.arange(240) % 2)
    report = train(replace(pipeline, labelled="sample"), dataset).report
    assert report["classification"][0]["accuracy"]["n"] == 8


def test_a_sample_with_two_classes_is_refused(pipeline, kernels):
    with pytest.raises(BadInputError, match="“scan-of-lot-0” is given more than one class"):
        train(replace(pipeline, labelled="sample"), kernels())


@pytest.mark.parametrize(
    ("classes", "groups", "cause"),
    [
        ([], [], "No row has a value for “defect”"),
        ([np.nan] * 3, "abc", "No row has a value for “defect”"),
        ([1, 1, 1], "abc", "Only one class"),
        ([0, 1, 0, 1], "aabb", "Too few groups: the labels come from 2"),
        ([0, 0, 1, 1], "abcc", "“mouldy” occurs in only one"),
    ],
)
def test_labels_that_cannot_be_validated_are_refused(pipeline, kernels, classes, groups, cause):
    with pytest.raises(BadInputError, match=cause):
        train(pipeline, kernels(classes, list(groups)))


@pytest.mark.parametrize(
    ("recipe", "options", "cause"),
    [
        ("forest", {}, "no recipe “forest”"),
        ("auto", {"components": 3}, "no option “components”"),
        ("pca-mlp", {"components": 0}, "from 1 to 65"),
    ],
)
def test_unknown_recipes_and_options_are_refused(pipeline, kernels, recipe, options, cause):
    with pytest.raises(BadInputError, match=cause):
        train(pipeline, kernels(), recipe, options)


def test_a_numeric_target_or_a_missing_measurement_is_refused(pipeline, kernels):
    dataset = kernels()
    with pytest.raises(BadInputError, match="“protein” holds numbers"):
        train(pipeline, changed(dataset, targets=[Target("protein", "%")]))
    holed = Features(dataset.features.values * [1, np.nan, 1, 1], dataset.features.columns)
    with pytest.raises(BadInputError, match="values of “Hue” are not numbers"):
        train(pipeline, changed(dataset, features=holed))


def test_progress_rises_and_can_cancel(pipeline, kernels):
    fractions = []

    def progress(fraction, text):
        fractions.append(fraction)
        if fraction > 0.4:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        train(pipeline, kernels(), progress=progress)
    assert len(fractions) > 2
    assert fractions == sorted(fractions)
