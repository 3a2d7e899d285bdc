"""The lists of specifications, certificates, waiting lots and all lots, and their verdict columns."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import django_tables2 as tables
from django.db.models import Model, OuterRef, Subquery
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise
from django_tables2.columns import BoundColumn

from grainqc.certificates.api.views import CertificateViewSet, SpecificationViewSet, UsualSpecificationViewSet
from grainqc.certificates.models import (
    Certificate,
    Outcome,
    Specification,
    UsualSpecification,
    WeighbridgeSheet,
    Zone,
)
from grainqc.certificates.selectors.lot_results import lot_result_columns
from grainqc.certificates.selectors.verdicts import WAITING_LOTS
from grainqc.common.listing import ListAction, Listing
from grainqc.common.register import Register
from grainqc.common.roles import Role
from grainqc.samples.tables import OF_ARCHIVED_CROP, base_lot_register

CURRENT_CERTIFICATE = Certificate.objects.filter(lot=OuterRef("pk"), current=True).order_by()


class VerdictColumn(tables.Column):
    """Shows the label of an outcome or a zone, in its colour."""

    def __init__(self, heading: StrOrPromise, names: Mapping[str, StrOrPromise], **options: Any) -> None:
        super().__init__(heading, **options)
        self.names = names

    def render(self, record: Model, bound_column: BoundColumn) -> str:
        zone = getattr(record, bound_column.name)
        return format_html('<span class="zone-{}">{}</span>', zone, self.names[zone])

    def value(self, record: Model, bound_column: BoundColumn) -> StrOrPromise:
        return self.names[getattr(record, bound_column.name)]


def certificate_column(**options: Any) -> tables.Column:
    """A link to a lot's certificate. Needs the annotations `certificate` (an id) and `certificate_number`."""
    return tables.Column(
        _("Certificate"),
        linkify=lambda record: (
            record.certificate and reverse("certificate-detail", args=[record.certificate])
        ),
        **options,
    )


specification_register = Register(
    "specifications",
    Listing(
        Specification.objects.all(),
        columns=("name", "crop", "is_default"),
        search=("name",),
        filters=("crop",),
        empty=_("Add a specification, then set its limits."),
        also_archived=OF_ARCHIVED_CROP,
    ),
    viewset=SpecificationViewSet,
    detail_template=None,
)
usual_specification_register = Register(
    "suppliers/usual-specifications",
    Listing(
        UsualSpecification.objects.all(),
        columns=("id", "supplier", "specification"),
        search=UsualSpecificationViewSet.search_fields,
        filters=("specification",),
        empty=_(
            "Add an entry for each supplier whose contract differs from the crop's default specification."
        ),
    ),
    viewset=UsualSpecificationViewSet,
)
weighbridge_sheet_listing = Listing(
    WeighbridgeSheet.objects.defer("report"),
    columns=("name", "created_at", "imported_at", "imported_by"),
    search=("name",),
    actions=(ListAction(_("Import a weighbridge sheet"), "weighbridgesheet-new", Role.TECHNICIAN),),
    empty=_("Import a file from the weighbridge to add deliveries and their weights."),
)
certificate_listing = Listing(
    Certificate.objects.defer("statement"),
    columns=(
        *("number", "lot", "supplier", "outcome", "deciding_name"),
        *("tonnes", "payable_tonnes", "signed_at", "current"),
    ),
    search=CertificateViewSet.search_fields,
    filters=CertificateViewSet.filterset_fields,
    special_columns={
        "outcome": VerdictColumn(_("Outcome"), dict(Outcome.choices)),
        "deciding_name": tables.Column(_("Main reason")),
    },
    empty=_("No certificates yet. Register a delivery and enter its results. Then a manager can sign it."),
)
waiting_lot_listing = Listing(
    WAITING_LOTS,
    columns=("lot", "supplier", "stage", "verdict", "deciding_name", "received_at"),
    search=("lot__code", "lot__supplier__name"),
    filters=("stage", "verdict"),
    special_columns={
        "supplier": tables.Column(_("Supplier"), accessor="lot__supplier"),
        "verdict": VerdictColumn(_("Verdict"), dict(Zone.choices)),
        "deciding_name": tables.Column(_("Main reason")),
    },
    empty=_("No lot is waiting. Register a delivery on the worklist."),
    not_on_phones=("supplier",),
)
lot_listing = replace(
    base_lot_register.listing,
    # Unsorted subqueries run only for the rows on the page. A join would also slow the row count.
    queryset=base_lot_register.listing.queryset.annotate(
        outcome=Subquery(CURRENT_CERTIFICATE.values("outcome")),
        certificate=Subquery(CURRENT_CERTIFICATE.values("pk")),
        certificate_number=Subquery(CURRENT_CERTIFICATE.values("number")),
    ),
    columns=(*base_lot_register.listing.columns, "outcome", "certificate_number"),
    special_columns={
        "outcome": VerdictColumn(_("Signed as"), dict(Outcome.choices), orderable=False),
        "certificate_number": certificate_column(orderable=False),
    },
    added_columns=lot_result_columns,
    not_on_phones=("crop", "cultivar", "crop_year", "vehicle", "received_at"),
    template="certificates/lot_list.html",
)
lot_register = replace(base_lot_register, listing=lot_listing)
