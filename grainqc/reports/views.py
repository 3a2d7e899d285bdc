"""The pages of the report, of a supplier and of a destination, and the lists of their lots."""

from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _

from grainqc.common.roles import Role, role_required
from grainqc.reports.api.filters import ReportFilters, selected_lots
from grainqc.reports.layout import DrillDownUrls
from grainqc.reports.models import ReportSchedule
from grainqc.reports.periods import Period, days_until, month_of, previous_period, week_of
from grainqc.reports.quality_sections import DESTINATION_NOTE, destinations_section
from grainqc.reports.rendering import MAX_ROWS, section_context, summary_context, table_context
from grainqc.reports.selectors.figures import compute_figures
from grainqc.reports.selectors.report import build_report
from grainqc.reports.selectors.selection import REPORT_FILTER_FIELDS
from grainqc.reports.selectors.statement import lot_totals, lots_table
from grainqc.reports.services.sending import next_report_due_at
from grainqc.reports.tables import LotListing, report_lot_listing, settlement_listing
from grainqc.samples.models import Supplier
from grainqc.samples.tables import supplier_register

LATEST_LOTS = 10


def dashboard(request: HttpRequest) -> HttpResponse:
    filters = ReportFilters(request.GET)
    return _render(request, "reports/dashboard.html", _report_context(filters))


def supplier_page(request: HttpRequest, pk: int) -> HttpResponse:
    supplier = get_object_or_404(Supplier, pk=pk)
    query = request.GET.copy()
    query["supplier"] = str(supplier.pk)
    context = _report_context(ReportFilters(query), fixed="supplier") | supplier_register.facts(
        request, supplier
    )
    return _render(request, "reports/supplier.html", context)


def destination_page(request: HttpRequest) -> HttpResponse:
    if not (name := request.GET.get("destination", "").strip()):
        return redirect("destination-list")
    context = _report_context(ReportFilters(request.GET), fixed="destination")
    return _render(request, "reports/destination.html", context | {"name": name, "note": DESTINATION_NOTE})


def destination_list(request: HttpRequest) -> HttpResponse:
    filters = ReportFilters(request.GET)
    context = _selection_context(filters)
    if selection := context.get("selection"):
        section = destinations_section(compute_figures(selection), DrillDownUrls(selection))
        context["section"] = section and section_context(section, max_rows=None)
    return _render(request, "reports/destinations.html", context)


def report_lots_page(request: HttpRequest) -> HttpResponseBase:
    return _with_totals(request, report_lot_listing)


def settlement_page(request: HttpRequest) -> HttpResponseBase:
    return _with_totals(request, settlement_listing)


@role_required(Role.MANAGER)
def report_schedule_page(request: HttpRequest, pk: int) -> HttpResponse:
    record = get_object_or_404(ReportSchedule, pk=pk)
    sent = list(record.reports.select_related("job", "requested_by")[:MAX_ROWS])
    context = {
        "record": record,
        "next_due": next_report_due_at(record),
        "filters": [value for name in REPORT_FILTER_FIELDS if (value := getattr(record, name))],
        "sent": sent,
        "jobs": [report.job for report in sent if report.job and report.job.unfinished],
    }
    return render(request, "reports/schedule.html", context)


def _render(request: HttpRequest, template: str, context: dict[str, Any]) -> HttpResponse:
    return render(request, template, context, status=200 if "selection" in context else 400)


def _selection_context(filters: ReportFilters, fixed: str = "") -> dict[str, Any]:
    """Return the filters and period tabs. `fixed` is the filter that the page is about."""
    context = {"filters": filters, "fixed": fixed, "filters_open": True}
    if not filters.is_valid():
        return context
    selection, presets = filters.selection, _preset_periods()
    others = selection.without(fixed)
    return context | {
        "selection": selection,
        "scope": others.scope if others.filters else "",
        "filters_open": others.filters or selection.period not in presets.values(),
        "periods": [(name, period, period == selection.period) for name, period in presets.items()],
        "query": urlencode(selection.query),
    }


def _report_context(filters: ReportFilters, fixed: str = "") -> dict[str, Any]:
    """Return a report's summary and sections. With a `fixed` filter, its latest lots too."""
    context = _selection_context(filters, fixed)
    if not (selection := context.get("selection")):
        return context
    report = build_report(selection)
    context |= {
        "report": report,
        "summary": summary_context(report.summary),
        "sections": [section_context(section) for section in report.sections],
    }
    if report.is_empty:
        context["latest"] = (latest := selection.latest_day()) and days_until(latest, 365)
    elif fixed:
        lots = selected_lots(selection)[:LATEST_LOTS]
        table = lots_table(lots, with_supplier=fixed != "supplier").without_zero_columns()
        context["lots"] = table_context(table)
    return context


def _preset_periods() -> dict[str, Period]:
    today = timezone.localdate()
    return {
        _("30 days"): days_until(today, 30),
        _("90 days"): days_until(today, 90),
        _("365 days"): days_until(today, 365),
        _("Last week"): previous_period(week_of, today),
        _("Last month"): previous_period(month_of, today),
        _("This month"): month_of(today),
    }


def _with_totals(request: HttpRequest, listing: LotListing) -> HttpResponseBase:
    lots = listing.filterset(request.GET, listing.search_records(request.GET.get("q", ""))).qs
    return listing.page(request, totals=lot_totals(lots))
