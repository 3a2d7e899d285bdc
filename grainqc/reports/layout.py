"""The parts of a report: sections, tables and charts. The page, the PDF and the workbook all render these."""

from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, Literal, NamedTuple
from urllib.parse import urlencode

from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from grainqc.common.templatetags.formatting import EMPTY_VALUE, local_time
from grainqc.reports.selectors.sums import NULL_QUERY_VALUE, ReportSelection

MAX_BAR_WIDTH = 0.11  # as a fraction of the chart's width


class LinkedValue(NamedTuple):
    value: Any
    url: str


class ReportColumn(NamedTuple):
    heading: str
    decimals: int | None = None  # None for text
    hide_if_zero: bool = False  # if it is all zeros, only the workbook shows it

    def format_value(self, value: Any) -> str:
        if value in (None, ""):
            return EMPTY_VALUE
        return str(value) if self.decimals is None else f"{value:,.{self.decimals}f}"


@dataclass(frozen=True)
class ReportTable:
    title: str
    columns: list[ReportColumn]
    rows: list[list[Any]]  # each cell is a value or a `LinkedValue`
    workbook_only: bool = False  # the figures behind a chart

    def values(self) -> list[list[Any]]:
        return [[cell.value if isinstance(cell, LinkedValue) else cell for cell in row] for row in self.rows]

    def without_zero_columns(self) -> "ReportTable":
        kept = [
            not column.hide_if_zero or any(row[at] for row in self.rows)
            for at, column in enumerate(self.columns)
        ]
        rows = [list(compress(row, kept)) for row in self.rows]
        return replace(self, columns=list(compress(self.columns, kept)), rows=rows)


@dataclass(frozen=True)
class Series:
    """One value for each label of a chart. A `share` is a line, in percent of the chart's `y_max`."""

    name: str
    kind: Literal["bar", "line", "limit", "share"]
    colour: str
    values: list[float | None]
    urls: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Chart:
    title: str
    labels: list[str]
    series: list[Series]
    stacked: bool = False
    is_time_series: bool = False  # its labels are steps of the period, so some may be skipped
    decimals: int = 1
    y_max: float = 0  # the y axis reaches at least this; a `share` of 100% is drawn at this height

    @property
    def has_legend(self) -> bool:
        return self.stacked or len(self.series) > 1

    @property
    def has_shares(self) -> bool:
        return any(series.kind == "share" for series in self.series)

    @property
    def bar_fill(self) -> float:
        """The fraction of each label's width that its bars fill. Smaller with few bars, to keep them slim."""
        bars_per_label = 1 if self.stacked else len(self.series)
        return min(0.8, MAX_BAR_WIDTH * len(self.labels) * bars_per_label)


@dataclass(frozen=True)
class Section:
    title: str
    note: str  # how its figures are made, or why it has none
    charts: list[Chart] = field(default_factory=list)
    tables: list[ReportTable] = field(default_factory=list)

    @property
    def visible_tables(self) -> list[ReportTable]:
        """The tables as the page and the PDF show them."""
        return [table.without_zero_columns() for table in self.tables if not table.workbook_only]


class DrillDownUrls:
    """Builds the URLs of the report and of its list of lots, with filters added to the selection."""

    def __init__(self, selection: ReportSelection) -> None:
        self._query, self._lots, self._report = selection.query, reverse("report-lots"), reverse("report")

    def lots(self, **filters: Any) -> str:
        return self._url(self._lots, filters)

    def report(self, **filters: Any) -> str:
        return self._url(self._report, filters)

    def _url(self, path: str, filters: dict[str, Any]) -> str:
        stated = {name: NULL_QUERY_VALUE if value is None else value for name, value in filters.items()}
        return f"{path}?{urlencode(self._query | stated)}"


@dataclass(frozen=True)
class ManagementReport:
    """A report's figures, worded and laid out, ready for the page, the PDF or the workbook."""

    selection: ReportSelection
    has_lots: bool
    headlines: dict[str, str]
    cautions: list[str]  # what the headlines do not cover
    sections: list[Section]

    @property
    def title(self) -> str:
        name = _("Management report (simulated)") if self.selection.simulated else _("Management report")
        return f"{name}, {self.selection.period}"

    def file_name(self, file_format: str) -> str:
        period = self.selection.period
        return f"{'simulated-' * self.selection.simulated}report-{period.first}-{period.last}.{file_format}"


def generated_at_note() -> str:
    when = {"when": local_time(timezone.now()), "zone": timezone.get_current_timezone_name()}
    return _("As the records stood at %(when)s. Days and times are those of %(zone)s.") % when
