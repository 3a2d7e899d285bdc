"""A model's page, with its figures for one target, and its training set."""

import re
from functools import partial
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from analysis.errors import BadInputError
from analysis.learning.report import (
    ClassificationFigures,
    RecipeTable,
    RegressionFigures,
    SetFigures,
    column_title,
)
from grainqc.accounts.authentication import current_user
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
    set_figures,
    wavelength_overlaps,
    wavelength_ranking,
)
from grainqc.calibrations.selectors.versions import needs_revalidation
from grainqc.calibrations.services.suspects import train_again
from grainqc.calibrations.tables import training_set_listing
from grainqc.calibrations.views.figures import classification_context, figures_for, target_context
from grainqc.common.roles import Role, role_required

COLUMN_NAME = re.compile(r"[a-z][a-z0-9_]*")
MAX_OUTLIERS_SHOWN = 200


def model_detail(request: HttpRequest, pk: int) -> HttpResponse:
    version = get_object_or_404(ModelVersion, pk=pk)
    figures = _model_context(version, request.GET.get("target"))
    figures["needs_revalidation"] = needs_revalidation(version)
    return render(
        request, "calibrations/model.html", {"version": version, "report": version.report} | figures
    )


@role_required(Role.TECHNICIAN)
@require_POST
def model_train_again(request: HttpRequest, pk: int) -> HttpResponse:
    version = get_object_or_404(ModelVersion, pk=pk)
    try:
        return redirect(train_again(version, current_user(request)))
    except BadInputError as error:
        messages.error(request, str(error))
        return redirect(version)


def model_training_set(request: HttpRequest, pk: int) -> HttpResponseBase:
    version = get_object_or_404(ModelVersion, pk=pk)
    return training_set_listing(version).page(request, version=version)


def _model_context(version: ModelVersion, requested: str | None) -> dict[str, Any]:
    """Return the template context for one target of a model. It depends on what the report holds."""
    report = version.report
    context: dict[str, Any] = target_context(version, requested) | {"importance": importance_chart(version)}
    context["tables"] = [_with_column_titles(version, table) for table in report["tables"]]
    target = context["target"]
    if figures := figures_for(target, report["regression"]):
        context |= {
            "regression": figures,
            "sets": _metric_rows(figures),
            "charts": fit_charts(version, figures),
            "shap": _shap_context(version, target, figures["unit"]),
            "outliers": _outlier_rows(version),
        }
    if figures := figures_for(target, report["classification"]):
        context["classification"] = {**figures, "rows": _confusion_rows(figures)}
    if report.get("held_out"):
        context |= classification_context(version.run, [version], target)
    return context


def _with_column_titles(version: ModelVersion, table: RecipeTable) -> RecipeTable:
    """Return a recipe's table with words in place of the columns' names."""
    title = partial(column_title, version.pipeline_spec.titles)
    rows = [[title(cell) if COLUMN_NAME.fullmatch(cell) else cell for cell in row] for row in table["rows"]]
    return {**table, "rows": rows}


def _metric_rows(figures: RegressionFigures) -> list[tuple[object, SetFigures]]:
    rows: list[tuple[object, SetFigures]] = [
        (SET_LABELS[name], one) for name, one in set_figures(figures).items()
    ]
    if "without_slips" in figures:
        rows.append((_("Cross-validation without suspect samples"), figures["without_slips"]))
    return rows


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
    """Return each unusual sample with its messages, starting with the one that has the most."""
    by_row: dict[int, list[Any]] = {}
    for outlier in version.report["outliers"]:
        by_row.setdefault(outlier["row"], []).append(outlier)
    shown = sorted(by_row, key=lambda row: -len(by_row[row]))[:MAX_OUTLIERS_SHOWN]
    partners = [one["partner"] for row in shown for one in by_row[row] if "partner" in one]
    rows = dataset_rows(version.origin.run, shown + partners)
    exclusions = {exclusion.sample_id: exclusion for exclusion in active_exclusions(version)}

    def message(outlier: dict[str, Any]) -> str:
        partner = _(" That sample is %s.") % rows[outlier["partner"]].name if "partner" in outlier else ""
        return outlier["message"] + partner

    return [
        {
            "row": rows[row],
            "messages": list(map(message, by_row[row])),
            "exclusion": exclusions.get(rows[row].sample_id or 0),
        }
        for row in shown
    ]
