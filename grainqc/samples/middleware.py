from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from grainqc.samples.models import Lab

GetResponse = Callable[[HttpRequest], HttpResponse]


def lab_middleware(get_response: GetResponse) -> GetResponse:
    """Set `request.lab` to the lab's settings, and activate the lab's time zone."""

    def middleware(request: HttpRequest) -> HttpResponse:
        lab = request.lab = Lab.current()  # type: ignore[attr-defined]
        with timezone.override(lab.time_zone):
            return get_response(request)

    return middleware
