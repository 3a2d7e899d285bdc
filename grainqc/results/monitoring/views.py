from typing import Any

import django_tables2 as tables
from django.db.models import Max
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _

from grainqc.calibrations.models import ModelVersion, ScheduledRun
from grainqc.calibrations.registry import waiting_candidates
from grainqc.common.exports import FORMATS, download
from grainqc.common.listing import Listing
from grainqc.jobs.models import Job
from grainqc.results.health import health_of
from grainqc.results.models import Alarm
from grainqc.results.monitoring.charts import control_chart, cusum_chart
from grainqc.results.monitoring.record import TESTED
from grainqc.results.monitoring.shortlists import still_waiting


class FigureColumn(tables.Column):
    def render(self, value: float) -> float:
        return float(f"{value:.4g}")

    def value(self, value: float) -> float:
        return value


def monitoring(request: HttpRequest, pk: int) -> HttpResponse:
    version = get_object_or_404(ModelVersion, pk=pk)
    health = health_of(version)
    context = {
        "version": version,
        "health": health,
        "panels": [(one, control_chart(one), cusum_chart(one)) for one in health.targets if one.n],
        "withheld": version.checks.filter(vouched=False).values("sample").distinct().count(),
        "with_withheld": health_of(version, TESTED, withheld_too=True).targets,
        "alarms": version.alarms.select_related("closed_by")[:20],
        "correction": version.corrections.select_related("job").first(),
    }
    return render(request, "results/monitoring/model.html", context)


def checks(request: HttpRequest, pk: int) -> HttpResponseBase:
    version = get_object_or_404(ModelVersion, pk=pk)
    figures = ("measured", "predicted") if version.report["regression"] else ("calls", "wrong")
    listing = Listing(
        version.checks.order_by("-known_at"),
        columns=("sample", "target", "known_at", *figures, "vouched"),
        special_columns={
            "measured": FigureColumn(),
            "predicted": FigureColumn(),
            "vouched": tables.BooleanColumn(verbose_name=_("Counted (not withheld)"), yesno="✓,–"),
        },
        search=("sample__code",),
        empty=_("No lab value or audit has come in for a sample that this model had predicted."),
        template="calibrations/upkeep/list.html",
    )
    return listing.page(request, version=version)


def measure_next(request: HttpRequest, pk: int) -> HttpResponseBase:
    version = get_object_or_404(ModelVersion, pk=pk)
    shortlist = version.shortlists.first()
    samples = still_waiting(shortlist) if shortlist else []
    if (file_format := request.GET.get("export", "")) in FORMATS:
        rows = ([rank, one.code, str(one.lot or "")] for rank, one in enumerate(samples, start=1))
        header = [_("Order"), _("Sample"), _("Lot")]
        return download(_("Measure next"), file_format, header, rows)
    context = {"version": version, "shortlist": shortlist, "samples": samples}
    return render(request, "results/monitoring/measure_next.html", context)


def attention() -> dict[str, Any]:
    """What the home page tells of the models."""
    candidates = waiting_candidates()
    advice = dict(ScheduledRun.objects.filter(candidate__in=candidates).values_list("candidate", "summary"))
    latest = ScheduledRun.objects.filter(schedule__archived=False).values("schedule").annotate(last=Max("id"))
    failures = ScheduledRun.objects.filter(pk__in=latest.values("last"), job__status=Job.Status.FAILED)
    return {
        "alarms": Alarm.objects.filter(closed_at=None).select_related("model__crop", "model__fraction"),
        "candidates": [(candidate, advice.get(candidate.pk, "")) for candidate in candidates],
        "failures": failures.select_related("job", "schedule__model__crop", "schedule__model__fraction"),
    }
