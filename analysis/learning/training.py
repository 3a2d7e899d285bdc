"""Train a model from a dataset and a recipe's name."""

import time
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any, cast

import numpy as np

from analysis.errors import BadInputError
from analysis.learning.chosen_test_set import ChosenTestSet
from analysis.learning.dataset import Dataset
from analysis.learning.domain import fit_domain
from analysis.learning.domain_checks import check_finite
from analysis.learning.estimator import Classifier
from analysis.learning.model import Model, Progress, TrainedHead
from analysis.learning.report import Report
from analysis.learning.splits import group_folds
from analysis.pipeline import Lazy, Pipeline

_train_classifier = Lazy("analysis.learning.classification:train_classifier")
_train_regressor = Lazy("analysis.learning.regression:train_regressor")
CANARY_ROWS = 8


def train(
    pipeline: Pipeline,
    dataset: Dataset,
    recipe: str = "auto",
    options: Mapping[str, int | str] | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    test: ChosenTestSet | None = None,
) -> Model:
    """Validate a recipe with each group kept whole, then fit it on all rows but those of `test`."""
    if test:
        return test.score(train(pipeline, test.withhold(dataset), recipe, options, seed, progress), dataset)
    started = time.perf_counter()
    options = dict(options or {})
    pipeline.recipe(recipe).check_options(options)
    estimator = pipeline.recipe(recipe).estimator(seed=seed, **options)
    classifies = isinstance(estimator, Classifier)
    _check_targets(dataset, recipe, classifies)
    known = dataset.known(dataset.targets)
    check_finite(known.features)

    learn = _train_classifier if classifies else _train_regressor
    # A calibration gets every row, since its report refers to them by number.
    tasks = [known.known([target]) for target in known.targets] if classifies else [dataset]
    by_name = not pipeline.labels_objects
    learned: list[TrainedHead] = [
        learn(estimator, task, by_name, seed, _task_progress(progress, done, len(tasks)))
        for done, task in enumerate(tasks)
    ]

    X = known.features.values.astype(np.float64)
    domain = learned[0].domain or fit_domain(X, np.zeros(len(X), np.intp), group_folds(known.groups, 5, seed))
    # The canary rows are blends: they exercise the model as real rows do, without disclosing any.
    blends = np.random.default_rng(seed).integers(len(X), size=(CANARY_ROWS, 5))
    return Model(
        pipeline=pipeline.key,
        pipeline_version=pipeline.version,
        outline_method=pipeline.outline_method,
        recipe=recipe,
        options=options,
        seed=seed,
        targets=dataset.targets,
        columns=dataset.features.columns,
        mm_per_px=dataset.features.mm_per_px,
        ignores_profiles=dataset.features.profile_ignored,
        report=_renumber_rows(_merge_reports(known, learned, time.perf_counter() - started), dataset),
        dataset_digest=dataset.digest(),
        libraries={name: version(name) for name in ("numpy", "scikit-learn", "torch")},
        heads=tuple(part.head for part in learned),
        domain=domain,
        shift=learned[0].shift,
        canary=(X[blends].sum(axis=1) + X.mean(axis=0)) / 6,
        validation_scores=learned[0].validation_scores,
    )


def _check_targets(dataset: Dataset, recipe: str, classifies: bool) -> None:
    if not dataset.targets:
        raise BadInputError("There is no target to train on.")
    for target, values in zip(dataset.targets, dataset.values.T, strict=True):
        if np.isnan(values).all():
            raise BadInputError(f"No row has a value for “{target.name}”, so there is nothing to train on.")
        if bool(target.classes) != classifies:
            predicts, holds = ("classes", "numbers") if classifies else ("numbers", "classes")
            raise BadInputError(
                f"The recipe “{recipe}” predicts {predicts}, but “{target.name}” holds {holds}."
            )


def _task_progress(progress: Progress | None, done: int, tasks: int) -> Progress:
    return lambda fraction, text: progress((done + fraction) / tasks, text) if progress else None


def _renumber_rows(report: Report, dataset: Dataset) -> Report:
    """Renumber the held-out predictions from the rows that have a value to the rows of the whole dataset."""
    known_rows = {
        target.name: np.flatnonzero(~np.isnan(values))
        for target, values in zip(dataset.targets, dataset.values.T, strict=True)
    }
    for prediction in report.get("held_out", []):
        prediction["row"] = int(known_rows[prediction["target"]][prediction["row"]])
    return report


def _merge_reports(dataset: Dataset, learned: Sequence[TrainedHead], seconds: float) -> Report:
    report: dict[str, Any] = {
        key: [] for key in ("classification", "regression", "outliers", "tables", "findings")
    }
    for part in learned:
        for key, value in part.report.items():
            report[key] = report.get(key, []) + value if isinstance(value, list) else value
    report["importance"] = learned[0].report.get("importance", [])  # rankings do not add up across targets
    report |= {"rows": len(dataset), "groups": len(np.unique(dataset.groups)), "seconds": seconds}
    return cast(Report, report)
