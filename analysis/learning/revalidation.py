"""Held-out scores for a trained model of objects, on its training scans as they are measured today."""

import numpy as np

from analysis.learning.classification import cross_validate
from analysis.learning.dataset import Dataset
from analysis.learning.model import Model, Progress
from analysis.learning.steps import fit_temperature
from analysis.learning.validation_scores import ValidationScores
from analysis.pipeline import pipelines


def score_remeasured(model: Model, trained: Dataset, fresh: Dataset, progress: Progress) -> ValidationScores:
    """Cross-validate the model's recipe: fit each fold on `trained`, and score its groups' rows of `fresh`.

    `trained` is the model's own dataset, and `fresh` has the same groups and classes. Fitting on `fresh`
    would score a model that has learned the new outlines, which this one has not.
    """
    estimator = pipelines()[model.pipeline].recipe(model.recipe).estimator(seed=model.seed, **model.options)
    X, y = trained.features.values.astype(np.float64), trained.values[:, 0].astype(np.intp)
    fold_of_row, class_count = estimator.folds(y, trained.groups), len(model.targets[0].classes)
    held = cross_validate(estimator, X, y, trained.groups, fold_of_row, class_count, model.columns, progress)

    classes = fresh.values[:, 0].astype(np.intp)
    probabilities, scored = np.zeros((len(fresh), class_count)), np.zeros(len(fresh), bool)
    for fold, step in held.steps.items():
        in_fold = fold_of_row == fold
        rows = np.isin(fresh.groups, trained.groups[in_fold]) & np.isin(classes, y[~in_fold])
        if rows.any():
            probabilities[rows], scored[rows] = step(fresh.features.values[rows].astype(np.float64)), True
    probabilities = probabilities[scored]
    if estimator.calibrate:
        probabilities = fit_temperature(held.probabilities[held.scored], y[held.scored])(probabilities)
    return ValidationScores.compact(probabilities, classes[scored], fresh.groups[scored])
