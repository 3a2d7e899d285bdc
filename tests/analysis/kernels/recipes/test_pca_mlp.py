import numpy as np
import pytest
import torch
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from analysis.kernels.recipes.pca_mlp import MlpBatch, PcaMlp, TrainingTensors
from analysis.learning.splits import TRAINING, three_way_split


@pytest.fixture(scope="module")
def rings():
    """Two classes that no straight line parts, in 65 descriptors of three factors, and a 66th that tells."""
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(600, 3))
    y = (np.hypot(factors[:, 0], factors[:, 1]) > 1.2).astype(int)
    X = factors @ rng.normal(size=(3, 65)) + rng.normal(0, 0.05, (600, 65))
    return np.column_stack([X, y]), y


@pytest.fixture(scope="module")
def fitted(rings):
    return PcaMlp().fit(*rings)


def test_kaiser_keeps_the_components_that_scikit_learn_finds_in_the_training_rows(rings, fitted):
    X, y = rings
    pca = PCA(3).fit(scale(X[three_way_split(np.arange(len(y)), 0, y) == TRAINING, :65]))
    percents = [float(row[2]) for row in fitted.tables_[0]["rows"]]
    assert percents == pytest.approx(100 * pca.explained_variance_ratio_, abs=0.01)
    assert fitted.tables_[1]["rows"][0][0] == f"X{np.abs(pca.components_[0]).argmax()}"


def test_the_best_of_thirty_topologies_on_validation_is_chosen_and_learns_a_curve(fitted):
    rows = fitted.tables_[2]["rows"]
    (chosen,) = (row for row in rows if "chosen" in row[0])
    assert [row[0].split()[1] for row in rows] == [f"3-{width}-1" for width in range(1, 31)]
    assert float(chosen[3]) == min(float(row[3]) for row in rows)
    assert float(chosen[6]) > 93 > float(rows[0][6])


def test_only_the_papers_descriptors_are_read(rings, fitted):
    X, _ = rings
    np.testing.assert_array_equal(fitted.predict_proba(X), fitted.predict_proba(X[:, :65]))


def test_a_fixed_count_of_components_and_a_single_group_are_honoured(rings):
    variance, _, networks = PcaMlp(components=5).fit(*rings, groups=np.zeros(600)).tables_
    assert len(variance["rows"]) == 5
    assert "too few groups" in networks["note"]


def test_gradients_agree_with_autograd():
    rng = np.random.default_rng(0)
    cases = TrainingTensors.of(rng.normal(size=(20, 4)), rng.random((20, 3)))
    batch = MlpBatch(4, [2, 5], 3, seed=0)
    weights = batch.weights.clone().requires_grad_()
    (expected,) = torch.autograd.grad(batch.errors(weights, cases).sum(), weights)
    torch.testing.assert_close(batch.gradients(batch.weights, cases), expected)
