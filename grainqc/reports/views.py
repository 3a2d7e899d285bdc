from typing import Any

from django.db.models import Count, Q, Sum
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.translation import gettext as _

from grainqc.common.roles import Role, role_required
from grainqc.reports.api.views import ReportFilters
from grainqc.reports.charts import plotly_figure
from grainqc.reports.layout import DrillDownUrls, LinkedValue, ReportColumn, ReportTable, Section
from grainqc.reports.models import ReportSchedule
from grainqc.reports.periods import Period, days_until, month_of, previous_period, week_of
from grainqc.reports.selectors.report import build_report
from grainqc.reports.selectors.sums import REPORT_FILTER_FIELDS
from grainqc.reports.services import next_report_due_at
from grainqc.reports.tables import settlement_listing

MAX_ROWS = 30


def dashboard(request: HttpRequest) -> HttpResponse:
    filters = ReportFilters(request.GET)
    if not filters.is_valid():
        return render(request, "reports/dashboard.html", {"filters": filters}, status=400)
    selection = filters.selection
    report, links = build_report(selection), DrillDownUrls(selection)
    context = {
        "filters": filters,
        "report": report,
        "sections": [_section_context(section) for section in report.sections if section.tables],
        "absent": [section for section in report.sections if not section.tables],
        "periods": [
            (name, links.report(**period.query), period == selection.period)
            for name, period in _preset_periods().items()
        ],
        "lots_url": links.lots(),
        "files_url": reverse("api:report-figures", query=selection.query),
    }
    return render(request, "reports/dashboard.html", context)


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


def _section_context(section: Section) -> dict[str, Any]:
    return {
        "title": section.title,
        "note": section.note,
        "charts": [(chart, plotly_figure(chart)) for chart in section.charts],
        "tables": [_table_context(table) for table in section.visible_tables],
    }


def _table_context(table: ReportTable) -> dict[str, Any]:
    rows = [list(map(_render_cell, table.columns, row)) for row in table.rows[:MAX_ROWS]]
    return {"title": table.title, "columns": table.columns, "rows": rows, "more": len(table.rows) - len(rows)}


def _render_cell(column: ReportColumn, cell: Any) -> str:
    """Return a cell's HTML. A template would take several times as long over a thousand cells."""
    content = column.format_value(cell.value if isinstance(cell, LinkedValue) else cell)
    if isinstance(cell, LinkedValue):
        content = format_html('<a href="{}">{}</a>', cell.url, content)
    return format_html("<td>{}</td>" if column.decimals is None else '<td class="figure">{}</td>', content)


def settlement_page(request: HttpRequest) -> HttpResponseBase:
    found = settlement_listing.search_records(request.GET.get("q", ""))
    lots = settlement_listing.filterset(
        request.GET, found.filter(archived=bool(request.GET.get("archived")))
    ).qs
    totals = lots.aggregate(
        payable=Sum("settled_tonnes"), total=Sum("amount"), unsettled=Count("pk", filter=Q(amount=None))
    )
    return settlement_listing.page(request, totals=totals)
