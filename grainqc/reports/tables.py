"""The lists of a report's lots, of report schedules and of sent reports."""

from dataclasses import replace
from decimal import Decimal
from typing import Any

import django_tables2 as tables
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from grainqc.certificates.tables import VerdictColumn, certificate_column
from grainqc.common.listing import DecimalColumn, ListAction, Listing, LocalTimeColumn
from grainqc.common.register import Register
from grainqc.common.roles import Role
from grainqc.common.rounding import round_decimal
from grainqc.reports.api.filters import LotFilters
from grainqc.reports.api.views import ReportScheduleViewSet
from grainqc.reports.delivery_sections import OUTCOME_NAMES
from grainqc.reports.models import ReportSchedule, SentReport
from grainqc.reports.selectors.selection import FILTER_LABELS, LOTS_WITH_OUTCOME, REPORT_FILTER_FIELDS


class LotListing(Listing):
    filterset = LotFilters


class MoneyColumn(tables.Column):
    def render(self, value: Decimal) -> Decimal:
        return round_decimal(value, 2)


def _stated_column(name: str) -> tables.Column:
    """A link to the supplier, crop or cultivar under which the report counts the lot."""

    def url(record: Any) -> str | None:
        return (pk := getattr(record, f"stated_{name}")) and reverse(f"{name}-detail", args=[pk])

    return tables.Column(FILTER_LABELS[name], accessor=f"{name}_name", linkify=url)


report_lot_listing = LotListing(
    LOTS_WITH_OUTCOME,
    columns=(
        *("code", "supplier", "crop", "cultivar", "received_at", "counted_tonnes"),
        *("outcome", "decided_by", "settled_tonnes", "certificate_number", "ticket", "destination"),
    ),
    special_columns={
        **{name: _stated_column(name) for name in ("supplier", "crop", "cultivar")},
        "received_at": LocalTimeColumn(_("Received"), accessor="stated_received_at"),
        "counted_tonnes": DecimalColumn(_("Tonnes")),
        "outcome": VerdictColumn(_("Outcome"), OUTCOME_NAMES),
        "decided_by": tables.Column(_("Main reason")),
        "settled_tonnes": DecimalColumn(_("Payable tonnes")),
        "certificate_number": certificate_column(),
    },
    search=("code", "vehicle", "ticket", "supplier__name"),
    empty=_("No lot was received in the last 90 days. Choose other dates, or register a delivery."),
    template="reports/lots.html",
    hides_archived=False,  # the filters leave out what the report does
    not_on_phones=("crop", "cultivar", "received_at", "vehicle", "ticket", "gross_tonnes", "tare_tonnes"),
)
settlement_listing = replace(
    report_lot_listing,
    title=_("Settlement"),
    columns=(
        *("code", "received_at", "supplier", "crop", "vehicle", "ticket", "gross_tonnes", "tare_tonnes"),
        *("counted_tonnes", "outcome", "deduction_percent", "settled_tonnes", "price_per_tonne", "amount"),
        *("destination", "certificate_number"),
    ),
    special_columns=report_lot_listing.special_columns
    | {
        "counted_tonnes": DecimalColumn(_("Net (t)")),
        "deduction_percent": DecimalColumn(_("Deduction (%)")),
        "price_per_tonne": MoneyColumn(_("Price per tonne")),
        "amount": MoneyColumn(_("Amount")),
    },
)
report_schedule_register = Register(
    "report-schedules",
    Listing(
        ReportSchedule.objects.all(),
        columns=("name", "frequency", "recipients", *REPORT_FILTER_FIELDS),
        search=("name", "recipients"),
        filters=("frequency",),
        empty=_("Add a scheduled report. GrainQC then sends the management report each week or month."),
        reader=Role.MANAGER,
        actions=(ListAction(_("Sent reports"), "sentreport-list", Role.MANAGER),),
    ),
    viewset=ReportScheduleViewSet,
    detail_template=None,
)
sent_report_listing = Listing(
    SentReport.objects.select_related("job"),
    columns=("schedule", "first", "last", "status_label", "recipients", "created_at", "files"),
    special_columns={
        "status_label": tables.Column(_("Status"), orderable=False),
        "files": tables.TemplateColumn(
            template_name="reports/file_links.html", verbose_name=_("Files"), orderable=False
        ),
        "first": tables.DateColumn("Y-m-d"),
        "last": tables.DateColumn("Y-m-d"),
    },
    search=("schedule__name", "recipients"),
    filters=("schedule",),
    empty=_("No report has been sent yet. Add a schedule under Reports › By e-mail."),
    reader=Role.MANAGER,
)
