from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.translation import gettext as _

from grainqc.common.roles import Role, requires
from grainqc.reports.filters import ReportFilters
from grainqc.reports.layout import Addresses, Column, Link, Section, Table
from grainqc.reports.models import ReportSchedule
from grainqc.reports.periods import Period, before, days_until, month_of, week_of
from grainqc.reports.plots import plot
from grainqc.reports.report import report_on
from grainqc.reports.selection import FILTERS
from grainqc.reports.sending import next_due

MOST_ROWS = 30


def dashboard(request: HttpRequest) -> HttpResponse:
    filters = ReportFilters(request.GET)
    if not filters.is_valid():
        return render(request, "reports/dashboard.html", {"filters": filters}, status=400)
    selection = filters.selection
    report, links = report_on(selection), Addresses(selection)
    context = {
        "filters": filters,
        "report": report,
        "sections": [_on_page(section) for section in report.sections if section.tables],
        "absent": [section for section in report.sections if not section.tables],
        "periods": [
            (name, links.report(**period.query), period == selection.period)
            for name, period in _periods().items()
        ],
        "lots_url": links.lots(),
        "files_url": reverse("api:report-figures", query=selection.query),
    }
    return render(request, "reports/dashboard.html", context)


@requires(Role.MANAGER)
def schedule(request: HttpRequest, pk: int) -> HttpResponse:
    record = get_object_or_404(ReportSchedule, pk=pk)
    sent = list(record.reports.select_related("job", "requested_by")[:MOST_ROWS])
    context = {
        "record": record,
        "next_due": next_due(record),
        "filters": [value for name in FILTERS if (value := getattr(record, name))],
        "sent": sent,
        "jobs": [report.job for report in sent if report.job and report.job.unfinished],
    }
    return render(request, "reports/schedule.html", context)


def _periods() -> dict[str, Period]:
    today = timezone.localdate()
    return {
        _("30 days"): days_until(today, 30),
        _("90 days"): days_until(today, 90),
        _("365 days"): days_until(today, 365),
        _("Last week"): before(week_of, today),
        _("Last month"): before(month_of, today),
        _("This month"): month_of(today),
    }


def _on_page(section: Section) -> dict[str, Any]:
    return {
        "title": section.title,
        "note": section.note,
        "charts": [(chart, plot(chart)) for chart in section.charts],
        "tables": [_shown(table) for table in section.visible_tables],
    }


def _shown(table: Table) -> dict[str, Any]:
    rows = [list(map(_cell, table.columns, row)) for row in table.rows[:MOST_ROWS]]
    return {"title": table.title, "columns": table.columns, "rows": rows, "more": len(table.rows) - len(rows)}


def _cell(column: Column, cell: Any) -> str:
    """Return a cell's HTML. A template would take several times as long over a thousand cells."""
    content = column.format_value(cell.value if isinstance(cell, Link) else cell)
    if isinstance(cell, Link):
        content = format_html('<a href="{}">{}</a>', cell.url, content)
    return format_html("<td>{}</td>" if column.decimals is None else '<td class="figure">{}</td>', content)
