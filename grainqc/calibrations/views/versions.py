"""A model's page, with its figures for one target, and its training set."""

from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render

from analysis.learning.report import ClassificationFigures
from grainqc.calibrations.charts import (
    beeswarm_chart,
    fit_charts,
    importance_chart,
    shap_spectrum_chart,
)
from grainqc.calibrations.models import ModelVersion
from grainqc.calibrations.selectors.reference_data import active_exclusions
from grainqc.calibrations.selectors.validation import (
    SET_LABELS,
    dataset_rows,
    multitask_counterpart,
    wavelength_overlaps,
    wavelength_ranking,
)
from grainqc.calibrations.selectors.versions import needs_revalidation
from grainqc.calibrations.tables import training_set_listing
from grainqc.calibrations.views.figures import classification_context, figures_for, target_context

MAX_OUTLIERS_SHOWN = 200


def model_detail(request: HttpRequest, pk: int) -> HttpResponse:
    version = get_object_or_404(ModelVersion, pk=pk)
    figures = _model_context(version, request.GET.get("target"))
    figures["needs_revalidation"] = needs_revalidation(version)
    return render(
        request, "calibrations/model.html", {"version": version, "report": version.report} | figures
    )


def model_training_set(request: HttpRequest, pk: int) -> HttpResponseBase:
    version = get_object_or_404(ModelVersion, pk=pk)
    return training_set_listing(version).page(request, version=version)


def _model_context(version: ModelVersion, requested: str | None) -> dict[str, Any]:
    """Return the template context for one target of a model. It depends on what the report holds."""
    report = version.report
    context: dict[str, Any] = target_context(version, requested) | {"importance": importance_chart(version)}
    target = context["target"]
    if figures := figures_for(target, report["regression"]):
        context |= {
            "regression": figures,
            "sets": [(label, figures[name]) for name, label in SET_LABELS.items()],
            "charts": fit_charts(version.run, figures),
            "shap": _shap_context(version, target, figures["unit"]),
            "outliers": _outlier_rows(version),
        }
    if figures := figures_for(target, report["classification"]):
        context["classification"] = {**figures, "rows": _confusion_rows(figures)}
    if report.get("held_out"):
        context |= classification_context(version.run, [version], target)
    return context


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
