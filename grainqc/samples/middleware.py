from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from grainqc.samples.models import Lab

Respond = Callable[[HttpRequest], HttpResponse]


def in_the_lab(respond: Respond) -> Respond:
    """Give each request the lab's settings as `request.lab`, and its time zone."""

    def middleware(request: HttpRequest) -> HttpResponse:
        lab = request.lab = Lab.current()  # type: ignore[attr-defined]
        with timezone.override(lab.time_zone):
            return respond(request)

    return middleware
