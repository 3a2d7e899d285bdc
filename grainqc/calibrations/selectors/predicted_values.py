"""A calibration's measured and predicted values, as a table with a row for each sample and target."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from analysis.learning.report import RegressionFigures, Report, SetFigures
from grainqc.calibrations.models import ModelVersion
from grainqc.calibrations.selectors.sample_properties import sample_properties
from grainqc.calibrations.selectors.validation import SET_LABELS, dataset_rows, set_figures, split_sets
from grainqc.calibrations.selectors.versions import load_model


class PredictedValues(NamedTuple):
    headings: dict[str, str]  # by the records' keys, in the order of the columns
    records: list[dict[str, Any]]  # each also has the sample's `url`
    complete: bool  # release 0.1.0 kept at most 1,000 samples of each set

    def rows(self, records: Sequence[dict[str, Any]] | None = None) -> Iterator[list[Any]]:
        for record in self.records if records is None else records:
            yield [record[key] for key in self.headings]


def has_all_points(figures: SetFigures) -> bool:
    return len(figures["rows"]) == figures["n"]


def full_report(version: ModelVersion) -> Report:
    """Return the report with every sample's values. The database's copy has only enough for a chart."""
    return version.report if _is_complete(version.report) else load_model(version).report


def _is_complete(report: Report) -> bool:
    return all(
        has_all_points(one) for figures in report["regression"] for one in set_figures(figures).values()
    )


def predicted_values(version: ModelVersion) -> PredictedValues:
    report = full_report(version)
    points = [(figures, _points_by_row(figures, split_sets(report))) for figures in report["regression"]]
    samples = dataset_rows(version.origin.run, {row for _figures, own in points for row in own})
    properties = sample_properties(one.sample_id for one in samples.values() if one.sample_id)
    suspects = {(slip["row"], slip["target"]) for slip in report.get("slips", ())}
    records = [
        {"sample": samples[row].name, "url": samples[row].url}
        | {one.key: one.texts.get(samples[row].sample_id or 0) for one in properties}
        | {"target": figures["target"], "unit": figures["unit"], **point}
        | {"suspect": _("yes") if suspects & {(row, figures["target"]), (row, "")} else None}
        | {"simulated": _("yes")}
        for figures, own in points
        for row, point in sorted(own.items())
    ]
    headings = {
        "sample": _("Sample"),
        "target": _("Analyte"),
        "unit": _("Unit"),
        "measured": _("Measured"),
        "cross_validated": _("Predicted in cross-validation"),
        "error": _("Measured − predicted"),
        "set": _("Set"),
        "predicted": _("Predicted from the training set"),
        **({"suspect": _("Suspect")} if suspects else {}),
        **{one.key: one.label for one in properties},
        **({"simulated": _("Simulated")} if version.simulated else {}),
    }
    return PredictedValues(headings, records, _is_complete(report))


def _points_by_row(figures: RegressionFigures, split: Sequence[str]) -> dict[int, dict[str, Any]]:
    """Join each sample's prediction in its part of the split with its prediction in cross-validation."""
    points: dict[int, dict[str, Any]] = {}
    for name, one in set_figures(figures).items():
        for row, measured, predicted in zip(one["rows"], one["measured"], one["predicted"], strict=True):
            point = points.setdefault(row, dict.fromkeys(("cross_validated", "error", "set", "predicted")))
            point["measured"] = measured
            if name in split:
                point |= {"set": str(SET_LABELS[name]), "predicted": predicted}
            elif name == "cross_validation":
                point |= {"cross_validated": predicted, "error": float(f"{measured - predicted:.6g}")}
    return points
