"""The inbox, and the poll that tells a sample's page when something has arrived."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django_htmx.http import trigger_client_event

from grainqc.arrivals.models import Arrival
from grainqc.arrivals.selectors.benches import bench_stamp
from grainqc.common.pagination import BoundedPaginator
from grainqc.common.search import filter_by_words
from grainqc.samples.models import Sample

ARRIVALS_PER_PAGE = 30
MAX_SUGGESTIONS = 4
LATEST_SHOWN = 10


def inbox_page(request: HttpRequest) -> HttpResponse:
    """The waiting files above the latest others or, with `?show=all`, every file."""
    arrivals = Arrival.objects.select_related("sample", "sheet__imported_by", "settled_by").prefetch_related(
        "files"
    )
    shows_all, words = request.GET.get("show") == "all", request.GET.get("q", "").replace("\0", "").split()
    settled = arrivals.exclude(pk__in=Arrival.objects.waiting().values("pk"))
    listed = filter_by_words(settled if shows_all else arrivals.waiting(), ("name",), words)
    page = BoundedPaginator(listed, ARRIVALS_PER_PAGE).get_page(request.GET.get("page"))
    waiting = [] if shows_all else list(page)
    unsigned = Sample.objects.filter(locked_at=None, archived=False)
    samples = unsigned.in_bulk({pk for arrival in waiting for pk in arrival.suggestions})
    context = {
        "page": page,
        "shows_all": shows_all,
        "waiting": [
            (arrival, [samples[pk] for pk in arrival.suggestions if pk in samples][:MAX_SUGGESTIONS])
            for arrival in waiting
        ],
        "newest": max((arrival.pk for arrival in waiting), default=None),
        "settled": page if shows_all else settled.order_by("-changed_at")[:LATEST_SHOWN],
        "recent_codes": unsigned.values_list("code", flat=True)[:50],
    }
    return render(request, "arrivals/inbox.html", context)


def bench_poll(request: HttpRequest, pk: int) -> HttpResponse:
    response = HttpResponse(status=204)
    unchanged = request.GET.get("seen") == bench_stamp(get_object_or_404(Sample, pk=pk))
    return response if unchanged else trigger_client_event(response, "refresh")
