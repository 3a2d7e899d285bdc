"""The register of instruments and the list of captures."""

import django_tables2 as tables
from django.utils.translation import gettext_lazy as _

from grainqc.captures.api.views import InstrumentViewSet
from grainqc.captures.models import Capture, Instrument
from grainqc.common.listing import ListAction, Listing
from grainqc.common.register import Register
from grainqc.common.roles import Role

instrument_register = Register(
    "instruments",
    Listing(
        Instrument.objects.all(),
        columns=("name", "pipeline", "is_default", "dpi", "lowest_nm", "highest_nm"),
        search=("name",),
        filters=("pipeline",),
        empty=_(
            "Add each scanner and camera. A model is used only for the instrument that it was trained on."
        ),
    ),
    viewset=InstrumentViewSet,
    detail_template="captures/instrument.html",
)
capture_listing = Listing(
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
    empty=_("No scans yet. Add them on a sample's page, or press “Add many”."),
    actions=(ListAction(_("Add many"), "capture-batch", Role.TECHNICIAN),),
)
