"""The batch upload page, and the pictures and outlines of an extraction."""

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render

from analysis.pipeline import pipelines
from grainqc.captures.models import Extraction, Instrument
from grainqc.captures.selectors import latest_batches
from grainqc.common.roles import Role, role_required
from grainqc.common.storage import stored_file_response
from grainqc.jobs.models import Job, Task
from grainqc.samples.models import Crop

PICTURE_CONTENT_TYPES = dict.fromkeys(("overview", "thumbnail", "crops"), "image/jpeg") | {
    "outlines": "application/json"
}


@role_required(Role.TECHNICIAN)
def batch_page(request: HttpRequest) -> HttpResponse:
    measuring = Job.objects.filter(task=Task.EXTRACT, status__in=Job.UNFINISHED).order_by("id")
    context = {
        "pipelines": pipelines().values(),
        "instruments": Instrument.objects.filter(archived=False),
        "crops": Crop.objects.filter(archived=False),
        "waiting": measuring.count(),
        "jobs": measuring[:1],
        "batches": latest_batches(),
    }
    return render(request, "captures/batch.html", context)


def extraction_picture(request: HttpRequest, pk: int, kind: str) -> HttpResponseBase:
    extraction = get_object_or_404(Extraction, pk=pk)
    if kind not in PICTURE_CONTENT_TYPES or not (sha256 := getattr(extraction, f"{kind}_sha256")):
        raise Http404
    return stored_file_response(request, sha256, PICTURE_CONTENT_TYPES[kind])
