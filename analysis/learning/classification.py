"""Training and validating a recipe on one categorical target."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from analysis.errors import BadInputError
from analysis.features import Column
from analysis.learning.class_figures import figures
from analysis.learning.dataset import Dataset, mean_by_name
from analysis.learning.domain import fit_domain
from analysis.learning.estimator import Classifier
from analysis.learning.frozen import Matrix, Step
from analysis.learning.importance import loss_increases, ranked
from analysis.learning.model import Head, Learned, Progress, calls
from analysis.learning.report import ClassificationFigures
from analysis.learning.splits import group_folds
from analysis.learning.steps import Affine, Chain, Temper

FOLDS = 5
MIN_GROUPS = 3
FEW_EXAMPLES = 20
TEMPERATURES = np.geomspace(0.5, 16, 61)


def learn(estimator: Classifier, dataset: Dataset, by_name: bool, seed: int, progress: Progress) -> Learned:
    """Cross-validate by group, then fit on all rows. With `by_name`, the rows of a name are one case."""
    (target,) = dataset.targets
    X, y = dataset.features.values.astype(np.float64), dataset.values[:, 0].astype(np.intp)
    groups, columns, class_count = dataset.groups, dataset.features.columns, len(target.classes)
    _check_classes(dataset, y)
    cases = _first_row_of_each_name(dataset, y) if by_name else np.arange(len(y))

    fold_of_row = group_folds(groups, FOLDS, seed, y)
    probabilities, fold_steps = held_out(
        estimator,
        X,
        y,
        groups,
        fold_of_row,
        class_count,
        columns,
        lambda done, text: progress(0.75 * done, text),
    )
    if by_name:
        probabilities = mean_by_name(probabilities, dataset.names)
    # A row whose class the fold's model never saw says nothing about the final model, which has.
    scored = np.zeros(len(y), bool)
    for fold in fold_steps:
        scored |= (fold_of_row == fold) & np.isin(y, y[fold_of_row != fold])
    result = figures(target, y[cases], calls(probabilities[cases]), groups[cases], scored[cases])

    progress(0.75, "Measuring importance")
    sets, rng = estimator.importance_sets(columns), np.random.default_rng(seed)
    increases = [
        loss_increases(step, X[rows], y[rows], sets, rng)
        for fold, step in fold_steps.items()
        if (rows := scored & (fold_of_row == fold)).any()
    ]

    progress(0.85, "Training on all rows")
    final = clone(estimator).fit(X, y, groups, columns)
    calibration = [_best_temper(probabilities[scored], y[scored])] if estimator.calibrate else []
    report = {
        "validation": (
            f"{len(fold_steps)}-fold cross-validation keeping each of {len(np.unique(groups))} groups whole"
            f"{', with one answer per sample' if by_name else ''}."
        ),
        "classification": [result],
        "importance": ranked(list(sets), increases),
        "tables": final.tables_,
        "findings": _findings(result),
    }
    head = Head((target.name,), _for_all_classes(final, class_count, calibration))
    return Learned(head, report, fit_domain(X, y, fold_of_row))


def held_out(
    estimator: Classifier,
    X: Matrix,
    y: NDArray[np.intp],
    groups: NDArray[Any],
    fold_of_row: NDArray[np.intp],
    class_count: int,
    columns: Sequence[Column] = (),
    progress: Progress = lambda done, text: None,
) -> tuple[Matrix, dict[int, Step]]:
    """Each row's probabilities from a fit without its fold, and those fits.

    Rows of a negative fold are only trained on. They, and a fold that leaves one class, get NaN.
    """
    probabilities, steps = np.full((len(X), class_count), np.nan), {}
    folds = np.unique(fold_of_row[fold_of_row >= 0]).tolist()
    for done, fold in enumerate(folds):
        progress(done / len(folds), f"Validating, fold {done + 1} of {len(folds)}")
        held = fold_of_row == fold
        if len(np.unique(y[~held])) > 1:
            fitted = clone(estimator).fit(X[~held], y[~held], groups[~held], columns)
            steps[fold] = _for_all_classes(fitted, class_count)
            probabilities[held] = steps[fold](X[held])
    return probabilities, steps


def _for_all_classes(fitted: Classifier, class_count: int, calibration: Sequence[Step] = ()) -> Step:
    """Gives a probability of 0 to the classes that had no row."""
    place = Affine(np.eye(class_count)[fitted.classes_], np.zeros(class_count))
    return Chain((fitted.frozen_, *calibration, place))


def _best_temper(probabilities: Matrix, y: NDArray[np.intp]) -> Temper:
    """Tempering changes no call, so fitting it on the held-out rows leaves their figures honest."""

    def loss(temper: Temper) -> float:
        tempered = temper(probabilities)
        # One imagined mistake, so that a few easy rows cannot buy certainty.
        return -np.log(tempered[np.arange(len(y)), y]).sum() - np.log(1 - tempered.max(axis=1).mean() + 1e-12)

    return min((Temper(float(temperature)) for temperature in TEMPERATURES), key=loss)


def _check_classes(dataset: Dataset, y: NDArray[np.intp]) -> None:
    (target,) = dataset.targets
    group_counts = {
        target.classes[label]: len(np.unique(dataset.groups[y == label])) for label in np.unique(y)
    }
    if len(group_counts) == 1:
        raise BadInputError(
            f"Only one class of “{target.name}” has examples (“{target.classes[y[0]]}”); training needs two."
        )
    if (groups := len(np.unique(dataset.groups))) < MIN_GROUPS:
        raise BadInputError(
            f"Too few groups: the labels come from {groups}, and validation, which keeps each group whole, "
            f"needs at least {MIN_GROUPS}."
        )
    if sum(count > 1 for count in group_counts.values()) < 2:
        lone = next(name for name, count in group_counts.items() if count == 1)
        raise BadInputError(
            f"Too few groups: validation needs two classes that each occur in two or more groups, "
            f"and “{lone}” occurs in only one."
        )


def _first_row_of_each_name(dataset: Dataset, y: NDArray[np.intp]) -> NDArray[np.intp]:
    _, first, name_of_row = np.unique(dataset.names, return_index=True, return_inverse=True)
    for what, values in (("class", y), ("group", dataset.groups)):
        if (differs := values != values[first][name_of_row]).any():
            raise BadInputError(f"“{dataset.names[differs][0]}” is given more than one {what}.")
    return first


def _findings(result: ClassificationFigures) -> list[str]:
    findings = []
    for one in result["classes"]:
        name, recall = one["name"], one["recall"]
        if not one["groups"]:
            findings.append(f"“{name}” has no examples, so the model never calls it.")
        elif not recall["n"]:
            findings.append(f"“{name}” was learned but not validated: its examples come from too few groups.")
        elif recall["n"] < FEW_EXAMPLES:
            findings.append(f"“{name}” was validated on only {recall['n']}, so its figures are rough.")
        elif recall["high"] < 0.5:
            findings.append(f"The model misses most examples of “{name}”.")
    commonest = max(one["recall"]["n"] for one in result["classes"]) / result["accuracy"]["n"]
    if result["accuracy"]["low"] <= commonest and result["balanced_accuracy"] < 0.7:
        findings.append("The model is not clearly better than always calling the commonest class.")
    if undecided := result["accuracy"]["n"] - int(np.sum(result["confusion"])):
        findings.append(
            f"{undecided} tied answers count as wrong, and are in no cell of the confusion matrix."
        )
    return findings
