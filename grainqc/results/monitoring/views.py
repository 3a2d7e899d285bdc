from typing import Any

from django.db.models import Max
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _

from grainqc.calibrations.models import ModelVersion, ScheduledRun
from grainqc.calibrations.registry import waiting_candidates
from grainqc.common.exports import FORMATS, download
from grainqc.jobs.models import Job
from grainqc.results.health import health_of
from grainqc.results.models import Alarm
from grainqc.results.monitoring.charts import control_chart, cusum_chart
from grainqc.results.monitoring.record import TESTED
from grainqc.results.monitoring.shortlists import still_waiting
from grainqc.results.monitoring.urls import checks_listing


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
    return checks_listing(version).page(request, version=version)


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
    """Return the open alarms, waiting candidates and failed retrainings, for the home page."""
    candidates = waiting_candidates()
    advice = dict(ScheduledRun.objects.filter(candidate__in=candidates).values_list("candidate", "summary"))
    latest = ScheduledRun.objects.filter(schedule__archived=False).values("schedule").annotate(last=Max("id"))
    failures = ScheduledRun.objects.filter(pk__in=latest.values("last"), job__status=Job.Status.FAILED)
    return {
        "alarms": Alarm.objects.filter(closed_at=None).select_related("model__crop", "model__fraction"),
        "candidates": [(candidate, advice.get(candidate.pk, "")) for candidate in candidates],
        "failures": failures.select_related("job", "schedule__model__crop", "schedule__model__fraction"),
    }
