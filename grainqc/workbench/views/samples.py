"""The sample page, the capture viewer and the spectra page."""

from dataclasses import replace
from itertools import compress
from typing import Any

from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.cache import never_cache

from analysis.pipeline import pipelines
from grainqc.captures.models import Capture, Extraction, Instrument
from grainqc.captures.selectors import MAX_CHART_CULTIVARS, scanned_cultivars
from grainqc.certificates.selectors.verdicts import VerdictPanel, sample_panel
from grainqc.common.roles import Role
from grainqc.jobs.models import Job, Task
from grainqc.results.charts import contamination_chart
from grainqc.results.selectors.contamination import (
    SHARE_MEASURES,
    assessed_defect_rows,
    contamination_columns,
    contamination_rows,
)
from grainqc.results.selectors.objects import SampleObjects
from grainqc.results.selectors.review import ObjectSelection, SampleReview
from grainqc.results.selectors.summary import SampleSummary
from grainqc.samples.forms import LabValueForm
from grainqc.samples.models import Attribute, Sample
from grainqc.samples.selectors import measured_analytes, reference_value
from grainqc.workbench.api.serializers import CurveQuerySerializer
from grainqc.workbench.charts import cultivar_spectra_chart
from grainqc.workbench.selectors import labelling_data


def sample_page(request: HttpRequest, pk: int) -> HttpResponse:
    sample = get_object_or_404(
        Sample.objects.select_related("crop", "cultivar", "lot__supplier", "retest_of"), pk=pk
    )
    context = scans_context(request, sample)
    summary, panel = context["summary"], sample_panel(sample)
    context |= {
        "panel": panel,
        "attributes": [
            (one, sample.attributes[one.key]) for one in Attribute.objects.filter(key__in=sample.attributes)
        ],
        "contamination": _contamination_context(summary, request),
        "help_pipeline": context["captures"][0].pipeline if context["captures"] else "",
        "measured": _other_lab_values(summary, panel),
    }
    return render(request, "workbench/sample.html", context)


def scans_context(request: HttpRequest, sample: Sample) -> dict[str, Any]:
    """Return what a page needs to take a sample's captures, and to show them and their jobs."""
    # Read jobs before results: one that ends in between is then polled once more, rather than missed.
    captures = list(
        sample.captures.filter(archived=False).select_related("job", "extraction", "fraction", "tray_class")
    )
    predicting = list(
        Job.objects.filter(task=Task.PREDICT_SAMPLE, subject_id=sample.pk, status__in=Job.UNFINISHED)
    )
    summary = SampleSummary(sample)
    measuring = list(dict.fromkeys(c.job for c in captures if c.job and c.job.unfinished))  # may share a job
    scans = [capture for capture in captures if capture.pipeline_spec.labels_objects]
    return {
        "sample": sample,
        "scans": [scan for scan in scans if scan.measured and scan.role != Capture.Role.TRAINING],
        "summary": summary,
        "captures": captures,
        "jobs": measuring + (predicting if summary.pending_models else []),
        "sections": _pipeline_sections(summary, captures),
        "sheet": LabValueForm(sample),
        "sieved": sample.lot or summary.sieving or not captures or scans,
        "may_edit": may_edit(request, sample),
        "pipelines": pipelines().values(),
        "instruments": Instrument.objects.filter(archived=False),
    }


def may_edit(request: HttpRequest, sample: Sample) -> bool:
    return Role.TECHNICIAN.held_by(request.user) and not (sample.locked_at or sample.archived)


def _contamination_context(summary: SampleSummary, request: HttpRequest) -> dict[str, Any] | None:
    """Return the template context of the contamination table, without its empty columns."""
    if not (table := summary.table):
        return None
    by = request.GET["by"] if request.GET.get("by") in SHARE_MEASURES else SHARE_MEASURES[0]
    rows = contamination_rows(summary.sample, table, by)
    shares = [cell.share for row in rows for cell in row.cells if cell.share]
    filled = [
        any(cell.share or cell.column.is_whole_sample for cell in cells)
        for cells in zip(*(row.cells for row in rows), strict=True)
    ]
    shown = [replace(row, cells=list(compress(row.cells, filled))) for row in rows]
    return {
        "by": by,
        "unassessed": [
            column.heading
            for column, has in zip(contamination_columns(table), filled, strict=True)
            if not has
        ],
        "rows": shown,
        "few_bars": len(assessed_defect_rows(rows)) < 4,
        "total": next(row for row in shown if row.is_total),
        "provisional": any(share.provisional for share in shares),
        "assessed": bool(shares),
        "sources": {share.source for share in shares},
        "typed": any(value.defect_class_id for value in summary.values),
        "chart": contamination_chart(rows, by),
    }


def _pipeline_sections(summary: SampleSummary, captures: list[Capture]) -> list[dict[str, Any]]:
    """Return a section for each pipeline that the sample has captures of, with that pipeline's template."""
    return [
        {
            "template": f"pipelines/{key}.html",
            "pipeline": pipeline,
            "captures": own,
            "latest_capture": max(own, key=lambda capture: capture.pk),
            "findings": _findings(own),
            "unscaled": next(filter(_lacks_scale, own), None),
            "results": (results := [r for r in summary.predicted if r.prediction.model.pipeline == key]),
            "has_tile_votes": any(one.answer and one.answer.get("votes") for one in results),
            "has_class_shares": any(one.shares for one in results),
        }
        for key, pipeline in pipelines().items()
        if (own := [capture for capture in captures if capture.pipeline == key])
    ]


def _findings(captures: list[Capture]) -> list[tuple[str, list[str]]]:
    """Return each distinct finding's message, with the names of the captures that have it."""
    names: dict[str, list[str]] = {}
    for capture in captures:
        for finding in capture.measured.findings if capture.measured else []:
            names.setdefault(finding["message"], []).append(capture.name)
    return list(names.items())


def _lacks_scale(capture: Capture) -> bool:
    return bool(capture.measured and any(found["code"] == "no_scale" for found in capture.measured.findings))


def _other_lab_values(summary: SampleSummary, panel: VerdictPanel | None) -> list[dict[str, Any]]:
    """Return the sample's lab values, except masses and those that the verdict panel already shows."""
    in_verdict = {result.factor for result, _url in panel.rows} if panel and summary.sample.lot else set()
    return [
        {"analyte": analyte, "value": value}
        for analyte in measured_analytes(summary.values)
        if analyte.unit != "g"
        and analyte.key not in in_verdict
        and (value := reference_value(summary.sample, analyte, summary.values)) is not None
    ]


@never_cache  # Back must show the labels as they are now
def capture_page(request: HttpRequest, pk: int) -> HttpResponse:
    capture = get_object_or_404(
        Capture.objects.select_related("sample", "job", "extraction", "instrument"), pk=pk
    )
    objects = SampleObjects(capture.sample)
    context = {
        "capture": capture,
        "sample": capture.sample,
        "jobs": capture.job.progress_jobs if capture.job else [],
        "may_edit": may_edit(request, capture.sample) and not capture.archived,
        "classes": objects.classes,
        "roles": Capture.Role.choices,
        "help_pipeline": capture.pipeline,
    }
    if (extraction := capture.extraction) and extraction.has_picture:
        records = SampleReview(objects).select(ObjectSelection(capture=pk))
        context["viewer"] = labelling_data(objects, records) | _viewer_data(capture, extraction)
    return render(request, "workbench/capture.html", context)


def _viewer_data(capture: Capture, extraction: Extraction) -> dict[str, Any]:
    return {
        "captureUrl": reverse("api:capture-detail", args=[capture.pk]),
        "outlinesUrl": reverse("picture", args=[extraction.pk, "outlines"]),
        "size": [extraction.width_px, extraction.height_px],
        "excluded": extraction.excluded,
        **{name: getattr(capture, name) for name in ("region", "accepted", "dismissed", "edits", "revision")},
    }


def spectra_page(request: HttpRequest) -> HttpResponse:
    if not (query := CurveQuerySerializer(data=request.GET)).is_valid():
        raise BadRequest(str(query.errors))
    wanted, curves = query.validated_data, query.curves()
    context = {
        **wanted,
        "cultivars": scanned_cultivars(wanted["instrument"], wanted["crop"]),
        "most_cultivars": MAX_CHART_CULTIVARS,
        "drawn": {curve.sample.cultivar for curve in curves},
        "chart": cultivar_spectra_chart(curves, bool(request.GET.get("centred"))) if curves else None,
    }
    return render(request, "workbench/curves.html", context)
