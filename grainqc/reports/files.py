"""A report as a PDF and as a workbook."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from django.utils import timezone
from django.utils.translation import gettext as _
from reportlab import platypus

from analysis.spreadsheets import xlsx_bytes
from grainqc.common import pdf
from grainqc.common.templatetags.figures import moment
from grainqc.reports.drawing import DrawnChart
from grainqc.reports.layout import Column, Section, Table
from grainqc.reports.report import Report
from grainqc.samples.models import Lab

CELL_PT, GAP_PT = 7.5, 5


def report_pdf(report: Report) -> bytes:
    lab = Lab.current()
    values = [pdf.text(value, bold=True) for value in report.headlines.values()]
    story = [
        pdf.text(lab.name, 10, muted=True),
        pdf.text(report.title, 15, bold=True),
        pdf.text(report.selection.scope, 10),
        pdf.text(_made(), 8, muted=True),
        platypus.Spacer(0, 8),
        pdf.table(list(report.headlines), [values], [0.6] + [1] * (len(values) - 1)),
        platypus.Spacer(0, 4),
        pdf.text(" ".join(report.cautions)),
    ]
    for section in report.sections:
        story += _flowables(section)
    return pdf.document(report.title, story, f"{lab.name} · {report.title}", report.selection.simulated)


def report_xlsx(report: Report) -> bytes:
    about = [
        [_("Lab"), Lab.current().name],
        [_("Lots"), report.selection.scope],
        *([_("Note"), note] for note in (_made(), *report.cautions)),
        *([section.title, section.note] for section in report.sections),
    ]
    tables = [table for section in report.sections for table in section.tables]
    sheets: dict[str, Any] = {_("About"): ([_("Report"), report.title], about)}
    sheets |= {t.title: ([column.heading for column in t.columns], t.values()) for t in tables}
    return xlsx_bytes(sheets)


FILES: dict[str, Callable[[Report], bytes]] = {"pdf": report_pdf, "xlsx": report_xlsx}


def _made() -> str:
    when = {"when": moment(timezone.now()), "zone": timezone.get_current_timezone_name()}
    return _("As the records stood at %(when)s. Days and times are those of %(zone)s.") % when


def _flowables(section: Section) -> Iterator[platypus.Flowable]:
    charts = section.charts
    # A heading needs room for a chart or a few rows under it.
    yield platypus.CondPageBreak(190 if charts else 90 if section.tables else 40)
    yield pdf.heading(section.title)
    yield pdf.text(section.note, 8, muted=True)
    per_row = 2 if len(charts) > 1 and all(c.is_time_series or len(c.labels) <= 5 for c in charts) else 1
    width = pdf.WIDTH / per_row
    for first in range(0, len(charts), per_row):
        row = [DrawnChart(chart, width - 8) for chart in charts[first : first + per_row]]
        style = [("LEFTPADDING", (0, 0), (-1, -1), 0), ("TOPPADDING", (0, 0), (-1, -1), 6)]
        yield platypus.Table([row], width, style=style, hAlign="LEFT")
    for table in section.visible_tables:
        yield platypus.CondPageBreak(70)
        yield platypus.Spacer(0, 6)
        if table.title != section.title:
            yield pdf.text(table.title, 8.5, bold=True)
        yield from _tables(table)


def _tables(table: Table) -> Iterator[platypus.Flowable]:
    """Yield the table, split into several if it is wider than the page. Each repeats the leading names."""
    columns = [
        _column(column, values) for column, *values in zip(table.columns, *table.values(), strict=True)
    ]
    names = next(at for at, column in enumerate(table.columns) if column.decimals is not None)
    parts = [columns[:names]]
    for column in columns[names:]:
        if sum(other.min_width for other in parts[-1]) + column.min_width > pdf.WIDTH:
            parts.append(columns[:names])
        parts[-1].append(column)
    for part in parts:
        spare, total_stretch = pdf.WIDTH - sum(c.min_width for c in part), sum(c.stretch for c in part)
        widths = [column.min_width + spare * column.stretch / total_stretch for column in part]
        drawn: Any = pdf.table([], zip(*(column.cells for column in part), strict=True), widths)
        drawn.repeatRows, drawn.spaceAfter = 1, 6
        drawn.setStyle(
            [
                ("LEFTPADDING", (1, 0), (-1, -1), GAP_PT),
                ("RIGHTPADDING", (0, 0), (-1, -1), 0),
                ("VALIGN", (0, 0), (-1, 0), "BOTTOM"),
            ]
        )
        yield drawn


class _SetColumn(NamedTuple):
    cells: list[platypus.Paragraph]
    min_width: float  # in points; wide enough to break no ordinary word
    stretch: float  # its weight when spare width is shared out


def _column(column: Column, values: list[Any]) -> _SetColumn:
    right, texts = column.decimals is not None, [column.format_value(value) for value in values]
    # A paragraph would not break a heading at its hyphen.
    cells = [pdf.text(column.heading.replace("-", "-\n"), CELL_PT - 0.5, bold=True, muted=True, right=right)]
    cells += [pdf.text(text, CELL_PT, right=right) for text in texts]
    widest_word = min(max(cell.minWidth() for cell in cells), 90)
    unwrapped = 0.55 * CELL_PT * min(max(map(len, texts), default=0), 70)
    min_width = widest_word if right else max(widest_word, min(unwrapped, 50))
    return _SetColumn(cells, min_width + GAP_PT + 0.5, max(0, unwrapped - min_width) + 2)
