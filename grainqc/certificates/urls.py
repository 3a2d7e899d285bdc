from dataclasses import replace

import django_tables2 as tables
from django.db.models import OuterRef, Subquery
from django.urls import path
from django.utils.translation import gettext_lazy as _

from grainqc.certificates import api as endpoints
from grainqc.certificates import views
from grainqc.certificates.columns import VerdictColumn, certificate_column
from grainqc.certificates.models import Certificate, Outcome, Specification, Zone
from grainqc.certificates.worklist import WAITING
from grainqc.common.api import routes
from grainqc.common.listing import Listing
from grainqc.common.register import Register
from grainqc.samples import registers

SIGNED = Certificate.objects.filter(lot=OuterRef("pk"), current=True).order_by()

specifications = Register(
    "specifications",
    Listing(
        Specification.objects.all(),
        columns=("name", "crop", "is_default"),
        search=("name",),
        filters=("crop",),
        empty=_("Add a specification, then set its limits."),
    ),
    fields=("name", "crop", "is_default"),
    detail_template=None,
)
certificates = Listing(
    Certificate.objects.defer("statement"),
    columns=(
        *("number", "lot", "supplier", "outcome", "deciding_name"),
        *("tonnes", "payable_tonnes", "signed_at", "current"),
    ),
    search=endpoints.CERTIFICATE_SEARCH,
    filters=endpoints.CERTIFICATE_FILTERS,
    special_columns={"outcome": VerdictColumn(_("Outcome"), dict(Outcome.choices))},
    empty=_("Register a delivery and enter its results. A manager then signs it, from the worklist."),
)
waiting = Listing(
    WAITING,
    columns=("lot", "supplier", "stage", "verdict", "deciding_name", "received_at"),
    search=("lot__code", "lot__supplier__name"),
    filters=("stage", "verdict"),
    special_columns={
        "supplier": tables.Column(_("Supplier"), accessor="lot__supplier"),
        "verdict": VerdictColumn(_("Verdict"), dict(Zone.choices)),
    },
    empty=_("No lot is waiting. Register a delivery on the worklist."),
)
lots = replace(
    registers.lots.listing,
    # Unsorted subqueries run only for the rows on the page. A join would also slow the row count.
    queryset=registers.lots.listing.queryset.annotate(
        outcome=Subquery(SIGNED.values("outcome")),
        certificate=Subquery(SIGNED.values("pk")),
        certificate_number=Subquery(SIGNED.values("number")),
    ),
    columns=(*registers.lots.listing.columns, "outcome", "certificate_number"),
    special_columns={
        "outcome": VerdictColumn(_("Signed as"), dict(Outcome.choices), orderable=False),
        "certificate_number": certificate_column(orderable=False),
    },
    template="certificates/lots.html",
)
lot_register = replace(registers.lots, listing=lots)

urlpatterns = [
    *lot_register.pages,
    *specifications.pages,
    path("specifications/<int:pk>/", views.specification_page, name="specification-detail"),
    path("specifications/<int:pk>/limits/", views.edit_limits, name="specification-limits"),
    path("deliveries/new/", views.new_delivery, name="delivery-new"),
    path("worklist/", views.worklist, name="worklist"),
    path("worklist/all/", waiting.page, name="standing-list"),
    path("lots/<int:pk>/", views.lot_page, name="lot-detail"),
    path("lots/<int:pk>/sign/", views.sign_page, name="lot-sign"),
    path("certificates/", certificates.page, name="certificate-list"),
    path("certificates/<int:pk>/", views.certificate_page, name="certificate-detail"),
    path("certificates/<int:pk>/results/<int:result_id>/", views.result_trace, name="result-trace"),
]
api = [
    *specifications.api,
    *routes("specification-versions", endpoints.VersionViewSet),
    *routes("certificates", endpoints.CertificateViewSet),
    *routes("deliveries", endpoints.DeliveryViewSet, "delivery"),
    *routes("worklist", endpoints.WorklistViewSet),
    *routes("lots", endpoints.LotDecisionViewSet),
    *routes("samples", endpoints.SampleDecisionViewSet),
]
