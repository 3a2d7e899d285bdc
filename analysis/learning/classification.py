"""Cross-validate and train a classification recipe on one categorical target."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit
from sklearn.base import clone

from analysis.errors import BadInputError
from analysis.features import FeatureColumn
from analysis.learning.dataset import Dataset, Target, mean_by_name
from analysis.learning.domain import fit_shift
from analysis.learning.estimator import FOLDS, Classifier
from analysis.learning.explanation.ranking import rank_importances
from analysis.learning.frozen import Matrix, Step
from analysis.learning.metrics import classification_figures
from analysis.learning.model import Head, Progress, TrainedHead, predicted_classes
from analysis.learning.report import ClassificationFigures, Duration, HeldOutPrediction
from analysis.learning.splits import MIN_GROUPS
from analysis.learning.steps import Affine, Chain, fit_temperature
from analysis.learning.validation_scores import ValidationScores

FEW_EXAMPLES = 20


class HeldOut(NamedTuple):
    """The out-of-fold predictions of a cross-validation."""

    probabilities: Matrix  # of each row, from a fit without its fold; NaN where there was none
    # False for a row whose class was missing from its fold's training rows. The final model is trained on
    # that class, so such a row says nothing about it.
    scored: NDArray[np.bool_]
    steps: dict[int, Step]  # those fits, by fold
    seconds: list[float]  # each fold's time to fit and predict


def train_classifier(
    estimator: Classifier, dataset: Dataset, by_name: bool, seed: int, progress: Progress
) -> TrainedHead:
    """Cross-validate by group, then fit on all rows. With `by_name`, the rows of a name are one case."""
    (target,) = dataset.targets
    X, y = dataset.features.values.astype(np.float64), dataset.values[:, 0].astype(np.intp)
    groups, columns, class_count = dataset.groups, dataset.features.columns, len(target.classes)
    _check_classes(dataset, y)
    cases = _first_row_of_each_name(dataset, y) if by_name else np.arange(len(y))

    def validate(fold_of_row: NDArray[np.intp], on_fold: Progress) -> tuple[HeldOut, ClassificationFigures]:
        held = cross_validate(estimator, X, y, groups, fold_of_row, class_count, columns, on_fold)
        if by_name:
            held = held._replace(probabilities=mean_by_name(held.probabilities, dataset.names))
        predicted = predicted_classes(held.probabilities[cases])
        return held, classification_figures(target, y[cases], predicted, groups[cases], held.scored[cases])

    fold_of_row = estimator.folds(y, groups)
    held, result = validate(fold_of_row, lambda done, text: progress(0.7 * done, text))
    report: dict[str, Any] = {
        "validation": _validation_sentence(len(held.steps), len(np.unique(groups)), by_name),
        "classification": [result],
        "findings": _findings(result),
        "fold_seconds": _mean_duration(held.seconds),
    }
    if (tested := estimator.test_rows(X, y, groups)).any():
        _, on_test = validate(np.where(tested, 0, -1), lambda *_: progress(0.7, "Predicting the test set"))
        report["test_set"] = [on_test]
    if by_name:
        samples = np.sort(cases[held.scored[cases]])
        report["held_out"] = _held_out_predictions(target, samples, y, held.probabilities, tested)

    progress(0.75, "Measuring importance")
    report["importance"] = rank_importances(
        [
            estimator.importance(step, X, y, rows, columns)
            for fold, step in held.steps.items()
            if (rows := held.scored & (fold_of_row == fold)).any()
        ]
    )

    progress(0.85, "Training on all samples")
    final = clone(estimator).fit(X, y, groups, columns)
    report["tables"] = final.tables_
    calibration = (
        [fit_temperature(held.probabilities[held.scored], y[held.scored])] if estimator.calibrate else []
    )
    head = Head((target.name,), _pad_classes(final, class_count, calibration))
    domain = estimator.domain(X, y, groups)
    if by_name:
        return TrainedHead(head, report, domain)
    calibrated, learned = held.probabilities[held.scored], final.classes_
    calibrated[:, learned] = Chain(tuple(calibration))(calibrated[:, learned])
    scores = ValidationScores.compact(calibrated, y[held.scored], groups[held.scored])
    return TrainedHead(head, report, domain, fit_shift(X, y, groups, fold_of_row), scores)


def cross_validate(
    estimator: Classifier,
    X: Matrix,
    y: NDArray[np.intp],
    groups: NDArray[Any],
    fold_of_row: NDArray[np.intp],
    class_count: int,
    columns: Sequence[FeatureColumn] = (),
    progress: Progress = lambda done, text: None,
) -> HeldOut:
    """Fit without each fold in turn, and predict that fold's rows.

    Rows with a negative fold are only trained on. Neither they, nor a fold whose training rows have a single
    class, are scored.
    """
    result = HeldOut(np.full((len(X), class_count), np.nan), np.zeros(len(X), bool), {}, [])
    folds = np.unique(fold_of_row[fold_of_row >= 0]).tolist()
    for done, fold in enumerate(folds):
        progress(done / len(folds), f"Validating, round {done + 1} of {len(folds)}")
        held, started = fold_of_row == fold, time.perf_counter()
        if len(np.unique(y[~held])) > 1:
            fitted = clone(estimator).fit(X[~held], y[~held], groups[~held], columns)
            result.steps[fold] = _pad_classes(fitted, class_count)
            result.probabilities[held] = result.steps[fold](X[held])
            result.scored[held] = np.isin(y[held], fitted.classes_)
            result.seconds.append(time.perf_counter() - started)
    return result


def _validation_sentence(folds: int, groups: int, by_name: bool) -> str:
    scheme = "Leave-one-group-out" if FOLDS < folds == groups else f"{folds}-fold"
    return (
        f"{scheme} cross-validation on {groups} groups. Each group was predicted by a model that did not "
        f"learn from it.{' Each sample counts once.' if by_name else ''}"
    )


def _mean_duration(seconds: Sequence[float]) -> Duration:
    """Return the mean of the timings with its 95% Student interval."""
    n, mean = len(seconds), float(np.mean(seconds))
    margin = float(stdtrit(n - 1, 0.975) * np.std(seconds, ddof=1) / np.sqrt(n)) if n > 1 else mean
    return {"value": mean, "low": max(mean - margin, 0.0), "high": mean + margin, "n": n}


def _held_out_predictions(
    target: Target,
    rows: NDArray[np.intp],
    y: NDArray[np.intp],
    probabilities: Matrix,
    tested: NDArray[np.bool_],
) -> list[HeldOutPrediction]:
    return [
        {
            "target": target.name,
            "row": int(row),
            "true": target.classes[y[row]],
            "called": target.class_name(called),
            "share": float(probabilities[row, y[row]]),
            "in_test_set": bool(tested[row]),
        }
        for row, called in zip(rows, predicted_classes(probabilities[rows]), strict=True)
    ]


def _pad_classes(fitted: Classifier, class_count: int, calibration: Sequence[Step] = ()) -> Step:
    """Return the fitted step with an output for every class; a class with no rows gets probability 0."""
    place = Affine(np.eye(class_count)[fitted.classes_], np.zeros(class_count))
    return Chain((fitted.frozen_, *calibration, place))


def _check_classes(dataset: Dataset, y: NDArray[np.intp]) -> None:
    (target,) = dataset.targets
    group_counts = {
        target.classes[label]: len(np.unique(dataset.groups[y == label])) for label in np.unique(y)
    }
    if len(group_counts) == 1:
        raise BadInputError(
            f"Only one class of “{target.name}” has examples: “{target.classes[y[0]]}”. Add examples of "
            "a second class."
        )
    if (groups := len(np.unique(dataset.groups))) < MIN_GROUPS:
        raise BadInputError(
            f"Too few groups: the labels come from {groups}, and validation needs at least {MIN_GROUPS}. "
            "Label samples from more lots."
        )
    if sum(count > 1 for count in group_counts.values()) < 2:
        lone = next(name for name, count in group_counts.items() if count == 1)
        raise BadInputError(
            f"Too few groups: “{lone}” occurs in only one. Validation needs two classes that each occur "
            "in two or more groups."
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
            findings.append(f"“{name}” has no examples, so the model never predicts it.")
        elif not recall["n"]:
            findings.append(f"“{name}” could not be validated. Label examples of it in more lots.")
        elif recall["n"] < FEW_EXAMPLES:
            findings.append(
                f"“{name}” was validated on only {recall['n']} examples, so its figures are uncertain."
            )
        elif recall["high"] < 0.5:
            findings.append(f"The model misses most examples of “{name}”.")
    commonest = max(one["recall"]["n"] for one in result["classes"]) / result["accuracy"]["n"]
    if result["accuracy"]["low"] <= commonest and result["balanced_accuracy"] < 0.7:
        findings.append("The model is not clearly better than always predicting the most common class.")
    if undecided := result["accuracy"]["n"] - int(np.sum(result["confusion"])):
        findings.append(
            f"{undecided} undecided predictions count as wrong. They are not in the confusion matrix."
        )
    return findings
