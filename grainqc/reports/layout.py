"""What a report is laid out from. The page, the PDF and the workbook each render the same sections."""

from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, Literal, NamedTuple
from urllib.parse import urlencode

from django.urls import reverse

from grainqc.common.templatetags.figures import NOTHING
from grainqc.reports.selection import NONE, Selection

WIDEST_BAR = 0.11  # as a fraction of the chart's width


class Link(NamedTuple):
    value: Any
    url: str


class Column(NamedTuple):
    heading: str
    decimals: int | None = None  # None for text
    hide_if_zero: bool = False  # if it is all zeros, only the workbook shows it

    def format_value(self, value: Any) -> str:
        if value in (None, ""):
            return NOTHING
        return str(value) if self.decimals is None else f"{value:,.{self.decimals}f}"


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[Column]
    rows: list[list[Any]]  # each cell is a value or a `LinkedValue`
    workbook_only: bool = False  # the figures behind a chart

    def values(self) -> list[list[Any]]:
        return [[cell.value if isinstance(cell, Link) else cell for cell in row] for row in self.rows]

    def without_zero_columns(self) -> "Table":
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
        return min(0.8, WIDEST_BAR * len(self.labels) * bars_per_label)


@dataclass(frozen=True)
class Section:
    title: str
    note: str  # how its figures are made, or why it has none
    charts: list[Chart] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)

    @property
    def visible_tables(self) -> list[Table]:
        """The tables as the page and the PDF show them."""
        return [table.without_zero_columns() for table in self.tables if not table.workbook_only]


class Addresses:
    """Builds the URLs of the report and of its list of lots, with filters added to the selection."""

    def __init__(self, selection: Selection) -> None:
        self._query, self._lots, self._report = selection.query, reverse("report-lots"), reverse("report")

    def lots(self, **filters: Any) -> str:
        return self._url(self._lots, filters)

    def report(self, **filters: Any) -> str:
        return self._url(self._report, filters)

    def _url(self, path: str, filters: dict[str, Any]) -> str:
        stated = {name: NONE if value is None else value for name, value in filters.items()}
        return f"{path}?{urlencode(self._query | stated)}"
