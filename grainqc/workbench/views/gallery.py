"""The gallery, in which a sample's objects are reviewed by the screenful, or browsed and labelled."""

from typing import Any

from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache

from analysis.pipeline import declared_traits
from grainqc.certificates.selectors.review import sample_review
from grainqc.results.api.serializers import SelectionSerializer
from grainqc.results.selectors.review import ObjectFilter, SampleReview
from grainqc.samples.models import Sample
from grainqc.workbench.selectors import labelling_data, screenful, with_close_ups
from grainqc.workbench.views.samples import may_edit


@never_cache  # Back must show the labels as they are now
def gallery_page(request: HttpRequest, pk: int) -> HttpResponse:
    sample = get_object_or_404(Sample, pk=pk)
    wanted = SelectionSerializer(data=request.GET)
    if not wanted.is_valid():
        raise BadRequest(str(wanted.errors))
    selection, review = wanted.selection(), sample_review(sample)
    objects = review.objects
    reviewing = may_edit(request, sample) and selection.show == ObjectFilter.REVIEW
    is_sure = reviewing and review.left == 0 and "more" not in request.GET
    if reviewing:
        screen = {} if is_sure else _screen(review)
        screen["screenUrl"] = reverse("gallery-screen", args=[pk])
    else:
        screen = labelling_data(objects, with_close_ups(objects, review.select(selection)))
    fractions = list(dict.fromkeys(capture.fraction for capture in objects.captures if capture.fraction))
    is_narrowed = selection.fraction is not None or selection.capture
    context = {
        "sample": sample,
        "review": review,
        "reviewing": reviewing,
        "is_sure": is_sure,
        "selection": selection,
        "shown_trait": declared_traits().get(selection.trait),
        "shown_class": next(
            (defect for defect in objects.classes if defect.pk == selection.defect_class), None
        ),
        "views": [(value, label) for value, label in ObjectFilter.choices if value != ObjectFilter.CLASS],
        "fractions": fractions,
        "offers_fractions": not reviewing and (len(fractions) > 1 or is_narrowed),
        "may_edit": may_edit(request, sample),
        "has_calls": bool(objects.calls.any()),
        "done_url": _done_url(request, sample),
        "gallery": screen,
    }
    return render(request, "workbench/gallery.html", context)


@never_cache
def next_screen(request: HttpRequest, pk: int) -> JsonResponse:
    return JsonResponse(_screen(sample_review(get_object_or_404(Sample, pk=pk))))


def review_progress(request: HttpRequest, pk: int) -> HttpResponse:
    review = sample_review(get_object_or_404(Sample, pk=pk))
    return render(request, "workbench/review_progress.html", {"review": review})


def _screen(review: SampleReview) -> dict[str, Any]:
    objects = review.objects
    return labelling_data(objects, with_close_ups(objects, screenful(review))) | {"left": review.left}


def _done_url(request: HttpRequest, sample: Sample) -> str:
    """Return the request's `next` address if it is a path on this site, and otherwise the sample's page."""
    wanted = request.GET.get("next", "")
    is_safe = wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, allowed_hosts=None)
    return wanted if is_safe else sample.get_absolute_url()
