import django_tables2 as tables
from django.http import Http404, HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404
from django.urls import path
from django.utils.translation import gettext_lazy as _

from grainqc.captures.api import CaptureViewSet
from grainqc.captures.models import Capture, Extraction, Instrument
from grainqc.captures.references_api import InstrumentViewSet
from grainqc.captures.views import batch_page
from grainqc.common.api import routes
from grainqc.common.listing import Action, Listing
from grainqc.common.register import Register, history_route
from grainqc.common.roles import Role
from grainqc.common.store import serve

PICTURES = dict.fromkeys(("overview", "thumbnail", "crops"), "image/jpeg") | {"outlines": "application/json"}

instruments = Register(
    "instruments",
    Listing(
        Instrument.objects.all(),
        columns=("name", "pipeline", "is_default", "dpi", "lowest_nm", "highest_nm"),
        search=("name",),
        filters=("pipeline",),
        empty=_(
            "Add each scanner and camera: a model is only used on the instrument that it was trained for."
        ),
    ),
    fields=("name", "pipeline", "is_default", "dpi", "sensor", "lowest_nm", "highest_nm"),
    viewset=InstrumentViewSet,
    detail_template="captures/instrument.html",
)
captures = Listing(
    Capture.objects.select_related("job", "extraction").order_by("-id"),
    columns=(
        "name",
        "sample",
        "pipeline",
        "fraction",
        "role",
        "job__status",
        "extraction__object_count",
        "created_at",
    ),
    special_columns={
        "job__status": tables.Column(_("Status")),
        "extraction__object_count": tables.Column(_("Objects")),
    },
    search=("name", "sample__code"),
    filters=("pipeline", "instrument", "role", "job__status", "sample"),
    empty=_("Open a sample and drop its scans on the page, or add many at once."),
    actions=(Action(_("Add many"), "capture-batch", Role.TECHNICIAN),),
)


def picture(request: HttpRequest, pk: int, kind: str) -> HttpResponseBase:
    extraction = get_object_or_404(Extraction, pk=pk)
    if kind not in PICTURES or not (sha256 := getattr(extraction, f"{kind}_sha256")):
        raise Http404
    return serve(request, sha256, PICTURES[kind])


urlpatterns = [
    *instruments.pages,
    path("captures/", captures.page, name="capture-list"),
    path("captures/add/", batch_page, name="capture-batch"),
    history_route("captures", Capture),
    path("extractions/<int:pk>/<slug:kind>/", picture, name="picture"),
]
api = [*instruments.api, *routes("captures", CaptureViewSet)]
