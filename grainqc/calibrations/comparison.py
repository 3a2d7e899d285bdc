"""The recipes of one run, side by side. They shared a dataset and a split."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.http import FileResponse
from django.utils.translation import gettext as _

from analysis.learning.report import ClassificationFigures, Report
from grainqc.calibrations.fit_charts import SETS
from grainqc.calibrations.models import ModelVersion, TrainingRun
from grainqc.common.errors import ConflictError
from grainqc.common.exports import download_records

NUMBER_FIGURES = ("n", "r", "rmse", "bias", "sep", "rpd")


def recommended(versions: Sequence[ModelVersion]) -> ModelVersion | None:
    """Return the version with the lowest validation loss over all targets; in a tie, the first.

    The test set is not used, so that its figures stay unbiased.
    """
    return min(versions, key=lambda version: _validation_loss(version.report), default=None)


def _validation_loss(report: Report) -> float:
    """Return the product of the validation RMSEs, minus the sum of the balanced accuracies.

    A product is used so that no target dominates because of its unit.
    """
    loss = 1.0
    for figures in report["regression"]:
        loss *= figures["validation"]["rmse"] or 1
    return loss - sum(figures["balanced_accuracy"] for figures in report["classification"])


def comparison_records(versions: Sequence[ModelVersion]) -> list[dict[str, Any]]:
    """Return a record for each model, target and set; for classifiers, also for each class.

    The versions should be those of one run, which share a dataset and a split.
    """
    best = recommended(versions)
    return [
        {"model": version.pk, "recipe": version.recipe, "recommended": version == best}
        | record
        | {"simulated": version.simulated}
        for version in versions
        for record in _records(version.report)
    ]


def comparison_download(run: TrainingRun, file_format: str) -> FileResponse:
    if not (records := comparison_records(list(run.versions.order_by("id")))):
        raise ConflictError(_("This run has made no model."))
    return download_records(f"{run.purpose} comparison", file_format, records)


def _records(report: Any) -> Iterator[dict[str, Any]]:
    for figures in report["regression"]:
        for name in SETS:
            yield (
                {"target": figures["target"], "unit": figures["unit"], "set": name}
                | {figure: figures[name][figure] for figure in NUMBER_FIGURES}
                | {"seconds": figures["seconds"], "grade": figures["grade"]}
            )
    seconds = report.get("fold_seconds", {}).get("value")
    for name, key in (("cross_validation", "classification"), ("test", "test_set")):
        for figures in report.get(key, ()):
            for record in _class_records(figures):
                yield {"target": figures["target"], "set": name} | record | {"seconds": seconds}


def _class_records(figures: ClassificationFigures) -> Iterator[dict[str, Any]]:
    yield {"figure": "accuracy", "class": "", **figures["accuracy"]}
    for one in figures["classes"]:
        yield {"figure": "precision", "class": one["name"], **one["precision"]}
        yield {"figure": "recall", "class": one["name"], **one["recall"]}
