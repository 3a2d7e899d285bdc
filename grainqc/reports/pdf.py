"""A management report as a PDF, with its charts drawn by ReportLab."""

from collections.abc import Iterator
from itertools import pairwise
from math import ceil
from typing import Any, NamedTuple

from reportlab import platypus
from reportlab.graphics.charts.utils import find_good_grid
from reportlab.lib.colors import HexColor
from reportlab.lib.enums import TA_CENTER
from reportlab.platypus import Flowable

from grainqc.common import pdf
from grainqc.reports.layout import (
    Chart,
    ManagementReport,
    ReportColumn,
    ReportTable,
    Section,
    Series,
    generated_at_note,
)
from grainqc.samples.models import Lab

CELL_PT, GAP_PT = 7.5, 5

LABEL_PT, PLOT_HEIGHT, AXIS_WIDTH, LEGEND_ROW_HEIGHT = 6.5, 88, 30, 10


def report_pdf(report: ManagementReport) -> bytes:
    lab = Lab.current()
    values = [pdf.pdf_text(value, bold=True) for value in report.headlines.values()]
    story = [
        pdf.pdf_text(lab.name, 10, muted=True),
        pdf.pdf_text(report.title, 15, bold=True),
        pdf.pdf_text(report.selection.scope, 10),
        pdf.pdf_text(generated_at_note(), 8, muted=True),
        platypus.Spacer(0, 8),
        pdf.pdf_table(list(report.headlines), [values], [0.6] + [1] * (len(values) - 1)),
        platypus.Spacer(0, 4),
        pdf.pdf_text(" ".join(report.cautions)),
    ]
    for section in report.sections:
        story += _section_flowables(section)
    return pdf.render_document(
        report.title, story, f"{lab.name} · {report.title}", report.selection.simulated
    )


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
        yield from _table_flowables(table)


def _table_flowables(table: ReportTable) -> Iterator[platypus.Flowable]:
    """Yield the table, split into several if it is wider than the page. Each repeats the leading names."""
    columns = [
        _typeset_column(column, values)
        for column, *values in zip(table.columns, *table.values(), strict=True)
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
        drawn: Any = pdf.pdf_table([], zip(*(column.cells for column in part), strict=True), widths)
        drawn.repeatRows, drawn.spaceAfter = 1, 6
        drawn.setStyle(
            [
                ("LEFTPADDING", (1, 0), (-1, -1), GAP_PT),
                ("RIGHTPADDING", (0, 0), (-1, -1), 0),
                ("VALIGN", (0, 0), (-1, 0), "BOTTOM"),
            ]
        )
        yield drawn


class _TypesetColumn(NamedTuple):
    cells: list[platypus.Paragraph]
    min_width: float  # in points; wide enough to break no ordinary word
    stretch: float  # its weight when spare width is shared out


def _typeset_column(column: ReportColumn, values: list[Any]) -> _TypesetColumn:
    right, texts = column.decimals is not None, [column.format_value(value) for value in values]
    # A paragraph would not break a heading at its hyphen.
    cells = [
        pdf.pdf_text(column.heading.replace("-", "-\n"), CELL_PT - 0.5, bold=True, muted=True, right=right)
    ]
    cells += [pdf.pdf_text(text, CELL_PT, right=right) for text in texts]
    widest_word = min(max(cell.minWidth() for cell in cells), 90)
    unwrapped = 0.55 * CELL_PT * min(max(map(len, texts), default=0), 70)
    min_width = widest_word if right else max(widest_word, min(unwrapped, 50))
    return _TypesetColumn(cells, min_width + GAP_PT + 0.5, max(0, unwrapped - min_width) + 2)


class ChartFlowable(Flowable):
    """Draws a chart in the PDF. Its labels are paragraphs, because those find a font for any script."""

    def __init__(self, chart: Chart, width: float) -> None:
        super().__init__()
        self.chart, self.width = chart, width
        self.bars = [series for series in chart.series if series.kind == "bar"]
        self.right = width - (AXIS_WIDTH if chart.has_shares else 10)
        self.slot = (self.right - AXIS_WIDTH) / len(chart.labels)
        self.label_step = ceil(48 / self.slot) if chart.is_time_series else 1
        self.title = pdf.pdf_text(chart.title, 8.5, bold=True)
        self.labels = [
            pdf.pdf_text(_truncate(label), LABEL_PT, muted=True) for label in chart.labels[:: self.label_step]
        ]
        for label in self.labels:
            label.style.alignment = TA_CENTER
        self.bottom = 3 + max(label.wrap(self.slot * self.label_step - 2, 0)[1] for label in self.labels)
        self.legend = self._legend_entries()
        self.low, self.high, self.tick = self._scale()
        legend_rows = self.legend[-1][1] + 1 if self.legend else 0
        self.title_base = self.bottom + PLOT_HEIGHT + 7 + legend_rows * LEGEND_ROW_HEIGHT
        self.height = self.title_base + self.title.wrap(width, 0)[1]

    def draw(self) -> None:
        self.title.drawOn(self.canv, 0, self.title_base)
        self._draw_axes()
        for left, row, series, name in self.legend:
            base = self.title_base - (row + 1) * LEGEND_ROW_HEIGHT
            self._set_style(series)
            if series.kind == "bar":
                self.canv.rect(left + 2, base + 1.5, 5.5, 5.5, stroke=0, fill=1)
            else:
                self.canv.line(left, base + 4.5, left + 8, base + 4.5)
            name.drawOn(self.canv, left + 10, base)
        self._draw_bars()
        for series in self.chart.series:
            if series.kind != "bar":
                self._draw_line(series)

    def _legend_entries(self) -> list[tuple[float, int, Series, Flowable]]:
        """Return (left, row, series, name) for each entry of the legend, which wraps onto further rows."""
        legend, left, row = [], 0.0, 0
        for series in self.chart.series if self.chart.has_legend else []:
            name = pdf.pdf_text(_truncate(series.name), LABEL_PT)
            name.wrap(2 * self.width, 0)
            width = 17 + name.getActualLineWidths0()[0]
            if left and left + width > self.width:
                left, row = 0, row + 1
            legend.append((left, row, series, name))
            left += width
        return legend

    def _scale(self) -> tuple[float, float, float]:
        """Return the y axis's lowest value, highest value and tick spacing."""
        values = [v for s in self.chart.series if s.kind != "share" for v in s.values if v is not None]
        if self.chart.stacked:
            values += [sum(filter(None, pile)) for pile in zip(*(s.values for s in self.bars), strict=True)]
        if self.bars:
            values += [0, self.chart.y_max]
        low, high = min(values, default=0), max(values, default=0)
        low, high, tick = find_good_grid(low, high if high > low else low + 1, n=(3, 4, 5, 6))
        return low, high, tick

    def _draw_axes(self) -> None:
        canvas = self.canv
        canvas.setFont(pdf.REGULAR, LABEL_PT)
        canvas.setFillColor(pdf.MUTED)
        canvas.setStrokeColor(pdf.RULE)
        canvas.setLineWidth(0.4)
        for number in range(round((self.high - self.low) / self.tick) + 1):
            value = self.low + number * self.tick
            canvas.line(AXIS_WIDTH, self._y(value), self.right, self._y(value))
            canvas.drawRightString(AXIS_WIDTH - 3, self._y(value) - 2, f"{round(value, 9):,.10g}")
        for percent in (0, 50, 100) if self.chart.has_shares else ():
            canvas.drawString(self.right + 3, self._y(self.chart.y_max * percent / 100) - 2, f"{percent}%")
        for number, label in enumerate(self.labels):
            left = self._x(number * self.label_step) - label.width / 2
            label.drawOn(canvas, left, self.bottom - 3 - label.height)

    def _draw_bars(self) -> None:
        filled = self.chart.bar_fill * self.slot
        width = filled / (1 if self.chart.stacked else len(self.bars) or 1)
        bases = [0.0] * len(self.chart.labels)
        for number, series in enumerate(self.bars):
            self._set_style(series)
            for index, value in enumerate(series.values):
                left = self._x(index) - filled / 2 + (0 if self.chart.stacked else number * width)
                if value is not None:
                    # In a grouped chart, draw zero as a sliver, to tell it from a missing value.
                    height = self._y(value) - self._y(0) or (0 if self.chart.stacked else 0.7)
                    self.canv.rect(left, self._y(bases[index]), width, height, stroke=0, fill=1)
                    bases[index] += value * self.chart.stacked

    def _draw_line(self, series: Series) -> None:
        self._set_style(series)
        points = [
            (self._x(index), self._y(self.chart.y_max * v / 100 if series.kind == "share" else v))
            for index, v in enumerate(series.values)
            if v is not None
        ]
        if series.kind == "limit":
            (start, level), (end, _level) = points[0], points[-1]
            self.canv.line(start - self.slot / 2, level, end + self.slot / 2, level)
            return
        self.canv.lines([(*start, *end) for start, end in pairwise(points)])
        for x, y in points:
            self.canv.circle(x, y, 1.4, stroke=0, fill=1)

    def _set_style(self, series: Series) -> None:
        self.canv.setFillColor(HexColor(series.colour))
        self.canv.setStrokeColor(HexColor(series.colour))
        self.canv.setLineWidth(0.9)
        self.canv.setDash([3, 2] if series.kind == "limit" else [])

    def _x(self, index: int) -> float:
        return AXIS_WIDTH + (index + 0.5) * self.slot

    def _y(self, value: float) -> float:
        return self.bottom + PLOT_HEIGHT * (value - self.low) / (self.high - self.low)


def _truncate(name: str) -> str:
    """Shorten a long label. The tables give names in full."""
    return name if len(name) <= 36 else f"{name[:35]}…"
