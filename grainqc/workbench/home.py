"""The first page and the health check."""

import json

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render

from grainqc.calibrations.models import ModelVersion
from grainqc.certificates.models import Standing
from grainqc.certificates.worklist import PAGE_PATIENCE_S, WAITING, catch_up
from grainqc.common.exports import attachment
from grainqc.jobs.models import Job
from grainqc.results.monitoring.views import attention
from grainqc.samples.models import Lab, Sample
from grainqc.workbench.first_steps import is_new, preparations, ways_to_a_first_result
from grainqc.workbench.navigation import SETUP, offered

EXAMPLES = settings.HOME / "examples"  # files that the demo writes for the user to upload
TOUR = settings.HOME / "tour.json"  # the pages that the demo suggests seeing first


def home(request: HttpRequest) -> HttpResponse:
    models = ModelVersion.objects.select_related("crop", "fraction").defer("report")
    samples = Sample.objects.filter(archived=False)
    catch_up(PAGE_PATIENCE_S)
    context = {
        "tour": json.loads(TOUR.read_text())["stops"] if TOUR.exists() else [],
        "waiting": {stage: WAITING.filter(stage=stage).count() for stage in Standing.Stage},
        "samples": samples.select_related("crop", "cultivar", "lot__supplier", "lot__standing__certificate")[
            :12
        ],
        "active": models.filter(status=ModelVersion.Status.ACTIVE),
        "jobs": Job.objects.filter(status__in=Job.UNFINISHED).order_by("id")[:5],
        "attention": attention(),
        "examples": sorted(path.name for path in EXAMPLES.glob("*")),
    }
    if is_new():
        context |= {"preparations": preparations(Lab.current()), "ways": ways_to_a_first_result()}
    return render(request, "workbench/home.html", context)


def setup_index(request: HttpRequest) -> HttpResponse:
    return render(request, "workbench/setup.html", {"links": offered(SETUP, request)})


def lab_settings(request: HttpRequest) -> HttpResponse:
    return redirect(Lab.current())


def example(request: HttpRequest, name: str) -> FileResponse:
    if name not in (path.name for path in EXAMPLES.glob("*")):
        raise Http404
    return attachment((EXAMPLES / name).open("rb"), name)


@login_not_required
def healthz(request: HttpRequest) -> JsonResponse:
    """Report that the server is up. To get here, the request has already read the lab from the database."""
    return JsonResponse({"status": "ok"})
