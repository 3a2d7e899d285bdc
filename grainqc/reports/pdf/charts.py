"""A report's charts, drawn by ReportLab."""

from itertools import pairwise
from math import ceil

from reportlab.graphics.charts.utils import find_good_grid
from reportlab.lib.colors import HexColor
from reportlab.lib.enums import TA_CENTER
from reportlab.platypus import Flowable

from grainqc.common import pdf
from grainqc.reports.layout import Chart, Series
from grainqc.reports.pdf.tables import shortened
from grainqc.reports.sparklines import Point, sparkline

LABEL_PT, PLOT_HEIGHT, AXIS_WIDTH, LEGEND_ROW_HEIGHT = 6.5, 88, 30, 10
MAX_LABEL_LENGTH = 36


class SparklineFlowable(Flowable):
    """Draws the small trend of a key figure."""

    def __init__(self, chart: Chart, width: float, height: float) -> None:
        super().__init__()
        self.chart, self.width, self.height = chart, width, height

    def draw(self) -> None:
        canvas, line = self.canv, sparkline(self.chart)
        canvas.setLineWidth(0.8)
        canvas.setDash([3, 2])
        canvas.setStrokeColor(pdf.MUTED)
        canvas.lines([(*self._place(start), *self._place(end)) for start, end in line.limits])
        canvas.setDash([])
        canvas.setStrokeColor(colour := HexColor(self.chart.series[0].colour))
        canvas.setFillColor(colour)
        points = [self._place(point) for point in line.points]
        canvas.lines([(*start, *end) for start, end in pairwise(points)])
        for x, y in points:
            canvas.circle(x, y, 1.3, stroke=0, fill=1)

    def _place(self, point: Point) -> Point:
        return point[0] * self.width, 4 + point[1] * (self.height - 8)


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
            pdf.pdf_text(shortened(label, MAX_LABEL_LENGTH), LABEL_PT, muted=True)
            for label in chart.labels[:: self.label_step]
        ]
        for label in self.labels:
            label.style.alignment = TA_CENTER
        self.bottom = 3 + max(label.wrap(self.slot * self.label_step - 2, 0)[1] for label in self.labels)
        self.legend = self._legend_entries()
        self.low, self.high, self.tick = find_good_grid(*chart.value_range, n=(3, 4, 5, 6))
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
            name = pdf.pdf_text(shortened(series.name, MAX_LABEL_LENGTH), LABEL_PT)
            name.wrap(2 * self.width, 0)
            width = 17 + name.getActualLineWidths0()[0]
            if left and left + width > self.width:
                left, row = 0, row + 1
            legend.append((left, row, series, name))
            left += width
        return legend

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
