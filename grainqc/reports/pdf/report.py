"""A management report as a PDF: its summary on one page, and its sections after that."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from django.utils.translation import gettext as _
from reportlab import platypus
from reportlab.platypus import Flowable

from grainqc.common import pdf
from grainqc.reports.layout import Headline, KeyFigure, ManagementReport, Section, generated_at_note
from grainqc.reports.pdf.charts import ChartFlowable, SparklineFlowable
from grainqc.reports.pdf.tables import shortened, table_flowables
from grainqc.samples.models import Lab

PER_ROW, GUTTER_PT = 3, 14
MAX_NAME_LENGTH = 70


def summary_pdf(report: ManagementReport) -> bytes:
    return _render(report, [])


def full_pdf(report: ManagementReport) -> bytes:
    details = [part for section in report.sections for part in _section_flowables(section)]
    return _render(report, [platypus.PageBreak(), *details] if details else [])


def _render(report: ManagementReport, details: list[Flowable]) -> bytes:
    lab = Lab.current().name
    # However long its names are, the summary stays on one page: it shrinks if it must.
    page = platypus.KeepInFrame(0, 0, list(_summary_flowables(report, lab)), mode="shrink", fakeWidth=False)
    footer = f"{shortened(lab, MAX_NAME_LENGTH)} · {report.title}"
    return pdf.render_document(report.title, [page, *details], footer, report.selection.simulated)


def _summary_flowables(report: ManagementReport, lab: str) -> Iterator[Flowable]:
    summary = report.summary
    yield pdf.pdf_text(lab, 10, muted=True)
    yield pdf.pdf_text(report.title, 15, bold=True)
    yield pdf.pdf_text(report.scope, 10)
    yield _grid([_headline_cell(headline) for headline in summary.headlines])
    yield pdf.pdf_text(" ".join([*summary.notes, generated_at_note()]), 7.5, muted=True)
    if report.is_empty:
        yield pdf.pdf_heading(_("Nothing was received in this period."))
        return
    yield pdf.pdf_heading(_("Needs attention"))
    for number, sentence in enumerate(summary.attention, 1):
        yield pdf.pdf_text(f"{number}. {sentence.value}")
    if not summary.attention:
        yield pdf.pdf_text(_("Nothing in this period needs attention."))
    if summary.key_figures:
        yield pdf.pdf_heading(_("Quality"))
        yield pdf.pdf_text(summary.key_note, 7.5, muted=True)
        yield _grid([_key_figure_cell(figure) for figure in summary.key_figures])
    if ranking := summary.ranking:
        yield pdf.pdf_heading(ranking.title)
        rows = [
            [shortened(c, MAX_NAME_LENGTH) if isinstance(c, str) else c for c in row]
            for row in ranking.values()
        ]
        yield from table_flowables(replace(ranking, rows=rows, total=None))
        yield pdf.pdf_text(summary.ranking_note, 7.5, muted=True)


def _headline_cell(headline: Headline) -> list[Flowable]:
    return [
        pdf.pdf_text(headline.name, 8.5, muted=True),
        pdf.pdf_text(headline.text, 13, bold=True),
        *(pdf.pdf_text(comparison, 7.5, muted=True) for comparison in headline.comparisons),
    ]


def _key_figure_cell(figure: KeyFigure) -> list[Flowable]:
    text = _("%s (outside the limit)") % figure.text if figure.is_outside else figure.text
    return [
        pdf.pdf_text(shortened(figure.title, MAX_NAME_LENGTH), 8.5),
        pdf.pdf_text(text, 10.5, bold=True),
        SparklineFlowable(figure.trend, pdf.WIDTH / PER_ROW - GUTTER_PT, 34),
        *(pdf.pdf_text(line, 7.5, muted=True) for line in figure.lines),
    ]


def _grid(cells: Sequence[Any]) -> Flowable:
    cells = [*cells, *[""] * (-len(cells) % PER_ROW)]
    style: list[Any] = [
        ("FONTNAME", (0, 0), (-1, -1), pdf.REGULAR),
        ("VALIGN", (0, 0), (-1, -1), "TOP"),
        ("LEFTPADDING", (0, 0), (-1, -1), 0),
        ("RIGHTPADDING", (0, 0), (-1, -1), GUTTER_PT),
        ("LINEABOVE", (0, 0), (-1, -1), 0.4, pdf.RULE),
    ]
    rows = [cells[first : first + PER_ROW] for first in range(0, len(cells), PER_ROW)]
    return platypus.Table(rows, pdf.WIDTH / PER_ROW, style=style, spaceBefore=5, spaceAfter=3)


def _section_flowables(section: Section) -> Iterator[platypus.Flowable]:
    charts = section.charts
    # A heading needs room for a chart or a few rows under it.
    yield platypus.CondPageBreak(190 if charts else 90 if section.tables else 40)
    yield pdf.pdf_heading(section.title)
    yield pdf.pdf_text(section.note, 8, muted=True)
    per_row = 2 if len(charts) > 1 and all(c.is_time_series or len(c.labels) <= 5 for c in charts) else 1
    width = pdf.WIDTH / per_row
    for first in range(0, len(charts), per_row):
        row = [ChartFlowable(chart, width - 8) for chart in charts[first : first + per_row]]
        style = [("LEFTPADDING", (0, 0), (-1, -1), 0), ("TOPPADDING", (0, 0), (-1, -1), 6)]
        yield platypus.Table([row], width, style=style, hAlign="LEFT")
    for table in section.visible_tables:
        yield platypus.CondPageBreak(70)
        yield platypus.Spacer(0, 6)
        if table.title != section.title:
            yield pdf.pdf_text(table.title, 8.5, bold=True)
        yield from table_flowables(table)
