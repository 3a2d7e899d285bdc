"""Read validation reports: each target's grade, the comparison of recipes, and wavelength rankings."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.http import FileResponse
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from analysis.learning.explanation.ranking import jaccard
from analysis.learning.report import ClassificationFigures, Ranking, RegressionFigures, Report, SetFigures
from grainqc.calibrations.models import ModelVersion, TrainingRun
from grainqc.common.bulk import batches
from grainqc.common.errors import ConflictError
from grainqc.common.exports import download_records
from grainqc.samples.models import Sample

SET_LABELS = {
    "training": gettext_lazy("Training"),
    "validation": gettext_lazy("Validation"),
    "test": gettext_lazy("Test"),
    "cross_validation": gettext_lazy("Cross-validation"),
}

UNUSABLE = "unusable"

REGRESSION_METRICS = ("n", "r", "rmse", "bias", "sep", "rpd")

MULTI_TASK_SUFFIX = "-multi"  # a multi-task recipe is named after its single-task form, plus this

_STORED_VERDICT = re.compile(r": on unseen groups it errs by (.+), where samples vary by (.+)\.$")


@dataclass(frozen=True)
class TargetGrade:
    """What a model is good enough for on one target, according to its validation."""

    target: str
    grade: str  # a calibration's grade; for classes "usable" or "unusable"
    sentence: str


def set_figures(figures: RegressionFigures) -> dict[str, SetFigures]:
    """Return a target's figures on each set, in the order of `SET_LABELS`."""
    return {name: figures[name] for name in SET_LABELS}  # type: ignore[literal-required]


def split_sets(report: Report) -> tuple[str, ...]:
    """Return the sets that the samples were split into. A chosen test set leaves no validation set."""
    return ("training", "test") if "chosen_test_set" in report else ("training", "validation", "test")


def reword(sentence: str) -> str:
    """Return a verdict that release 0.1.0 stored in today's words, and any other sentence as it is."""
    return _STORED_VERDICT.sub(r". Typical error: \1. Spread of the lab values (SD): \2.", sentence)


def target_grades(report: Report) -> list[TargetGrade]:
    numbers = [
        TargetGrade(one["target"], one["grade"], reword(one["verdict"])) for one in report["regression"]
    ]
    return numbers + [_grade_classifier(figures) for figures in report["classification"]]


def chance_findings(report: Report) -> list[str]:
    """Return a sentence for each class target that the model predicts no better than chance."""
    grades = map(_grade_classifier, report["classification"])
    return [f"{one.target}: {one.sentence}" for one in grades if one.grade == UNUSABLE]


def _grade_classifier(figures: ClassificationFigures) -> TargetGrade:
    accuracy = figures["accuracy"]
    n, classes = accuracy["n"], sum(one["recall"]["n"] > 0 for one in figures["classes"])
    words = {"right": round((accuracy["value"] or 0) * n), "n": n}
    words |= {end: round(100 * accuracy[end]) for end in ("low", "high")}
    record = (
        _("In validation, %(right)d of %(n)d were predicted correctly (95%% interval: %(low)d–%(high)d%%).")
        % words
    )
    # Use the mean recall, so that always predicting the commonest class does not pass.
    lower_bound = figures["balanced_accuracy"] - ((accuracy["value"] or 0) - accuracy["low"])
    if classes and lower_bound > 1 / classes:
        return TargetGrade(figures["target"], "usable", _("Better than guessing. %s") % record)
    return TargetGrade(figures["target"], UNUSABLE, _("Unusable. %s Guessing could do as well.") % record)


def recommended_version(versions: Sequence[ModelVersion]) -> ModelVersion | None:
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


def recipe_comparison_records(versions: Sequence[ModelVersion]) -> list[dict[str, Any]]:
    """Return a record for each model, target and set; for classifiers, also for each class.

    The versions should be those of one run, which share a dataset and a split.
    """
    best = recommended_version(versions)
    return [
        {"model": version.pk, "recipe": version.recipe, "recommended": version == best}
        | record
        | {"simulated": version.simulated}
        for version in versions
        for record in _report_records(version.report)
    ]


def recipe_comparison_download(run: TrainingRun, file_format: str) -> FileResponse:
    if not (records := recipe_comparison_records(list(run.versions.order_by("id")))):
        raise ConflictError(_("This training run has no model."))
    return download_records(f"{run.purpose} comparison", file_format, records)


def _report_records(report: Any) -> Iterator[dict[str, Any]]:
    for figures in report["regression"]:
        for name in SET_LABELS:
            yield (
                {"target": figures["target"], "unit": figures["unit"], "set": name}
                | {figure: figures[name][figure] for figure in REGRESSION_METRICS}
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


@dataclass(frozen=True)
class WavelengthOverlap:
    """How far a recipe's single-task and multi-task forms agree on one target's top wavelengths."""

    recipe: str
    target: str
    jaccard: float
    shared_nm: list[float]


def wavelength_overlaps(versions: Iterable[ModelVersion]) -> Iterator[WavelengthOverlap]:
    ranked = {one.recipe: one.report["shap"]["targets"] for one in versions if "shap" in one.report}
    for recipe, rankings in ranked.items():
        for single, multi in zip(rankings, ranked.get(recipe + MULTI_TASK_SUFFIX, ()), strict=False):
            ours, theirs = ({band["wavelength_nm"] for band in one["top"]} for one in (single, multi))
            yield WavelengthOverlap(recipe, single["target"], jaccard(ours, theirs), sorted(ours & theirs))


def multitask_counterpart(version: ModelVersion) -> ModelVersion | None:
    """Return the multi-task model from the same run as a single-task one, or the reverse."""
    name = (
        version.recipe.removesuffix(MULTI_TASK_SUFFIX)
        if version.recipe.endswith(MULTI_TASK_SUFFIX)
        else version.recipe + MULTI_TASK_SUFFIX
    )
    return version.run.versions.filter(recipe=name).first() if version.run else None


def wavelength_ranking(version: ModelVersion, target: str) -> Ranking:
    return next(ranking for ranking in version.report["shap"]["targets"] if ranking["target"] == target)


def ranking_records(version: ModelVersion) -> list[dict[str, object]]:
    """Return a record for every band of every target, the most important first.

    Only the top bands have figures for how their rank varied over refits.
    """
    if not (shap := version.report.get("shap")):
        raise ConflictError(_("%s is not a calibration, so it has no wavelength ranking.") % version)
    records = []
    for ranking in shap["targets"]:
        top = {band["wavelength_nm"]: band for band in ranking["top"]}
        importance = dict(zip(shap["wavelengths_nm"], ranking["mean_abs"], strict=True))
        order = dict.fromkeys([*top, *sorted(importance, key=lambda nm: -importance[nm])])
        records += [
            {"target": ranking["target"], "rank": rank, "wavelength_nm": nm, "mean_abs_shap": importance[nm]}
            | {name: top.get(nm, {}).get(name) for name in ("best_rank", "worst_rank", "refits_in_top")}
            | {"refits": shap["refits"], "simulated": version.simulated}
            for rank, nm in enumerate(order, start=1)
        ]
    return records


def ranking_download(version: ModelVersion, file_format: str) -> FileResponse:
    return download_records(f"{version} wavelengths", file_format, ranking_records(version))


class DatasetRow(NamedTuple):
    """The sample behind one row of a frozen dataset."""

    name: str
    url: str = ""
    sample_id: int | None = None


def dataset_rows(run: TrainingRun | None, rows: Iterable[int]) -> dict[int, DatasetRow]:
    """Look up the sample of each row number in a report.

    An imported model has no run, so its rows are named by their numbers.
    """
    if not (run and run.dataset and run.dataset.row_samples):
        return {row: DatasetRow(_("Row %d") % (row + 1)) for row in rows}
    ids = {row: run.dataset.row_samples[row] for row in rows}
    found = (Sample.objects.filter(pk__in=batch).order_by() for batch in batches(ids.values()))
    codes = {pk: code for samples in found for pk, code in samples.values_list("pk", "code")}
    samples = reverse("sample-list")  # once: reversing a thousand URLs would take 40 ms
    return {row: DatasetRow(codes[pk], f"{samples}{pk}/", pk) for row, pk in ids.items()}
