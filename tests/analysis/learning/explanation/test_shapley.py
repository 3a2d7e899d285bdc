import numpy as np
import pytest
import shap
import torch
from torch import nn

from analysis.learning.explanation.ranking import jaccard
from analysis.learning.explanation.shapley import shap_values
from analysis.learning.steps import Activation, Affine, Chain, Join, Select
from analysis.learning.training import train
from analysis.pipeline import pipelines
from analysis.simulate.rice import BAND_SIGMA_NM, TRUE_BANDS_NM, simulate_paddy
from analysis.spectra.steps import Convolve, LogSpread, Msc, SavitzkyGolay, Similarity, Snv
from benchmarks.spectra_sets import paddy_dataset

SPECTRA = pipelines()["spectra"]
RNG = np.random.default_rng(0)
REFERENCE = np.sin(np.arange(24) / 3) + 2
ROWS = REFERENCE + RNG.normal(0, 0.3, (3, 24))
LANDMARKS = REFERENCE + RNG.normal(0, 0.3, (5, 24))
STEPS = {
    "snv": Snv(),
    "spread": LogSpread(),
    "range": Select(np.arange(3, 9)),
    "msc": Msc(REFERENCE, degree=2),
    "derivative": SavitzkyGolay(7, 1),
    "convolution": Convolve(RNG.normal(size=(3, 2, 4)), RNG.normal(size=4), stride=2),
    "joined": Join((Snv(), Chain((SavitzkyGolay(5, 2), Snv())))),
    **{shape: Similarity(LANDMARKS, shape, 0.1) for shape in ("rbf", "matern", "poly", "square")},
}


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
def test_each_rule_adds_up_and_matches_numerical_integration(step):
    values = shap_values(step, ROWS, REFERENCE)
    np.testing.assert_allclose(values.sum(axis=1), step(ROWS) - step(REFERENCE[None]), atol=1e-8)

    offsets, nudges = ROWS[0] - REFERENCE, 1e-5 * np.eye(24)
    points = REFERENCE + (np.arange(50)[:, None] + 0.5) / 50 * offsets
    slopes = np.mean([(step(point + nudges) - step(point - nudges)) / 2e-5 for point in points], axis=0)
    np.testing.assert_allclose(values[0], slopes * offsets[:, None], atol=0.005 * np.abs(values).max())


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
def test_the_reference_itself_has_nothing_to_explain(step):
    assert not shap_values(step, REFERENCE[None], REFERENCE).any()


@pytest.mark.filterwarnings("ignore::DeprecationWarning:shap")
def test_a_networks_values_are_the_shap_librarys():
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(24, 40), nn.ReLU(), nn.Linear(40, 2))
    hidden, output = (
        Affine(layer.weight.T.detach().double().numpy(), layer.bias.detach().double().numpy())
        for layer in network[::2]
    )
    frozen = Chain((hidden, Activation("relu"), output))
    rows, reference = torch.tensor(ROWS).float(), torch.tensor(REFERENCE[None]).float()

    sampled = shap.GradientExplainer(network, reference).shap_values(rows, nsamples=2000, rseed=0)
    np.testing.assert_allclose(
        shap_values(frozen, ROWS, REFERENCE), sampled, atol=0.03 * np.abs(sampled).max()
    )
    deep = shap.DeepExplainer(network, reference).shap_values(rows)
    np.testing.assert_allclose(shap_values(frozen, ROWS, REFERENCE, stretches=1), deep, atol=1e-6)


@pytest.fixture(scope="module")
def paddy():
    return paddy_dataset(simulate_paddy(120))


def test_plsrs_values_are_kernel_shaps(paddy):
    model, X = train(SPECTRA, paddy, "plsr"), paddy.features.values.astype(float)
    explainer = shap.KernelExplainer(model.heads[0].predictor, X.mean(axis=0, keepdims=True))
    ours = model.explain(paddy.features.take([0]))
    np.testing.assert_allclose(
        ours.contributions, explainer.shap_values(X[0], l1_reg=0, silent=True), atol=1e-6
    )
    np.testing.assert_allclose(ours.baseline, explainer.expected_value)


@pytest.mark.parametrize("recipe", ["auto", "plsr", "svr-multi", "bpnn-multi", "cnn-multi"])
def test_shap_finds_the_simulated_bands_and_explains_a_sample(paddy, recipe):
    model = train(SPECTRA, paddy, recipe)
    for ranking in model.report["shap"]["targets"]:
        top_nm = np.array([band["wavelength_nm"] for band in ranking["top"]])
        near = np.abs(top_nm[:, None] - TRUE_BANDS_NM[ranking["target"]]) < 2 * BAND_SIGMA_NM
        assert near[:3].any(axis=1).all()
        assert near.any(axis=0).all()
        assert ranking["top"][0]["refits_in_top"] == 6

    replicates = paddy.features.take([3, 4])
    explanation = model.explain(replicates)
    total = explanation.baseline + explanation.contributions.sum(axis=0)
    np.testing.assert_allclose(total, model.predict(replicates).values[0], atol=1e-5)


def test_jaccard_is_the_shared_part_of_the_union():
    assert jaccard([984, 1137, 1681], [1681, 984, 1200, 1407]) == 2 / 5
