"""The contamination table as people read it: on the page, in a chart and in a spreadsheet."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any
from urllib.parse import urlencode

from django.http import FileResponse
from django.urls import reverse
from django.utils.translation import gettext as _

from analysis.learning.contamination.looks import complement
from analysis.learning.contamination.shares import Share, Shares
from grainqc.calibrations.models import DAMAGED
from grainqc.common.charts import COLOURS, Figure, figure, text
from grainqc.common.exports import download
from grainqc.results.contamination import SOUND, Table
from grainqc.results.objects import NO_FRACTION
from grainqc.samples.models import Sample

BY = ("mass", "count")


@dataclass(frozen=True)
class Column:
    heading: str
    fraction_id: int | None  # None for the whole sample
    shares: Shares


@dataclass(frozen=True)
class Cell:
    column: Column
    share: Share | None
    url: str


@dataclass(frozen=True)
class Row:
    name: str
    class_id: int  # DAMAGED for all defects together
    cells: list[Cell]  # the whole sample's first


def columns_of(table: Table) -> list[Column]:
    """Return a column for the whole sample and, if it was sieved, one for each fraction."""
    parts = [
        Column(f.name if f else _("Unsieved"), f.pk if f else NO_FRACTION, s)
        for f, s in table.fractions.items()
    ]
    return [Column(_("Whole sample"), None, table.whole), *(parts if any(table.fractions) else [])]


def rows_of(sample: Sample, table: Table, by: str) -> list[Row]:
    """Return rows for the sound class, all defects together, then each defect, by "mass" or "count"."""
    gallery = reverse("gallery", args=[sample.pk])

    def row(name: str, class_id: int, place: int) -> Row:
        cells = []
        for column in columns_of(table):
            share = getattr(column.shares, f"by_{by}")[place]
            within = {} if column.fraction_id is None else {"fraction": column.fraction_id}
            url = f"{gallery}?{urlencode({'show': 'class', 'defect_class': class_id} | within)}"
            cells.append(Cell(column, complement(share) if class_id == DAMAGED else share, url))
        return Row(name, class_id, cells)

    sound, *defects = (row(defect.name, defect.pk, place) for place, defect in enumerate(table.classes))
    assessed = [defect.cells[0].share is not None for defect in defects]
    total = _("All assessed defects") if any(assessed) and not all(assessed) else _("All defects")
    return [sound, row(total, DAMAGED, SOUND), *defects]


def records_of(sample: Sample, table: Table) -> Iterator[dict[str, Any]]:
    """A record for each cell, by mass and by count. Shares are in per cent."""
    for by in BY:
        for row in rows_of(sample, table, by):
            for cell in row.cells:
                share = asdict(cell.share) if cell.share else {}
                percents = {
                    name: round(100 * share[name], 4) for name in ("value", "low", "high", "covered") if share
                }
                yield {
                    "defect_class": None if row.class_id == DAMAGED else row.class_id,
                    "name": row.name,
                    "fraction": cell.column.fraction_id,
                    "part": cell.column.heading,
                    "by": by,
                    "share": share | percents or None,
                }


def table_download(sample: Sample, table: Table | None, file_format: str) -> FileResponse:
    figures = ("value", "low", "high", "n", "basis", "source", "provisional", "covered")
    header = ["sample", "class", "fraction", "by", "share_percent", "low_percent", "high_percent", "n"]
    header += ["basis", "source", "provisional", "mass_assessed_percent", "simulated"]
    rows = (
        [sample.code, record["name"], record["part"], record["by"]]
        + [(record["share"] or {"source": "not assessed"}).get(name) for name in figures]
        + [sample.simulated]
        for record in (records_of(sample, table) if table else ())
    )
    return download(f"{sample.code} contamination", file_format, header, rows)


def table_chart(rows: list[Row], by: str) -> Figure | None:
    """A bar for each defect in the whole sample, and marks for the fractions chosen in the legend."""
    defects = [row for row in rows[2:] if row.cells[0].share] or rows[1:2]
    traces = []
    for place, cells in enumerate(zip(*(row.cells for row in defects), strict=True)):
        known = [
            (row.name, cell.share, cell.url) for row, cell in zip(defects, cells, strict=True) if cell.share
        ]
        trace: dict[str, Any] = {
            "name": text(cells[0].column.heading),
            "x": [
                text(name).replace(" ", "<br>", 1).replace("-", "-<br>", 1) for name, _share, _url in known
            ],
            "y": [round(100 * share.value, 3) for _name, share, _url in known],
            "customdata": [url for _name, _share, url in known],
            "hovertemplate": "%{x}: %{y:.2f}%",
        }
        if place == 0:
            above = [100 * (share.high - share.value) for _name, share, _url in known]
            below = [100 * (share.value - share.low) for _name, share, _url in known]
            interval = {"array": above, "arrayminus": below, "thickness": 1, "width": 3}
            outline = {"color": COLOURS[0], "width": 1}  # so that a share of zero shows too
            trace |= {"type": "bar", "error_y": interval, "marker": {"color": "#b9d3de", "line": outline}}
        else:
            marker = {"symbol": place - 1, "size": 7, "color": COLOURS[(place - 1) % len(COLOURS)]}
            trace |= {"type": "scatter", "mode": "markers", "marker": marker, "visible": "legendonly"}
        if known:
            traces.append(trace)
    if not traces:
        return None
    title = _("% by mass") if by == "mass" else _("% by count")
    names = {"type": "category", "tickfont": {"size": 11}}
    return figure(traces, y=title, height=240, xaxis=names, yaxis={"rangemode": "tozero"})
