"""A training run's results as one workbook, in the tables that a paper on a calibration prints.

The first four follow "Nondestructive Detection of Rice Milling Quality Using Hyperspectral Imaging with
Machine and Deep Learning Regression".
"""

import io
from collections.abc import Sequence
from statistics import fmean, stdev
from typing import Any

from django.http import FileResponse
from django.utils.translation import gettext as _

from analysis.spreadsheets import xlsx_bytes
from grainqc.calibrations.models import ModelVersion, TrainingRun
from grainqc.calibrations.selectors.predicted_values import full_report, has_all_points, predicted_values
from grainqc.calibrations.selectors.validation import (
    MULTI_TASK_SUFFIX,
    SET_LABELS,
    recommended_version,
    set_figures,
    split_sets,
    wavelength_overlaps,
)
from grainqc.common.errors import ConflictError
from grainqc.common.exports import attachment_response

Sheet = tuple[list[str], list[list[Any]]]  # the header and the rows


def paper_workbook_download(run: TrainingRun) -> FileResponse:
    versions = list(run.versions.select_related("crop", "instrument", "fraction").order_by("id"))
    if not (best := recommended_version(versions)) or not best.report["regression"]:
        raise ConflictError(_("This training run has no calibration, so it has no tables."))
    multi = [version for version in versions if version.recipe.endswith(MULTI_TASK_SUFFIX)]
    values = predicted_values(best)
    sheets = {
        _("About"): _about(run, best, values.complete),
        _("1 Lab values"): _lab_values(best),
        _("2 Single-task models"): _performance([version for version in versions if version not in multi]),
        _("3 Multi-task models"): _performance(multi),
        _("4 Top wavelengths (nm)"): _top_wavelengths(versions),
        _("5 Shared wavelengths"): _shared_wavelengths(versions),
        _("6 Measured and predicted"): (list(values.headings.values()), list(values.rows())),
    }
    content = xlsx_bytes({name: sheet for name, sheet in sheets.items() if sheet[1]})
    return attachment_response(io.BytesIO(content), _("%s tables.xlsx") % run.purpose)


def _about(run: TrainingRun, best: ModelVersion, complete: bool) -> Sheet:
    versions = run.versions.order_by("id").defer("report")
    rows: list[list[Any]] = [
        [_("Data"), _("Simulated") if best.simulated else _("Measured in this lab")],
        [_("Samples"), _("%(rows)d in %(groups)d groups") % best.report],
        [_("Validation"), best.report["validation"]],
        [_("Dataset"), str(run.dataset)],
        [_("Seed"), run.seed],
        *([name, value] for name, value in run.options.items()),
        *([version.recipe, version.recipe_summary] for version in versions),
        [_("Recommended"), _("%s. Sheet 6 has its predictions.") % best.recipe],
        [_("Columns"), _("c: training set. v: validation set. p: test set. cv: cross-validation.")],
        [_("Training time"), _("One fit with its tuning, for all analytes together.")],
        [_("Top wavelengths"), _("Ranked by mean absolute SHAP value.")],
    ]
    if slips := best.report.get("slips"):
        rows.append(
            [_("Suspect samples"), _("%d. All figures include them.") % len({s["row"] for s in slips})]
        )
    if run.dataset and run.dataset.exclusions:
        rows.append([_("Excluded from training"), ", ".join(one["code"] for one in run.dataset.exclusions)])
    if not complete:
        rows.append([_("Missing"), _("This model keeps only 1,000 samples of each set. Train it again.")])
    return [_("Model"), run.purpose], rows


def _lab_values(version: ModelVersion) -> Sheet:
    header = [_("Set"), _("Analyte"), _("Unit"), "n", _("Maximum"), _("Minimum"), _("Mean"), "SD"]
    rows, report = [], full_report(version)
    for name in split_sets(report):
        for figures in report["regression"]:
            one = set_figures(figures)[name]
            row = [str(SET_LABELS[name]), figures["target"], figures["unit"], one["n"]]
            if (values := one["measured"]) and has_all_points(one):
                row += [max(values), min(values), fmean(values), stdev(values) if values[1:] else None]
            rows.append(row)
    return header, rows


def _performance(versions: Sequence[ModelVersion]) -> Sheet:
    header = [_("Recipe"), _("Training time (s)"), _("Analyte"), _("Unit")]
    header += ["rc", "RMSEC", "rv", "RMSEV", "rp", "RMSEP", "rcv", "RMSECV", "RPDcv", _("Settings")]
    return header, [
        [
            *(version.recipe, round(figures["seconds"], 3), figures["target"], figures["unit"]),
            *(figure for one in set_figures(figures).values() for figure in (one["r"], one["rmse"])),
            *(figures["cross_validation"]["rpd"], figures["choice"]),
        ]
        for version in versions
        for figures in version.report["regression"]
    ]


def _top_wavelengths(versions: Sequence[ModelVersion]) -> Sheet:
    """A column for each target and recipe, so that a single-task form stands beside its multi-task one."""
    columns = {
        (ranking["target"], version.recipe): [band["wavelength_nm"] for band in ranking["top"]]
        for version in versions
        for ranking in version.report.get("shap", {}).get("targets", ())
    }
    order = sorted(columns)
    ranks = enumerate(zip(*(columns[key] for key in order), strict=True), start=1)
    return [_("Rank"), *map(", ".join, order)], [[rank, *bands] for rank, bands in ranks]


def _shared_wavelengths(versions: Sequence[ModelVersion]) -> Sheet:
    header = [_("Recipe"), _("Analyte"), _("Jaccard index"), _("In the top 20 of both forms (nm)")]
    return header, [
        [one.recipe, one.target, one.jaccard, ", ".join(f"{nm:g}" for nm in one.shared_nm)]
        for one in wavelength_overlaps(versions)
    ]
