"""The pages of training runs, models and schedules, and the figures that they show for each target."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.learning.report import ClassificationFigures, describe_rate
from analysis.pipeline import pipelines
from grainqc.accounts.authentication import current_user
from grainqc.calibrations.charts import (
    MAX_HEATMAP_SAMPLES,
    beeswarm_chart,
    fit_charts,
    importance_chart,
    misclassification_chart,
    shap_spectrum_chart,
)
from grainqc.calibrations.forms import ImportForm, TrainingForm
from grainqc.calibrations.models import ModelVersion, Schedule, TrainingRun
from grainqc.calibrations.selectors.reference_data import active_exclusions, suggested_training
from grainqc.calibrations.selectors.validation import (
    SET_LABELS,
    UNUSABLE,
    dataset_rows,
    multitask_counterpart,
    recommended_version,
    target_grades,
    wavelength_overlaps,
    wavelength_ranking,
)
from grainqc.calibrations.selectors.versions import champion_of, needs_revalidation
from grainqc.calibrations.services.import_export import import_uploaded_model, model_file_contents
from grainqc.calibrations.services.schedules import count_new_references
from grainqc.calibrations.services.training import start_training
from grainqc.calibrations.tables import training_set_listing
from grainqc.captures.models import Capture
from grainqc.captures.selectors import default_pipeline_key
from grainqc.common.roles import Role, role_required
from grainqc.common.templatetags.formatting import local_time
from grainqc.samples.models import Analyte

MAX_COMPARE_CHOICES = 100

MAX_OUTLIERS_SHOWN = 200


@role_required(Role.TECHNICIAN)
def training_run_new(request: HttpRequest) -> HttpResponse:
    key = request.GET.get("pipeline") or default_pipeline_key(Capture.objects.order_by("-id").first())
    if key not in pipelines():
        raise Http404
    initial = suggested_training(pipelines()[key]) | request.GET.dict()
    if targets := request.GET.get("targets"):
        initial["analytes"] = targets.split(",")
    form = TrainingForm(pipelines()[key], request.POST or None, initial=initial)
    if form.is_valid():
        try:
            return redirect(start_training(current_user(request), key, **form.training_arguments()))
        except BadInputError as error:
            form.add_error(None, str(error))
    return render(request, "calibrations/train.html", {"form": form, "pipelines": pipelines().values()})


def training_run_detail(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(TrainingRun.objects.select_related("job", "dataset"), pk=pk)
    versions = list(run.versions.select_related("crop", "instrument", "fraction").order_by("id"))
    context = {"run": run, "versions": versions, **_run_context(run, versions, request.GET.get("target"))}
    return render(request, "calibrations/run.html", context)


def model_detail(request: HttpRequest, pk: int) -> HttpResponse:
    version = get_object_or_404(ModelVersion, pk=pk)
    figures = _model_context(version, request.GET.get("target"))
    figures["needs_revalidation"] = needs_revalidation(version)
    return render(
        request, "calibrations/model.html", {"version": version, "report": version.report} | figures
    )


def model_compare(request: HttpRequest, pk: int) -> HttpResponse:
    version = get_object_or_404(ModelVersion, pk=pk)
    siblings = version.siblings.exclude(pk=pk).defer("report")
    if (wanted := request.GET.get("with", "")).isdecimal():
        other: ModelVersion | None = get_object_or_404(ModelVersion, pk=wanted[:18])
    else:
        champion = champion_of(version)
        other = champion if champion and champion != version else version.predecessor or siblings.first()
    others = ModelVersion.objects.exclude(pk__in=version.siblings).select_related(
        "crop", "instrument", "fraction"
    )
    context: dict[str, Any] = {
        "version": version,
        "other": other,
        "offered": [*siblings[:MAX_COMPARE_CHOICES], *others.defer("report")[:MAX_COMPARE_CHOICES]],
    }
    if other:
        ours, theirs = dict(_comparison_rows(version)), dict(_comparison_rows(other))
        rows = [(label, ours.get(label), theirs.get(label)) for label in ours | theirs]
        context |= {
            "rows": [row for row in rows if any(cell not in (None, "") for cell in row[1:])],
            "rivals": other != version and other.binding == version.binding,
            "comparison": version.challenges.filter(champion=other).first(),
        }
    return render(request, "calibrations/lifecycle/compare.html", context)


def model_training_set(request: HttpRequest, pk: int) -> HttpResponseBase:
    version = get_object_or_404(ModelVersion, pk=pk)
    return training_set_listing(version).page(request, version=version)


def schedule_detail(request: HttpRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(Schedule, pk=pk)
    runs = list(
        found.runs.select_related("job", "candidate__crop", "candidate__instrument", "candidate__fraction")[
            :20
        ]
    )
    context = {
        "schedule": found,
        "template": champion_of(found.model) or found.model,
        "new_references": count_new_references(found),
        "runs": runs,
        "latest_run": max(runs, key=lambda run: run.pk, default=None),
    }
    return render(request, "calibrations/lifecycle/schedule.html", context)


@role_required(Role.MANAGER)
def model_export(request: HttpRequest, pk: int) -> HttpResponse:
    context: dict[str, Any] = {"version": (version := get_object_or_404(ModelVersion, pk=pk))}
    try:
        context["contents"] = model_file_contents(version)
    except BadInputError as error:
        context["error"] = error
    return render(request, "calibrations/lifecycle/export.html", context)


@role_required(Role.MANAGER)
def model_import(request: HttpRequest) -> HttpResponse:
    form = ImportForm(request.POST, request.FILES) if request.method == "POST" else ImportForm()
    if form.is_valid():
        try:
            return redirect(import_uploaded_model(**form.cleaned_data))
        except BadInputError as error:
            form.add_error(None, str(error))
    return render(request, "calibrations/lifecycle/import.html", {"form": form})


def _comparison_rows(version: ModelVersion) -> Iterator[tuple[str, Any]]:
    """Yield the label and value of each row that the comparison page shows for one version."""
    report, origin = version.report, version.origin
    for figures in report["regression"]:
        held = figures["cross_validation"]
        error = f"{held['rmse']:.3g} {figures['unit']} (n = {held['n']})"
        yield _("%s: typical error") % figures["target"], error
        yield f"{figures['target']}: RPD", held["rpd"] and f"{held['rpd']:.1f}"
    for figures in report["classification"]:
        rates = [(figures["target"], _("accuracy"), figures["accuracy"])]
        rates += [(one["name"], _("recall"), one["recall"]) for one in figures["classes"]]
        yield from ((f"{name}: {measure}", describe_rate(rate)) for name, measure, rate in rates if rate["n"])
    for verdict in target_grades(report):
        yield _("%s: verdict") % verdict.target, verdict.sentence
    yield _("Status"), version.get_status_display()
    yield _("Instrument"), version.instrument
    yield _("Recipe"), version.recipe
    if run := origin.run:
        yield _("Options"), ", ".join(f"{name} {value}" for name, value in run.options.items())
        yield _("Seed"), run.seed
        yield _("Frozen dataset"), run.dataset
    else:
        yield _("Imported from"), origin.imported_from
    if origin != version:
        yield _("Corrects"), version.correction.model
    yield _("Size of the dataset"), _("%(rows)d rows in %(groups)d groups") % report
    if run and run.dataset:
        yield _("Excluded from training"), ", ".join(one["code"] for one in run.dataset.exclusions)
    yield _("Created"), version.created_at
    yield (
        _("Activated"),
        version.activated_at and f"{local_time(version.activated_at)}, {version.activated_by}",
    )


def _model_context(version: ModelVersion, requested: str | None) -> dict[str, Any]:
    """Return the template context for one target of a model. It depends on what the report holds."""
    report = version.report
    context: dict[str, Any] = _target_context(version, requested) | {"importance": importance_chart(version)}
    target = context["target"]
    if figures := _figures_for(target, report["regression"]):
        context |= {
            "regression": figures,
            "sets": [(label, figures[name]) for name, label in SET_LABELS.items()],
            "charts": fit_charts(version.run, figures),
            "shap": _shap_context(version, target, figures["unit"]),
            "outliers": _outlier_rows(version),
        }
    if figures := _figures_for(target, report["classification"]):
        context["classification"] = {**figures, "rows": _confusion_rows(figures)}
    if report.get("held_out"):
        context |= _classification_context(version.run, [version], target)
    return context


def _run_context(run: TrainingRun, versions: Sequence[ModelVersion], requested: str | None) -> dict[str, Any]:
    """Return the template context that compares a run's recipes on one target."""
    if not (best := recommended_version(versions)):
        return {}
    context = {"best": best, **_target_context(best, requested)}
    target = str(context["target"])
    if not (figures := _figures_for(target, best.report["regression"])):
        ranked = [version for version in versions if version.report["importance"] and len(versions) > 1]
        importance = [(version, importance_chart(version)) for version in ranked]
        return context | _classification_context(run, versions, target) | {"importances": importance}
    split = ("validation", "test")
    of_each = ((version, _figures_for(target, version.report["regression"])) for version in versions)
    return context | {
        "regression": figures,
        "sets": [(SET_LABELS[name], figures[name]["n"]) for name in split],
        "compared": [(version, own, [own[name] for name in split]) for version, own in of_each],
        "charts": fit_charts(run, figures),
        "overlaps": [overlap for overlap in wavelength_overlaps(versions) if overlap.target == target],
    }


def _target_context(version: ModelVersion, requested: str | None) -> dict[str, Any]:
    """Choose the target to show: the requested one, or else the first. Add all targets' grades."""
    grades = target_grades(version.report)
    targets = [verdict.target for verdict in grades]
    shown = [] if version.pipeline_spec.labels_objects else grades
    grade_sentences = {f"{verdict.target}: {verdict.sentence}" for verdict in shown}
    target = requested if requested in targets else targets[0]
    titles = {analyte.key: _analyte_title(analyte) for analyte in version.analytes()}
    return {
        "verdicts": [(titles.get(verdict.target, verdict.target), verdict) for verdict in shown],
        "findings": [finding for finding in version.report["findings"] if finding not in grade_sentences],
        "unusable": any(verdict.grade == UNUSABLE for verdict in grades),
        "targets": targets,
        "target": target,
        "title": titles.get(target, target),
    }


def _analyte_title(analyte: Analyte) -> str:
    """Return the analyte's name, and also its key if that differs: charts and tabs show the key."""
    return analyte.name if analyte.name.casefold() == analyte.key.casefold() else f"{analyte}, {analyte.key}"


def _figures_for(target: str, figures: Sequence[Any]) -> Any:
    return next((one for one in figures if one["target"] == target), None)


def _confusion_rows(figures: ClassificationFigures) -> list[dict[str, Any]]:
    return [
        {
            "name": true_class["name"],
            "cells": [
                {"count": n, "weight": n / max(sum(counts), 1), "is_correct": predicted is true_class}
                for predicted, n in zip(figures["classes"], counts, strict=True)
            ],
        }
        for true_class, counts in zip(figures["classes"], figures["confusion"], strict=True)
    ]


def _classification_context(
    run: TrainingRun | None, versions: Sequence[ModelVersion], target: str
) -> dict[str, Any]:
    tables = [
        {"title": title, "rows": rows, "classes": rows[0][1]["classes"], "timed": key == "classification"}
        for key, title in (("classification", _("Validation")), ("test_set", _("Kennard-Stone test set")))
        if (
            rows := [(one, own) for one in versions if (own := _figures_for(target, one.report.get(key, ())))]
        )
    ]
    predictions = {
        version.recipe: own
        for version in versions
        if (
            own := [
                prediction
                for prediction in version.report.get("held_out", ())
                if prediction["target"] == target
            ]
        )
    }
    any_wrong = any(
        prediction["called"] != prediction["true"] for own in predictions.values() for prediction in own
    )
    return {
        "class_tables": tables,
        "mistakes": misclassification_chart(run, predictions) if any_wrong or len(predictions) > 1 else None,
        "hardest": MAX_HEATMAP_SAMPLES
        if any(len(own) > MAX_HEATMAP_SAMPLES for own in predictions.values())
        else None,
    }


def _shap_context(version: ModelVersion, target: str, unit: str) -> dict[str, Any]:
    pair = [version, *filter(None, [multitask_counterpart(version)])]
    ranked = {one.recipe: wavelength_ranking(one, target) for one in pair}
    return {
        "ranking": ranked[version.recipe],
        "largest_effect": max((band["mean_abs"] for band in ranked[version.recipe]["top"]), default=0),
        "spectrum": shap_spectrum_chart(version.report["shap"], ranked, unit),
        "beeswarm": beeswarm_chart(ranked[version.recipe], unit),
        "counterpart": pair[-1],
        "overlap": next((one for one in wavelength_overlaps(pair) if one.target == target), None),
    }


def _outlier_rows(version: ModelVersion) -> list[dict[str, Any]]:
    messages = _outlier_messages(version)
    rows = dataset_rows(version.run, list(messages)[:MAX_OUTLIERS_SHOWN])
    exclusions = {exclusion.sample_id: exclusion for exclusion in active_exclusions(version)}
    return [
        {"row": one, "messages": messages[row], "exclusion": exclusions.get(one.sample_id or 0)}
        for row, one in rows.items()
    ]


def _outlier_messages(version: ModelVersion) -> dict[int, list[str]]:
    """Return the messages by dataset row, starting with the row that has the most."""
    messages: dict[int, list[str]] = {}
    for outlier in version.report["outliers"]:
        messages.setdefault(outlier["row"], []).append(outlier["message"])
    return dict(sorted(messages.items(), key=lambda pair: -len(pair[1])))
