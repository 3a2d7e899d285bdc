"""Error and training time of the kernel recipes on the public wheat and coffee, with whole photos held out.

Pictures are read, and models trained, saved and loaded, as `fit` and `apply` do it. Name recipes as
arguments to score others than `auto`.
"""

import sys
import tempfile
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.inspection import permutation_importance
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedGroupKFold

from analysis.extraction import File
from analysis.kernels.pipeline import PIPELINE
from analysis.kernels.recipes.pca_mlp import PAPER_DESCRIPTORS
from analysis.learning.dataset import Dataset, Target
from analysis.learning.explanation.ranking import ROWS_PER_FOLD
from analysis.learning.frozen import Matrix
from analysis.learning.metrics import grouped_rate
from analysis.learning.model import Model
from analysis.learning.training import train
from analysis.readers.tables import read_table
from benchmarks.public_data import PUBLIC_DATA
from benchmarks.timing import best_seconds, print_ratio


def read(index: Path) -> tuple[Dataset, NDArray[np.str_]]:
    table = read_table(File(index.name, index))
    files, labels, photos, folds = (
        table.texts(table.find(name)) for name in ("file", "label", "photo", "fold")
    )
    classes, values = np.unique_inverse(labels)
    target = Target("label", classes=tuple(classes.tolist()))
    features = PIPELINE.read_cases(PIPELINE, table, None)
    return Dataset(features, [target], values, photos, files), np.array(folds)


def score(dataset: Dataset, folds: NDArray[np.str_], recipe: str) -> float:
    """Prints the figures over the given folds, and returns the median training time."""
    probabilities = np.empty((len(dataset), len(dataset.targets[0].classes)))
    in_domain, training_seconds, predicting_seconds = np.empty(len(dataset), bool), [], 0.0
    for fold in np.unique(folds):
        held = dataset.take(folds == fold)
        with tempfile.TemporaryDirectory() as folder:
            train(PIPELINE, dataset.take(folds != fold), recipe).save(Path(folder) / "model")
            model = Model.load(Path(folder) / "model")
        started = time.perf_counter()
        predicted = model.predict(held.features, held.names)
        predicting_seconds += time.perf_counter() - started
        training_seconds.append(model.report["seconds"])
        probabilities[folds == fold], in_domain[folds == fold] = (
            predicted.probabilities["label"],
            predicted.in_domain,
        )
    print_errors(recipe, dataset, folds, probabilities)
    print(
        f"    {in_domain.mean():.1%} in domain; training takes {np.median(training_seconds):.1f} s, "
        f"predicting {1e6 * predicting_seconds / len(dataset):.0f} µs a kernel"
    )
    return float(np.median(training_seconds))


def print_errors(title: str, dataset: Dataset, folds: NDArray[np.str_], probabilities: Matrix) -> None:
    truth, called, certainty = dataset.values[:, 0], probabilities.argmax(axis=1), probabilities.max(axis=1)
    wrong = called != truth
    interval = grouped_rate(wrong, dataset.groups)
    overconfidence = np.bincount((10 * certainty).astype(int).clip(max=9), certainty - ~wrong)
    print(
        f"  {title}: error {wrong.mean():.1%} ({interval['low']:.1%}–{interval['high']:.1%}; by fold "
        f"{', '.join(f'{wrong[folds == fold].mean():.1%}' for fold in np.unique(folds))}), "
        f"balanced error {1 - balanced_accuracy_score(truth, called):.1%}, "
        f"calibration error {np.abs(overconfidence).sum() / len(truth):.1%}"
    )


def score_plain(dataset: Dataset, folds: NDArray[np.str_]) -> None:
    X, y = dataset.features.values[:, :PAPER_DESCRIPTORS], dataset.values[:, 0]
    probabilities = np.empty((len(dataset), len(dataset.targets[0].classes)))
    for fold in np.unique(folds):
        booster = HistGradientBoostingClassifier(random_state=0).fit(X[folds != fold], y[folds != fold])
        probabilities[folds == fold] = booster.predict_proba(X[folds == fold])
    print_errors("plain boosting on the paper's descriptors", dataset, folds, probabilities)


def train_plain(dataset: Dataset) -> None:
    """What `train` delivers, by scikit-learn's defaults: grouped validation, importance and a final fit."""
    X, y = dataset.features.values, dataset.values[:, 0]
    for kept, held in StratifiedGroupKFold().split(X, y, dataset.groups):
        booster = HistGradientBoostingClassifier(random_state=0).fit(X[kept], y[kept])
        permutation_importance(booster, X[held], y[held], n_repeats=1, max_samples=ROWS_PER_FOLD)
    HistGradientBoostingClassifier(random_state=0).fit(X, y)


def main(recipes: Sequence[str]) -> None:
    for name in ("wheat", "coffee"):
        started = time.perf_counter()
        dataset, folds = read(PUBLIC_DATA / "kernels" / name / "index.csv")
        microseconds = 1e6 * (time.perf_counter() - started) / len(dataset)
        print(f"{name}: {len(dataset)} kernels, extracted in {microseconds:.0f} µs each")
        score_plain(dataset, folds)
        plain_seconds = best_seconds(partial(train_plain, dataset.take(folds != folds[0])), 1)
        for recipe in recipes:
            print_ratio("    training", plain_seconds, score(dataset, folds, recipe))


if __name__ == "__main__":
    main(sys.argv[1:] or ["auto"])
