"""A supplier's statement: each of its lots, with what is paid for it."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Count, Q, QuerySet, Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from grainqc.certificates.models import Outcome
from grainqc.reports.delivery_sections import OUTCOME_NAMES
from grainqc.reports.layout import MONEY_DECIMALS, LinkedValue, ReportColumn, ReportTable
from grainqc.reports.selectors.selection import ReportSelection
from grainqc.samples.models import Supplier

WEIGHT_DECIMALS = 3  # to the kilogram, so that the supplier can check each amount


@dataclass(frozen=True)
class Statement:
    selection: ReportSelection
    totals: dict[str, Any]
    table: ReportTable

    @property
    def supplier(self) -> Supplier:
        return self.selection.filters["supplier"]

    @property
    def title(self) -> str:
        name = _("Statement (simulated)") if self.selection.simulated else _("Statement")
        return f"{name}, {self.selection.period}"

    @property
    def file_name(self) -> str:
        return f"{self.selection.file_stem('statement')}.pdf"


def supplier_statement(selection: ReportSelection, lots: QuerySet) -> Statement:
    """`lots` are those of the selection, from `LOTS_WITH_OUTCOME`."""
    totals, table = lot_totals(lots), lots_table(lots.order_by("stated_received_at", "pk"))
    sums = (totals["net"], None, totals["payable"], None, totals["total_amount"])
    total = [_("Total"), *[None] * (len(table.columns) - len(sums) - 1), *sums]
    return Statement(selection, totals, ReportTable(table.title, table.columns, table.rows, total))


def lot_totals(lots: QuerySet) -> dict[str, Any]:
    return lots.aggregate(
        lots=Count("pk"),
        net=Sum("counted_tonnes"),
        payable=Sum("settled_tonnes"),
        total_amount=Sum("amount"),
        unsettled=Count("pk", filter=Q(amount=None) & ~Q(outcome=Outcome.REJECT)),
    )


def lots_table(lots: QuerySet, with_supplier: bool = False) -> ReportTable:
    """Return a row for each of the lots, which come from `LOTS_WITH_OUTCOME`."""
    texts = (
        _("Received"),
        _("Ticket"),
        _("Supplier"),
        _("Crop"),
        _("Certificate"),
        _("Outcome"),
        _("Main reason"),
    )
    numbers = {
        _("Net (t)"): WEIGHT_DECIMALS,
        _("Deduction (%)"): 2,
        _("Payable (t)"): WEIGHT_DECIMALS,
        _("Price per tonne"): MONEY_DECIMALS,
        _("Amount"): MONEY_DECIMALS,
    }
    columns = [
        ReportColumn(_("Lot")),
        *(ReportColumn(heading, hide_if_zero=True) for heading in texts),
        *(ReportColumn(heading, decimals, hide_if_zero=True) for heading, decimals in numbers.items()),
    ]
    rows = [
        [
            LinkedValue(lot.code, lot.get_absolute_url()),
            timezone.localdate(lot.stated_received_at),
            lot.ticket,
            lot.supplier_name if with_supplier else None,
            lot.crop_name,
            lot.certificate_number,
            str(OUTCOME_NAMES[lot.outcome]),
            None if lot.outcome == Outcome.ACCEPT else lot.decided_by,
            lot.counted_tonnes,
            None if lot.outcome == Outcome.REJECT else lot.deduction_percent,
            lot.settled_tonnes,
            lot.price_per_tonne,
            lot.amount,
        ]
        for lot in lots
    ]
    return ReportTable(_("Lots"), columns, rows)
