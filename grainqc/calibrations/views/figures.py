"""The parts of a report that both a model's page and a training run's page show."""

from collections.abc import Sequence
from typing import Any

from django.utils.translation import gettext as _

from grainqc.calibrations.charts import (
    MAX_HEATMAP_SAMPLES,
    misclassification_chart,
)
from grainqc.calibrations.models import ModelVersion, TrainingRun
from grainqc.calibrations.selectors.suspects import find_suspects
from grainqc.calibrations.selectors.validation import (
    UNUSABLE,
    reword,
    target_grades,
)
from grainqc.samples.models import Analyte


def target_context(version: ModelVersion, requested: str | None) -> dict[str, Any]:
    """Choose the target to show: the requested one, or else the first. Add all targets' grades."""
    grades = target_grades(version.report)
    targets = [verdict.target for verdict in grades]
    shown = [] if version.pipeline_spec.labels_objects else grades
    grade_sentences = {f"{verdict.target}: {verdict.sentence}" for verdict in shown}
    target = requested if requested in targets else targets[0]
    titles = {analyte.key: _analyte_title(analyte) for analyte in version.analytes()}
    return {
        "verdicts": [(titles.get(verdict.target, verdict.target), verdict) for verdict in shown],
        "findings": [
            finding for finding in version.report["findings"] if reword(finding) not in grade_sentences
        ],
        "unusable": any(verdict.grade == UNUSABLE for verdict in grades),
        "suspects": (suspects := find_suspects(version)),
        "suspects_changed": any(suspect.is_changed for suspect in suspects),
        "newer": suspects
        and version.siblings.filter(run__gt=version.origin.run_id or 0).defer("report").first(),
        "targets": targets,
        "target": target,
        "title": titles.get(target, target),
    }


def _analyte_title(analyte: Analyte) -> str:
    """Return the analyte's name, and also its key if that differs: charts and tabs show the key."""
    return analyte.name if analyte.name.casefold() == analyte.key.casefold() else f"{analyte}, {analyte.key}"


def figures_for(target: str, figures: Sequence[Any]) -> Any:
    return next((one for one in figures if one["target"] == target), None)


def classification_context(
    run: TrainingRun | None, versions: Sequence[ModelVersion], target: str
) -> dict[str, Any]:
    tables = [
        {"title": title, "rows": rows, "classes": rows[0][1]["classes"], "timed": key == "classification"}
        for key, title in (("classification", _("Validation")), ("test_set", _("Kennard-Stone test set")))
        if (rows := [(one, own) for one in versions if (own := figures_for(target, one.report.get(key, ())))])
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
