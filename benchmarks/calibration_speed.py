"""Each recipe and its SHAP ranking against the plain way, on 282 simulated spectra of 200 bands.

Times are CPU seconds on one thread. Errors come from 2,000 further simulated samples, since 47 test rows
could not show a difference of 3%; they compare two methods and say nothing of real rice.
Name recipes as arguments to run only those; `large` trains `auto` on 10,000 spectra.
"""

import resource
import sys
import time
import warnings
from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np
import shap
import torch
from numpy.typing import NDArray
from sklearn.cross_decomposition import PLSRegression
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.multioutput import MultiOutputRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from threadpoolctl import threadpool_limits
from torch import nn

from analysis.learning.explanation.shapley import shap_values
from analysis.learning.frozen import Step
from analysis.learning.training import train
from analysis.pipeline import pipelines
from analysis.simulate.rice import simulate_paddy
from analysis.spectra.networks import bpnn_layers, cnn_layers
from benchmarks.spectra_sets import paddy_dataset, rmse
from benchmarks.timing import print_ratio

SAMPLES, TRAINING_ROWS, VALIDATION_ROWS = 282, 188, 47
EXPLAINED_ROWS = 4  # KernelExplainer's time is proportional to the rows, so these few are scaled to all
# The paper's epochs and batch size. It does not give the CNN's epochs, so those are a modest guess.
NETWORKS = {"bpnn": (bpnn_layers, 5000, 32), "cnn": (cnn_layers, 1000, 16)}

Predict = Callable[[NDArray], NDArray]


def timed(job: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    start = time.process_time()
    return job(*arguments), time.process_time() - start


def plain_fit(family: str, X: NDArray, y: NDArray) -> Predict:
    inputs, outputs = StandardScaler().fit(X), StandardScaler().fit(y)
    X, y = inputs.transform(X), outputs.transform(y)
    predict = plain_network(family, X, y) if family in NETWORKS else plain_search(family, X, y)
    return lambda rows: outputs.inverse_transform(predict(inputs.transform(rows)))


def plain_search(family: str, X: NDArray, y: NDArray) -> Predict:
    grid: dict[str, Any] = {"n_components": range(1, 21)}
    estimator = PLSRegression()
    if family == "svr":
        # Two mercies: the paper's two gammas are one on scaled spectra, and large C is cut short.
        grid = {"estimator__kernel": ["linear", "rbf", "poly"], "estimator__C": 10.0 ** np.arange(-7, 8)}
        estimator = MultiOutputRegressor(SVR(max_iter=50_000))
    return GridSearchCV(estimator, grid, cv=10, scoring="neg_mean_squared_error").fit(X, y).predict


def plain_network(family: str, X: NDArray, y: NDArray) -> Predict:
    """Our layers, trained for a fixed number of epochs, keeping the best on the validation set."""
    layers, epochs, batch_rows = NETWORKS[family]
    torch.manual_seed(0)
    network = nn.Sequential(
        *(part for layer in layers(X.shape[1], y.shape[1]) for part in (layer, nn.ReLU()))
    )[:-1]
    optimiser = torch.optim.Adam(network.parameters(), lr=0.001)
    inputs, values = torch.tensor(X).float(), torch.tensor(y).float()
    best, least = network, np.inf
    for _ in range(epochs):
        for batch in torch.randperm(TRAINING_ROWS).split(batch_rows):
            optimiser.zero_grad()
            nn.functional.mse_loss(network(inputs[batch]), values[batch]).backward()
            optimiser.step()
        loss = nn.functional.mse_loss(network(inputs[TRAINING_ROWS:]), values[TRAINING_ROWS:]).item()
        if loss < least:
            best, least = deepcopy(network), loss
    return lambda rows: best(torch.tensor(rows).float()).detach().numpy()


def compare_fits(recipe: str, X: NDArray, y: NDArray) -> None:
    rows = slice(TRAINING_ROWS + VALIDATION_ROWS)
    estimator = pipelines()["spectra"].recipe(recipe).estimator().fit(X[:30], y[:30])  # loads its libraries
    ours, our_seconds = timed(estimator.fit, X[rows], y[rows])
    # A plain single-task model costs the same for each target, so the last one stands for all three.
    targets = [0, 1, 2] if recipe.endswith("-multi") else [2]
    predict, seconds = timed(plain_fit, recipe.removesuffix("-multi"), X[rows], y[rows][:, targets])
    print_ratio(f"{recipe}, tuned and fitted", seconds * 3 / len(targets), our_seconds)
    fresh, truth = X[SAMPLES:], y[SAMPLES:, targets]
    ratios = rmse(truth, ours.predict(fresh)[:, targets]) / rmse(truth, predict(fresh))
    print(f"{recipe}, test error over the plain way's: {ratios.round(3)}")


def compare_rankings(recipe: str, predictor: Step, X: NDArray) -> None:
    reference = X.mean(axis=0)
    ours, our_seconds = timed(shap_values, predictor, X, reference)
    explainer = shap.KernelExplainer(predictor, reference[None])
    theirs, seconds = timed(lambda: explainer.shap_values(X[:EXPLAINED_ROWS], l1_reg=0, silent=True))
    print_ratio(f"{recipe}, SHAP", seconds * len(X) / EXPLAINED_ROWS, our_seconds)
    agreement = np.corrcoef(theirs.ravel(), ours[:EXPLAINED_ROWS].ravel())[0, 1]
    print(f"{recipe}, correlation with KernelExplainer's values: {agreement:.4f}")


def main(recipes: list[str]) -> None:
    spectra = pipelines()["spectra"]
    if recipes == ["large"]:
        _, seconds = timed(train, spectra, paddy_dataset(simulate_paddy(10_000)))
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"auto on 10,000 spectra: {seconds:.0f} s, {peak_mb:.0f} MB at most")
        return
    dataset = paddy_dataset(simulate_paddy(SAMPLES + 2000))
    X = dataset.features.values.astype(np.float64)
    for recipe in recipes or [recipe.name for recipe in spectra.recipes]:
        if recipe != "auto":
            compare_fits(recipe, X, dataset.values)
        model, seconds = timed(train, spectra, dataset.take(np.arange(SAMPLES)), recipe)
        print(f"{recipe}, all of training (eight fits, intervals, SHAP and its stability): {seconds:.2f} s")
        compare_rankings(recipe, model.heads[0].predictor, X[:SAMPLES])


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    torch.set_num_threads(1)
    with threadpool_limits(1):
        main(sys.argv[1:])
