from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from analysis.pipeline import pipelines
from grainqc.captures.models import Instrument
from grainqc.captures.revising import EXTRACT
from grainqc.common.roles import Role, requires
from grainqc.jobs.models import Job
from grainqc.samples.models import Crop


@requires(Role.TECHNICIAN)
def batch_page(request: HttpRequest) -> HttpResponse:
    measuring = Job.objects.filter(task=EXTRACT, status__in=Job.UNFINISHED).order_by("id")
    context = {
        "pipelines": pipelines().values(),
        "instruments": Instrument.objects.filter(archived=False),
        "crops": Crop.objects.filter(archived=False),
        "waiting": measuring.count(),
        "jobs": measuring[:1],
    }
    return render(request, "captures/batch.html", context)
