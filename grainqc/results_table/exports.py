"""The results table and its means as records for the API, and as CSV or XLSX files, wide or long."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from django.http import FileResponse
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from grainqc.common.exports import download_table
from grainqc.results_table.selectors.cells import MEASURED, PREDICTED
from grainqc.results_table.selectors.columns import Column
from grainqc.results_table.selectors.means import GroupMeans
from grainqc.results_table.selectors.rows import Row, exported

MAX_XLSX_ROWS = 1_048_575  # below the header

Table = tuple[list[str], Iterable[Sequence[Any]]]


def wide_table(rows: Iterable[Row], columns: Sequence[Column]) -> Table:
    """A row per sample, and a column per result."""
    header = [*(column.key for column in columns), "simulated", "notes"]
    return header, ([*map(row.value, columns), row.simulated, row.notes(columns)] for row in rows)


def long_table(rows: Iterable[Row], columns: Sequence[Column]) -> Table:
    """A row per result of each sample, with its unit, source and 95% interval."""
    details = [column for column in columns if not column.is_result]
    header = [column.key for column in details]
    header += ["result", "value", "text", "unit", "source", "low", "high", "simulated", "notes"]
    return _distinct(header), (
        [
            *map(row.value, details),
            *(column.key, exported(cell.number), cell.text, column.unit, cell.source),
            *(exported(cell.low), exported(cell.high), row.simulated, f"{row.failure} {cell.note}".strip()),
        ]
        for row in rows
        for column in columns
        if (cell := row.cells.get(column.cell_key))
    )


def wide_means(means: GroupMeans) -> Table:
    """A row per group. With groups across, a column is named like protein_North, or protein_NA."""
    names = [f"{one.key}_{other or 'NA'}" if means.across else one.key for one, other in means.columns]
    rows = (
        [group, count, *(mean and exported(mean.mean) for mean in means.row(group))]
        for group, count in means.samples.items()
    )
    return _means_table(means, [means.by.key, "samples", *names], rows)


def long_means(means: GroupMeans) -> Table:
    """A row per group and result, with the number of samples and their standard deviation."""
    groups = [column.key for column in (means.by, means.across) if column]
    rows = (
        [
            *(group, other)[: len(groups)],
            *(column.key, column.unit, PREDICTED if column.predicted else MEASURED),
            *(mean.n, exported(mean.mean), exported(mean.sd)),
        ]
        for group in means.samples
        for (column, other), mean in zip(means.columns, means.row(group), strict=True)
        if mean
    )
    return _means_table(means, [*groups, "result", "unit", "source", "n", "mean", "sd"], rows)


def _means_table(means: GroupMeans, header: list[str], rows: Iterable[list[Any]]) -> Table:
    if means.simulated:
        header, rows = [*header, "simulated"], ([*row, row[0] in means.simulated] for row in rows)
    return _distinct(header), rows


def _distinct(header: Sequence[str]) -> list[str]:
    """Add _ to a heading that a later one repeats, such as that of an attribute named Source or N."""
    taken: dict[str, None] = {}
    for heading in reversed(header):
        while heading in taken:
            heading += "_"
        taken[heading] = None
    return list(reversed(taken))


def as_records(table: Table) -> list[dict[str, Any]]:
    header, rows = table
    return [dict(zip(header, row, strict=True)) for row in rows]


def download(name: str, file_format: str, table: Table) -> FileResponse:
    header, rows = table
    return download_table(
        name, file_format, header, _fitting_a_sheet(rows) if file_format == "xlsx" else rows
    )


def _fitting_a_sheet(rows: Iterable[Sequence[Any]]) -> Iterator[Sequence[Any]]:
    for number, row in enumerate(rows, 1):
        if number > MAX_XLSX_ROWS:
            raise BadInputError(_("This table has too many rows for Excel. Export it as CSV, or filter it."))
        yield row
