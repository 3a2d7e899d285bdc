"""What a report is laid out from. The page, the PDF and the workbook each render the same sections."""

from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, Literal, NamedTuple
from urllib.parse import urlencode

from django.urls import reverse

from grainqc.common.templatetags.figures import NOTHING
from grainqc.reports.selection import NONE, Selection

WIDEST_BAR = 0.11  # of a chart's width


class Link(NamedTuple):
    value: Any
    url: str


class Column(NamedTuple):
    heading: str
    decimals: int | None = None  # None for text
    rare: bool = False  # only the workbook has it if it is all zeros

    def show(self, value: Any) -> str:
        if value in (None, ""):
            return NOTHING
        return str(value) if self.decimals is None else f"{value:,.{self.decimals}f}"


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[Column]
    rows: list[list[Any]]  # of values, or of links around values
    workbook_only: bool = False  # the figures behind a chart

    def values(self) -> list[list[Any]]:
        return [[cell.value if isinstance(cell, Link) else cell for cell in row] for row in self.rows]

    def for_reading(self) -> "Table":
        kept = [
            not column.rare or any(row[at] for row in self.rows) for at, column in enumerate(self.columns)
        ]
        rows = [list(compress(row, kept)) for row in self.rows]
        return replace(self, columns=list(compress(self.columns, kept)), rows=rows)


@dataclass(frozen=True)
class Series:
    """Has a value for each label. A `share` is a line in percent of the chart's `top`."""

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
    in_time: bool = False  # its labels are steps of the period, so not each one need be shown
    decimals: int = 1
    top: float = 0  # how high its axis must reach; a `share` of 100% stands level with that

    @property
    def has_legend(self) -> bool:
        return self.stacked or len(self.series) > 1

    @property
    def has_shares(self) -> bool:
        return any(series.kind == "share" for series in self.series)

    @property
    def bar_share(self) -> float:
        """Of the room for a label, how much its bars fill. A few bars would otherwise be slabs."""
        abreast = 1 if self.stacked else len(self.series)
        return min(0.8, WIDEST_BAR * len(self.labels) * abreast)


@dataclass(frozen=True)
class Section:
    title: str
    note: str  # how its figures are made, or why it has none
    charts: list[Chart] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)

    @property
    def tables_to_read(self) -> list[Table]:
        """On the page and in the PDF."""
        return [table.for_reading() for table in self.tables if not table.workbook_only]


class Addresses:
    """Of the pages that narrow a selection down."""

    def __init__(self, selection: Selection) -> None:
        self._query, self._lots, self._report = selection.query, reverse("report-lots"), reverse("report")

    def lots(self, **narrower: Any) -> str:
        return self._address(self._lots, narrower)

    def report(self, **narrower: Any) -> str:
        return self._address(self._report, narrower)

    def _address(self, path: str, narrower: dict[str, Any]) -> str:
        stated = {name: NONE if value is None else value for name, value in narrower.items()}
        return f"{path}?{urlencode(self._query | stated)}"
