"""The sample page: what is this grain, and can that be trusted?"""

from dataclasses import replace
from itertools import compress
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from analysis.pipeline import pipelines
from grainqc.captures.instruments import usual_pipeline
from grainqc.captures.models import Capture, Instrument
from grainqc.captures.revising import PREDICT
from grainqc.certificates.panel import Panel, sample_panel
from grainqc.common.roles import Role
from grainqc.jobs.models import Job
from grainqc.results.summary import Summary
from grainqc.results.table import BY, columns_of, rows_of, table_chart
from grainqc.samples.models import Sample
from grainqc.samples.references import measured_analytes, reference_value
from grainqc.samples.sheet import ValueSheet


def sample_page(request: HttpRequest, pk: int) -> HttpResponse:
    sample = get_object_or_404(
        Sample.objects.select_related("crop", "cultivar", "lot__supplier", "retest_of"), pk=pk
    )
    # Read jobs before results: one that ends in between is then polled once more, rather than missed.
    captures = list(
        sample.captures.filter(archived=False).select_related("job", "extraction", "fraction", "tray_class")
    )
    predicting = list(Job.objects.filter(task=PREDICT, subject_id=pk, status__in=Job.UNFINISHED))
    summary = Summary(sample)
    measuring = list(dict.fromkeys(c.job for c in captures if c.job and c.job.unfinished))  # may share a job
    scans = [capture for capture in captures if capture.method.labelled == "object"]
    context = {
        "sample": sample,
        "scans": [scan for scan in scans if scan.measured and scan.role != Capture.Role.TRAINING],
        "summary": summary,
        "panel": (panel := sample_panel(sample)),
        "captures": captures,
        "jobs": measuring + (predicting if summary.models_unasked else []),
        "sections": _sections(summary, captures),
        "contamination": contamination_context(summary, request),
        "measured": _measured(summary, panel),
        "sheet": ValueSheet(sample),
        "sieved": sample.lot or summary.sieving or not captures or scans,
        "may_edit": may_edit(request, sample),
        "pipelines": pipelines().values(),
        "usual_pipeline": _usual_pipeline(sample, captures),
        "instruments": Instrument.objects.filter(archived=False),
    }
    return render(request, "workbench/sample.html", context)


def may_edit(request: HttpRequest, sample: Sample) -> bool:
    return Role.TECHNICIAN.held_by(request.user) and not (sample.locked_at or sample.archived)


def contamination_context(summary: Summary, request: HttpRequest) -> dict[str, Any] | None:
    """Return the template context of the contamination table, without its empty columns."""
    if not (table := summary.table):
        return None
    by = request.GET["by"] if request.GET.get("by") in BY else BY[0]
    rows = rows_of(summary.sample, table, by)
    shares = [cell.share for row in rows for cell in row.cells if cell.share]
    filled = [any(cell.share for cell in cells) for cells in zip(*(row.cells for row in rows), strict=True)]
    filled[0] = True  # the whole sample keeps its column
    return {
        "by": by,
        "unassessed": [
            column.heading for column, has in zip(columns_of(table), filled, strict=True) if not has
        ],
        "rows": [replace(row, cells=list(compress(row.cells, filled))) for row in rows],
        "few_bars": sum(bool(row.cells[0].share) for row in rows[2:]) < 4,
        "total": rows[1],
        "provisional": any(share.provisional for share in shares),
        "assessed": bool(shares),
        "sources": {share.source for share in shares},
        "typed": any(value.defect_class_id for value in summary.values),
        "chart": table_chart(rows, by),
    }


def _sections(summary: Summary, captures: list[Capture]) -> list[dict[str, Any]]:
    """Return a section for each pipeline that the sample has captures of, with that pipeline's template."""
    return [
        {
            "template": f"pipelines/{key}.html",
            "pipeline": pipeline,
            "captures": own,
            "findings": _findings(own),
            "unscaled": next(filter(_lacks_scale, own), None),
            "results": [result for result in summary.predicted if result.prediction.model.pipeline == key],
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


def _measured(summary: Summary, panel: Panel | None) -> list[dict[str, Any]]:
    """Return the sample's lab values, except masses and those that the verdict panel already shows."""
    in_verdict = {result.factor for result, _url in panel.rows} if panel and summary.sample.lot else set()
    return [
        {"analyte": analyte, "value": value}
        for analyte in measured_analytes(summary.values)
        if analyte.unit != "g"
        and analyte.key not in in_verdict
        and (value := reference_value(summary.sample, analyte, summary.values)) is not None
    ]


def _usual_pipeline(sample: Sample, captures: list[Capture]) -> str:
    """Guess the next upload's pipeline from the sample's last capture, or else from its crop's."""
    last = captures[-1] if captures else Capture.objects.filter(sample__crop=sample.crop_id).last()
    return usual_pipeline(last)
