"""A report's summary, sections and tables, prepared for the page's templates."""

from html import escape
from typing import Any

from django.utils.safestring import mark_safe

from grainqc.reports.charts import plotly_figure
from grainqc.reports.layout import KeyFigure, LinkedValue, ReportColumn, ReportTable, Section, Summary
from grainqc.reports.sparklines import Point, sparkline

MAX_ROWS = 30


def summary_context(summary: Summary) -> dict[str, Any]:
    return vars(summary) | {
        "key_figures": [vars(figure) | _sparkline_paths(figure) for figure in summary.key_figures],
        "ranking": summary.ranking and table_context(summary.ranking),
    }


def section_context(section: Section, max_rows: int | None = MAX_ROWS) -> dict[str, Any]:
    return {
        "title": section.title,
        "note": section.note,
        "charts": [(chart, plotly_figure(chart)) for chart in section.charts],
        "tables": [table_context(table, max_rows) for table in section.visible_tables],
    }


def table_context(table: ReportTable, max_rows: int | None = MAX_ROWS) -> dict[str, Any]:
    rows = [_render_row(table.columns, row) for row in table.rows[:max_rows]]
    return {
        "title": table.title,
        "columns": table.columns,
        "rows": rows,
        "total": table.total and _render_row(table.columns, table.total, blank=True),
        "more": len(table.rows) - len(rows),
    }


def _render_row(columns: list[ReportColumn], row: list[Any], blank: bool = False) -> str:
    """Return the HTML of a row's cells. With `blank`, an empty one has no dash.

    A template would take several times as long over a thousand cells.
    """
    cells = []
    for column, cell in zip(columns, row, strict=True):
        value, url = cell if isinstance(cell, LinkedValue) else (cell, "")
        content = "" if blank and value is None else escape(column.format_value(value))
        if url:
            content = f'<a href="{escape(url)}">{content}</a>'
        cells.append(
            f"<td>{content}</td>" if column.decimals is None else f'<td class="figure">{content}</td>'
        )
    return mark_safe("".join(cells))


def _sparkline_paths(figure: KeyFigure) -> dict[str, str]:
    """Return SVG path data for the trend, its points and its limits, in a box of 100 × 100."""

    def place(point: Point) -> str:
        return f"{100 * point[0]:.1f} {100 * (1 - point[1]):.1f}"

    line = sparkline(figure.trend)
    return {
        "line": "M" + "L".join(map(place, line.points)),
        "dots": "".join(f"M{place(point)}h0" for point in line.points),
        "limits": "".join(f"M{place(start)}L{place(end)}" for start, end in line.limits),
    }
