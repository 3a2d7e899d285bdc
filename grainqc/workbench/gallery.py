"""The gallery, where objects are labelled, and the viewer of one capture."""

from dataclasses import replace
from math import ceil, sqrt
from typing import Any

from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.translation import gettext as _

from grainqc.calibrations.models import DAMAGED
from grainqc.captures.models import Capture, Extraction
from grainqc.certificates.judging import judge
from grainqc.certificates.models import Limit, Result
from grainqc.common.charts import COLOURS
from grainqc.results.objects import SampleObjects
from grainqc.results.review import Selection, Show, selected
from grainqc.results.serializers import SelectionSerializer
from grainqc.results.summary import Summary
from grainqc.samples.models import Sample
from grainqc.workbench.sample import contamination_context, may_edit

CLASS_KEYS = "1234567890qwertyuiop"
SOUND_COLOUR = "#2f8f5b"


def gallery(request: HttpRequest, pk: int) -> HttpResponse:
    summary = Summary(sample := get_object_or_404(Sample, pk=pk))
    wanted = SelectionSerializer(data=request.GET)
    if not wanted.is_valid():
        raise BadRequest(str(wanted.errors))
    selection, objects = wanted.selection(), summary.objects
    if settling := _settling(request, sample):
        selection = replace(selection, show=Show.REVIEW, settle=settling.evidence["classes"])
    context = {
        "sample": sample,
        "summary": summary,
        "contamination": contamination_context(summary, request),
        "selection": selection,
        "settling": settling,
        "shown_class": next(
            (defect for defect in objects.classes if defect.pk == selection.defect_class), None
        ),
        "views": [(value, label) for value, label in Show.choices if value != Show.CLASS],
        "fractions": list(
            dict.fromkeys(capture.fraction for capture in objects.captures if capture.fraction)
        ),
        "may_edit": may_edit(request, sample),
        "has_calls": bool(objects.calls.any()),
        "gallery": _labelling(objects, selection) | {"sheets": _sheets(objects)},
    }
    return render(request, "workbench/gallery.html", context)


def review_progress(request: HttpRequest, pk: int) -> HttpResponse:
    summary = Summary(sample := get_object_or_404(Sample, pk=pk))
    context = {
        "sample": sample,
        "summary": summary,
        "contamination": contamination_context(summary, request),
        "settling": _settling(request, sample),
    }
    return render(request, "workbench/review_progress.html", context)


def _settling(request: HttpRequest, sample: Sample) -> Result | None:
    """Return the current result for the limit named by `?limit=`, if the gallery was opened to review one."""
    if not (wanted := request.GET.get("limit", "")).isdecimal():
        return None
    limit = get_object_or_404(Limit, pk=wanted[:18], version__specification__crop=sample.crop_id)
    return next(line.result for line in judge(sample, limit.version).lines if line.limit == limit)


def capture_page(request: HttpRequest, pk: int) -> HttpResponse:
    capture = get_object_or_404(
        Capture.objects.select_related("sample", "job", "extraction", "instrument"), pk=pk
    )
    objects = SampleObjects(capture.sample)
    context = {
        "capture": capture,
        "sample": capture.sample,
        "jobs": capture.job.watched if capture.job else [],
        "may_edit": may_edit(request, capture.sample) and not capture.archived,
        "classes": objects.classes,
        "roles": Capture.Role.choices,
    }
    if (extraction := capture.extraction) and extraction.has_picture:
        context["viewer"] = _labelling(objects, Selection(capture=pk)) | _picture(capture, extraction)
    return render(request, "workbench/capture.html", context)


def _labelling(objects: SampleObjects, selection: Selection) -> dict[str, Any]:
    """Return the objects, classes and label URL that the gallery's and the viewer's scripts need."""
    defect_colours = [colour for colour in COLOURS if colour != COLOURS[2]]  # green is reserved for sound
    classes = [
        {
            "id": defect.pk,
            "name": defect.name,
            "key": CLASS_KEYS[place : place + 1],
            "colour": SOUND_COLOUR if defect.is_sound else defect_colours[(place - 1) % len(defect_colours)],
        }
        for place, defect in enumerate(objects.classes)
    ]
    return {
        "objects": selected(objects, selection),
        "classes": classes,
        "damaged": {"id": DAMAGED, "name": _("damaged"), "colour": COLOURS[1]},
        "labelsUrl": reverse("api:sample-labels", args=[objects.sample.pk]),
    }


def _sheets(objects: SampleObjects) -> dict[int, dict[str, Any]]:
    """Return each extraction's sheet of object crops: its URL, and the number of crops per side."""
    return {
        extraction.pk: {
            "url": reverse("picture", args=[extraction.pk, "crops"]),
            "side": ceil(sqrt(extraction.object_count)),
        }
        for capture in objects.captures
        if (extraction := capture.extraction)
    }


def _picture(capture: Capture, extraction: Extraction) -> dict[str, Any]:
    return {
        "captureUrl": reverse("api:capture-detail", args=[capture.pk]),
        "outlinesUrl": reverse("picture", args=[extraction.pk, "outlines"]),
        "size": [extraction.width_px, extraction.height_px],
        "excluded": extraction.excluded,
        **{name: getattr(capture, name) for name in ("region", "accepted", "dismissed")},
    }
