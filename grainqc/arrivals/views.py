"""The inbox, and the poll that tells a sample's page when something has arrived."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django_htmx.http import trigger_client_event

from grainqc.arrivals.models import Arrival
from grainqc.arrivals.selectors.benches import benches_stamp, results_stamp
from grainqc.common.pagination import BoundedPaginator
from grainqc.common.search import filter_by_words
from grainqc.samples.models import Sample

ARRIVALS_PER_PAGE = 30
MIN_CHOICES, MAX_CHOICES = 3, 5
RECENT_SAMPLES = 50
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
    recent = list(unsigned[:RECENT_SAMPLES])
    context = {
        "page": page,
        "shows_all": shows_all,
        "waiting": [
            (arrival, _choices([samples[pk] for pk in arrival.suggestions if pk in samples], recent))
            for arrival in waiting
        ],
        "newest": max((arrival.pk for arrival in waiting), default=None),
        "settled": page if shows_all else settled.order_by("-changed_at")[:LATEST_SHOWN],
        "recent_codes": [sample.code for sample in recent],
    }
    return render(request, "arrivals/inbox.html", context)


def _choices(suggested: list[Sample], recent: list[Sample]) -> list[Sample]:
    """Return the samples that get a button: the suggested ones, and then the latest."""
    return list(dict.fromkeys(suggested + recent))[: min(max(len(suggested), MIN_CHOICES), MAX_CHOICES)]


def bench_poll(request: HttpRequest, pk: int) -> HttpResponse:
    """Return the bench card if it has changed, and tell the page to refresh if the sample's results have."""
    sample, response = get_object_or_404(Sample, pk=pk), HttpResponse(status=204)
    if request.GET.get("benches") != benches_stamp():
        response = render(request, "arrivals/bench.html", {"sample": sample})
    unchanged = request.GET.get("results") == results_stamp(sample)
    return response if unchanged else trigger_client_event(response, "refresh")
