"""The first page and the health check."""

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from grainqc.calibrations.models import ModelVersion
from grainqc.captures.models import Capture, Label
from grainqc.common.exports import attachment
from grainqc.jobs.models import Job
from grainqc.results.monitoring.views import attention
from grainqc.samples.models import Sample
from grainqc.workbench.navigation import SETUP, offered

EXAMPLES = settings.HOME / "examples"  # the demo's files to try


def home(request: HttpRequest) -> HttpResponse:
    models = ModelVersion.objects.select_related("crop", "fraction").defer("report")
    steps = _first_steps()
    context = {
        "steps": steps if not all(done for done, _text, _page in steps) else [],
        "samples": Sample.objects.filter(archived=False).select_related("crop", "cultivar", "lot__supplier")[
            :12
        ],
        "active": models.filter(status=ModelVersion.Status.ACTIVE),
        "jobs": Job.objects.filter(status__in=Job.UNFINISHED).order_by("id")[:5],
        "attention": attention(),
        "examples": sorted(path.name for path in EXAMPLES.glob("*")),
    }
    return render(request, "workbench/home.html", context)


def setup_index(request: HttpRequest) -> HttpResponse:
    return render(request, "workbench/setup.html", {"links": offered(SETUP, request)})


def example(request: HttpRequest, name: str) -> FileResponse:
    if name not in (path.name for path in EXAMPLES.glob("*")):
        raise Http404
    return attachment((EXAMPLES / name).open("rb"), name)


@login_not_required
def healthz(request: HttpRequest) -> JsonResponse:
    """Getting this far has read the lab's settings from the database."""
    return JsonResponse({"status": "ok"})


def _first_steps() -> list[tuple[bool, str, str]]:
    models = ModelVersion.objects
    labelled = models.exists() or Label.objects.exists() or Capture.objects.exclude(tray_class=None).exists()
    return [
        (Sample.objects.exists(), _("Add a sample"), "sample-new"),
        (Capture.objects.exists(), _("Drop its scans on its page"), "sample-list"),
        (labelled, _("Label the kernels of three or more samples, or scan sorted trays"), "sample-list"),
        (models.exists(), _("Train a model"), "trainingrun-new"),
        (models.exclude(activated_at=None).exists(), _("Have a manager activate it"), "modelversion-list"),
    ]
