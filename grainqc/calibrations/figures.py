"""What the pages of a model and of a run show, a target at a time. They go by what a report holds."""

from collections.abc import Sequence
from typing import Any

from django.utils.translation import gettext as _

from analysis.learning.report import ClassificationFigures
from grainqc.calibrations import rankings
from grainqc.calibrations.charts import importance_chart
from grainqc.calibrations.comparison import recommended
from grainqc.calibrations.datasets import active_exclusions
from grainqc.calibrations.fit_charts import HARDEST_SAMPLES, SETS, fit_charts, mistakes_chart
from grainqc.calibrations.models import ModelVersion, TrainingRun
from grainqc.calibrations.rows import named_rows
from grainqc.calibrations.verdicts import verdicts_of
from grainqc.samples.models import Analyte

MOST_OUTLIERS = 200


def model_figures(version: ModelVersion, requested: str | None) -> dict[str, Any]:
    """Return the template context for one target of a model. It depends on what the report holds."""
    report = version.report
    context: dict[str, Any] = _targets(version, requested) | {"importance": importance_chart(version)}
    target = context["target"]
    if figures := _of(target, report["regression"]):
        context |= {
            "regression": figures,
            "sets": [(label, figures[name]) for name, label in SETS.items()],
            "charts": fit_charts(version.run, figures),
            "shap": _shap(version, target, figures["unit"]),
            "outliers": _outliers(version),
        }
    if figures := _of(target, report["classification"]):
        context["classification"] = {**figures, "rows": _confusion_rows(figures)}
    if report.get("held_out"):
        context |= _class_comparison(version.run, [version], target)
    return context


def run_figures(run: TrainingRun, versions: Sequence[ModelVersion], requested: str | None) -> dict[str, Any]:
    """Return the template context that compares a run's recipes on one target."""
    if not (best := recommended(versions)):
        return {}
    context = {"best": best, **_targets(best, requested)}
    target = str(context["target"])
    if not (figures := _of(target, best.report["regression"])):
        ranked = [version for version in versions if version.report["importance"] and len(versions) > 1]
        importance = [(version, importance_chart(version)) for version in ranked]
        return context | _class_comparison(run, versions, target) | {"importances": importance}
    split = ("validation", "test")
    of_each = ((version, _of(target, version.report["regression"])) for version in versions)
    return context | {
        "regression": figures,
        "sets": [(SETS[name], figures[name]["n"]) for name in split],
        "compared": [(version, own, [own[name] for name in split]) for version, own in of_each],
        "charts": fit_charts(run, figures),
        "overlaps": [overlap for overlap in rankings.overlaps(versions) if overlap.target == target],
    }


def _targets(version: ModelVersion, requested: str | None) -> dict[str, Any]:
    """Choose the target to show: the requested one, or else the first. Add all targets' grades."""
    grades = verdicts_of(version.report)
    targets = [verdict.target for verdict in grades]
    shown = grades if version.method.labelled == "sample" else []
    grade_sentences = {f"{verdict.target}: {verdict.sentence}" for verdict in shown}
    target = requested if requested in targets else targets[0]
    titles = {analyte.key: _title(analyte) for analyte in version.analytes()}
    return {
        "verdicts": [(titles.get(verdict.target, verdict.target), verdict) for verdict in shown],
        "findings": [finding for finding in version.report["findings"] if finding not in grade_sentences],
        "targets": targets,
        "target": target,
        "title": titles.get(target, target),
    }


def _title(analyte: Analyte) -> str:
    """Return the analyte's name, and also its key if that differs: charts and tabs show the key."""
    return analyte.name if analyte.name.casefold() == analyte.key.casefold() else f"{analyte}, {analyte.key}"


def _of(target: str, figures: Sequence[Any]) -> Any:
    return next((one for one in figures if one["target"] == target), None)


def _confusion_rows(figures: ClassificationFigures) -> list[dict[str, Any]]:
    return [
        {"name": of_class["name"], "cells": [{"count": n, "weight": n / max(sum(counts), 1)} for n in counts]}
        for of_class, counts in zip(figures["classes"], figures["confusion"], strict=True)
    ]


def _class_comparison(
    run: TrainingRun | None, versions: Sequence[ModelVersion], target: str
) -> dict[str, Any]:
    tables = [
        {"title": title, "rows": rows, "classes": rows[0][1]["classes"], "timed": key == "classification"}
        for key, title in (("classification", _("Validation")), ("test_set", _("Kennard-Stone test set")))
        if (rows := [(one, own) for one in versions if (own := _of(target, one.report.get(key, ())))])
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
        "mistakes": mistakes_chart(run, predictions) if any_wrong or len(predictions) > 1 else None,
        "hardest": HARDEST_SAMPLES
        if any(len(own) > HARDEST_SAMPLES for own in predictions.values())
        else None,
    }


def _shap(version: ModelVersion, target: str, unit: str) -> dict[str, Any]:
    pair = [version, *filter(None, [rankings.counterpart_of(version)])]
    ranked = {one.recipe: rankings.ranking_of(one, target) for one in pair}
    return {
        "ranking": ranked[version.recipe],
        "spectrum": rankings.spectrum_chart(version.report["shap"], ranked, unit),
        "beeswarm": rankings.beeswarm_chart(ranked[version.recipe], unit),
        "counterpart": pair[-1],
        "overlap": next((one for one in rankings.overlaps(pair) if one.target == target), None),
    }


def _outliers(version: ModelVersion) -> list[dict[str, Any]]:
    messages = _outlier_messages(version)
    rows = named_rows(version.run, list(messages)[:MOST_OUTLIERS])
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
