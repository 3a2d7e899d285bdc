"""The parts of a report: its summary, sections, tables and charts. The page and the files all show these."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import compress, starmap
from typing import Any, Literal, NamedTuple
from urllib.parse import urlencode

from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from grainqc.common.charts import constant_range
from grainqc.common.rounding import number_text
from grainqc.common.templatetags.formatting import EMPTY_VALUE, local_time
from grainqc.reports.selectors.selection import NULL_QUERY_VALUE, ReportSelection

MAX_BAR_WIDTH = 0.11  # as a fraction of the chart's width
TONNES_DECIMALS = MONEY_DECIMALS = 2


def tonnes_text(tonnes: float) -> str:
    return _("%s t") % number_text(tonnes, TONNES_DECIMALS, ",")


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
        return str(value) if self.decimals is None else number_text(value, self.decimals, ",")


@dataclass(frozen=True)
class ReportTable:
    title: str
    columns: list[ReportColumn]
    rows: list[list[Any]]  # each cell is a value or a `LinkedValue`
    total: list[Any] | None = None  # a last row, which covers all the rows
    workbook_only: bool = False  # the figures behind a chart

    def values(self) -> list[list[Any]]:
        """Return the rows and the total, without links."""
        rows = [*self.rows, self.total] if self.total else self.rows
        return [[cell.value if isinstance(cell, LinkedValue) else cell for cell in row] for row in rows]

    def without_zero_columns(self) -> "ReportTable":
        kept = [
            not column.hide_if_zero or any(row[at] for row in self.rows)
            for at, column in enumerate(self.columns)
        ]
        return replace(
            self,
            columns=list(compress(self.columns, kept)),
            rows=[list(compress(row, kept)) for row in self.rows],
            total=self.total and list(compress(self.total, kept)),
        )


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
    def value_range(self) -> tuple[float, float]:
        """The lowest and the highest value that the y axis must reach. The two always differ."""
        values = [v for s in self.series if s.kind != "share" for v in s.values if v is not None]
        if bars := [series.values for series in self.series if series.kind == "bar"]:
            piles = [sum(filter(None, pile)) for pile in zip(*bars, strict=True)] if self.stacked else []
            return 0, max(*values, *piles, self.y_max, 0) or 1
        low, high = constant_range(values or [0]) or (min(values), max(values))
        return (low if min(values, default=0) < 0 else max(low, 0)), high

    @property
    def bar_fill(self) -> float:
        """The fraction of each label's width that its bars fill. Smaller with few bars, to keep them slim."""
        bars_per_label = 1 if self.stacked else len(self.series)
        return min(0.8, MAX_BAR_WIDTH * len(self.labels) * bars_per_label)


@dataclass(frozen=True)
class Section:
    title: str
    note: str  # how its figures are made
    charts: list[Chart] = field(default_factory=list)
    tables: list[ReportTable] = field(default_factory=list)

    @property
    def visible_tables(self) -> list[ReportTable]:
        """The tables as the page and the PDF show them."""
        return [table.without_zero_columns() for table in self.tables if not table.workbook_only]


@dataclass(frozen=True)
class Headline:
    """A total of the period, with those of the periods that it is compared with."""

    name: str
    unit: str
    decimals: int
    value: float | None
    earlier: dict[str, float | None]  # by the period's name
    url: str = ""

    @property
    def text(self) -> str:
        return self._text(self.value)

    @property
    def comparisons(self) -> list[str]:
        """A line for each earlier period, with its total and the change since then."""
        return [f"{name}: {self._text(value)}{self._change(value)}" for name, value in self.earlier.items()]

    def _text(self, value: float | None) -> str:
        return (
            EMPTY_VALUE if value is None else f"{number_text(value, self.decimals, ',')} {self.unit}".strip()
        )

    def _change(self, earlier: float | None) -> str:
        if self.value is None or not earlier:
            return ""
        if (ratio := self.value / earlier) >= 11:  # +1,000% and more is hard to read
            return f" (×{number_text(ratio, 0, ',')})"
        percent = number_text(abs(100 * (ratio - 1)), 0, ",")
        return f" ({'±' if percent == '0' else '+' if self.value > earlier else '−'}{percent}%)"


@dataclass(frozen=True)
class KeyFigure:
    """A result's mean over the period, with its trend."""

    title: str
    text: str
    lines: list[str]  # its limit, and what it covers
    trend: Chart
    url: str
    is_outside: bool = False  # whether the mean is outside its limit


@dataclass(frozen=True)
class Summary:
    """What fits on one screen, and on one page of A4."""

    headlines: list[Headline]
    notes: list[str]  # what the headlines are compared with, and what they do not cover
    attention: list[LinkedValue]  # sentences, each with the page that shows more
    key_figures: list[KeyFigure]
    key_note: str
    ranking: ReportTable | None
    ranking_note: str

    @property
    def has_figures(self) -> bool:
        """Whether it says anything about an empty period: an earlier total, or lots that were left out."""
        return len(self.notes) > 1 or any(any(headline.earlier.values()) for headline in self.headlines)


class DrillDownUrls:
    """Builds the URLs of the pages behind a report's figures, with filters added to its selection."""

    def __init__(self, selection: ReportSelection) -> None:
        self.selection = selection
        self._query, self._lots = selection.query, reverse("report-lots")

    def lots(self, **filters: Any) -> str:
        return self._url(self._lots, filters)

    def page(self, name: str, **filters: Any) -> str:
        return self._url(reverse(name), filters)

    def results(self, **filters: Any) -> str:
        """Return the URL of the results table, for the samples that have no lot."""
        return self.page("results", no_lot=1, **filters)

    def supplier(self, pk: int | None, **filters: Any) -> str:
        """Return the URL of a supplier's page, or of the report on the lots that have no supplier."""
        path = reverse("supplier-detail", args=[pk]) if pk else reverse("report")
        return self._url(path, filters | {"supplier": pk})

    def _url(self, path: str, filters: dict[str, Any]) -> str:
        return f"{path}?{'&'.join(starmap(_parameter, (self._query | filters).items()))}"


@lru_cache(maxsize=4096)  # a report has a thousand links, made of the same few dates and ids
def _parameter(name: str, value: object) -> str:
    return urlencode({name: NULL_QUERY_VALUE if value is None else value})


@dataclass(frozen=True)
class ManagementReport:
    """A report's figures, worded and laid out, ready for the page, the PDF or the workbook."""

    selection: ReportSelection
    scope: str
    is_empty: bool
    summary: Summary
    sections: list[Section]

    @property
    def title(self) -> str:
        name = _("Management report (simulated)") if self.selection.simulated else _("Management report")
        return f"{name}, {self.selection.period}"


def generated_at_note() -> str:
    when = {"when": local_time(timezone.now()), "zone": timezone.get_current_timezone_name()}
    return _("Made on %(when)s. Time zone: %(zone)s.") % when
