"""A report as a PDF and as a workbook."""

from collections.abc import Callable, Iterator
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _
from reportlab import platypus

from analysis.spreadsheets import xlsx_bytes
from grainqc.common import pdf
from grainqc.common.templatetags.figures import moment
from grainqc.reports.drawing import DrawnChart
from grainqc.reports.layout import Section, Table
from grainqc.reports.report import Report
from grainqc.samples.models import Lab

CELL_PT = 7.5
CELL_PADDING = 6


def report_pdf(report: Report) -> bytes:
    lab = Lab.current()
    values = [pdf.text(value, 10, bold=True) for value in report.headlines.values()]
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
    across = 2 if len(charts) > 1 and all(c.in_time or len(c.labels) <= 5 for c in charts) else 1
    width = pdf.WIDTH / across
    for first in range(0, len(charts), across):
        row = [DrawnChart(chart, width - 8) for chart in charts[first : first + across]]
        style = [("LEFTPADDING", (0, 0), (-1, -1), 0), ("TOPPADDING", (0, 0), (-1, -1), 6)]
        yield platypus.Table([row], width, style=style, hAlign="LEFT")
    for table in section.tables:
        if not table.workbook_only:
            yield platypus.CondPageBreak(70)
            yield platypus.Spacer(0, 6)
            if table.title != section.title:
                yield pdf.text(table.title, 8.5, bold=True)
            yield from _tables(table)


def _tables(table: Table) -> Iterator[platypus.Flowable]:
    """Columns that do not fit across the page go on in a further table, which repeats the leading names."""
    columns = table.columns
    rows = [
        [column.show(value) for column, value in zip(columns, row, strict=True)] for row in table.values()
    ]
    least, wanted = zip(
        *(_widths(c.heading, [row[at] for row in rows]) for at, c in enumerate(columns)), strict=True
    )
    names = next(at for at, column in enumerate(columns) if column.decimals is not None)
    parts = [list(range(names))]
    for at in range(names, len(columns)):
        if sum(least[other] for other in parts[-1]) + least[at] > pdf.WIDTH:
            parts.append(list(range(names)))
        parts[-1].append(at)
    for part in parts:
        spare = max(0, pdf.WIDTH - sum(least[at] for at in part))
        wishes = [wanted[at] - least[at] + 10 for at in part]
        right = [columns[at].decimals is not None for at in part]
        header = [
            pdf.text(columns[at].heading, CELL_PT - 0.5, bold=True, muted=True, right=flush)
            for at, flush in zip(part, right, strict=True)
        ]
        cells = [
            [pdf.text(row[at], CELL_PT, right=flush) for at, flush in zip(part, right, strict=True)]
            for row in rows
        ]
        widths = [least[at] + spare * wish / sum(wishes) for at, wish in zip(part, wishes, strict=True)]
        drawn = pdf.table([], [header, *cells], widths)
        drawn.repeatRows, drawn.spaceAfter = 1, 6
        drawn.setStyle(
            [("LEFTPADDING", (1, 0), (-1, -1), CELL_PADDING), ("RIGHTPADDING", (0, 0), (-1, -1), 0)]
        )
        yield drawn


def _widths(heading: str, cells: list[str]) -> tuple[float, float]:
    """In points, roughly: enough to break no common word, and enough to wrap no cell."""
    words = max(len(word) for text in (heading, *cells) for word in text.split() or [""])
    longest = max(map(len, cells), default=0)
    least = min(max(words, longest // 3), 16)
    return least * 0.58 * CELL_PT + CELL_PADDING, max(least, min(longest, 70)) * 0.58 * CELL_PT + CELL_PADDING
