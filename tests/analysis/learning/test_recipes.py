"""The contract that every recipe of every pipeline keeps."""

import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone

from analysis.features import FeatureColumn, Features
from analysis.learning.dataset import Dataset, Target
from analysis.learning.model import Model
from analysis.learning.training import train
from analysis.pipeline import pipelines

ROWS = 48
FORM = Target("form", classes=("low", "high"))
# What a case of each pipeline looks like, and what is learned from it.
CASES = {
    "kernels": ([f"descriptor_{index}" for index in range(65)], [FORM]),
    "flour": ([f"feature_{index}" for index in range(21 * 55)], [FORM]),
    "spectra": ([f"{nm}" for nm in range(1000, 1200, 5)], [Target("protein", "%"), Target("moisture", "%")]),
}


def examples(key, seed):
    """Smooth rows with two factors, the first of which takes two levels."""
    headings, targets = CASES[key]
    rng = np.random.default_rng(seed)
    level = np.arange(ROWS) % 2
    factors = np.column_stack([level + rng.normal(0, 0.05, ROWS), rng.normal(0, 0.3, ROWS)])
    angles = np.arange(len(headings)) % 55 / 5  # a flour case repeats its 55 features for each tile
    X = 3 + factors @ [np.sin(angles), np.cos(angles / 2)] + rng.normal(0, 0.01, (ROWS, len(headings)))
    features = Features(X.astype(np.float32), tuple(map(FeatureColumn, headings)))
    groups = [f"lot-{row // 4}" for row in range(ROWS)]
    names = [f"sample-{row}" for row in range(ROWS)]
    return Dataset(features, targets, level if targets == [FORM] else 10 + factors, groups, names)


@pytest.mark.parametrize(
    ("key", "recipe"), [(key, recipe.name) for key, one in pipelines().items() for recipe in one.recipes]
)
def test_a_recipe_learns_and_its_model_survives_the_file(key, recipe, tmp_path):
    pipeline, new = pipelines()[key], examples(key, seed=1)
    assert clone(pipeline.recipe(recipe).estimator(seed=7)).get_params()["seed"] == 7

    trained = train(pipeline, examples(key, seed=0), recipe)
    trained.save(tmp_path / "model")
    model = Model.load(tmp_path / "model")
    assert model.report == json.loads(json.dumps(trained.report))
    assert "lot-" not in json.dumps(model.report)

    predicted = model.predict(new.features, new.names)
    np.testing.assert_allclose(predicted.values, trained.predict(new.features, new.names).values)
    assert (((predicted.values - new.values) ** 2).mean(axis=0) < 0.4 * new.values.var(axis=0)).all()
    for probabilities in predicted.probabilities.values():
        assert (probabilities >= 0).all()
        np.testing.assert_allclose(probabilities.sum(axis=1), 1)

    alone = model.predict(new.features.take([5]))
    np.testing.assert_allclose(alone.values[0], predicted.values[5], rtol=1e-5)
    assert predicted.in_domain.mean() > 0.7
    noise = np.random.default_rng(0).normal(0, 3, new.features.values.shape)
    assert not model.predict(replace(new.features, values=noise), new.names).in_domain.any()
