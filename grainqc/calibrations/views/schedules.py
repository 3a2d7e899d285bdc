"""A retraining schedule's page."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from grainqc.calibrations.models import Schedule
from grainqc.calibrations.selectors.versions import champion_of
from grainqc.calibrations.services.schedules import count_new_references


def schedule_detail(request: HttpRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(Schedule, pk=pk)
    runs = list(
        found.runs.select_related("job", "candidate__crop", "candidate__instrument", "candidate__fraction")[
            :20
        ]
    )
    context = {
        "schedule": found,
        "template": champion_of(found.model) or found.model,
        "new_references": count_new_references(found),
        "runs": runs,
        "latest_run": max(runs, key=lambda run: run.pk, default=None),
    }
    return render(request, "calibrations/lifecycle/schedule.html", context)
