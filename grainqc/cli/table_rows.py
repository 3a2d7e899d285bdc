"""Which sample each row of a table belongs to, and which rows `fit` keeps together in validation."""

from argparse import ArgumentParser
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.learning.dataset import Target
from analysis.learning.splits import MIN_GROUPS, merge_groups, rows_by_name
from analysis.pipeline import Pipeline
from analysis.readers.row_names import find_sample_column, group_columns, is_sample_heading
from analysis.readers.tables import Table

# How far the lab values of replicates may typically scatter, as a share of the SD of all rows.
MAX_REPLICATE_SCATTER = 0.25
MAX_SCATTER_UNDER_SAMPLE_HEADING = 0.5


class RowNames(NamedTuple):
    """The column that names rows, and each row's sample or file. Rows of one name are replicates."""

    column: int
    names: list[str]


def add_sample_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--sample", metavar="COL", help="the column that names the samples of spectra")


def name_rows(pipeline: Pipeline, table: Table, heading: str | None) -> RowNames:
    """Name the rows by the column with this heading, or else by the likeliest one.

    A row is a sample of its own if its name is blank, or if that column may name something else.
    """
    heading = pipeline.name_heading or heading
    column, doubt = (table.find(heading), "") if heading else find_sample_column(table)
    cells = zip(table.texts(column), table.row_numbers, strict=True)
    return RowNames(column, [name if name and not doubt else f"row {number}" for name, number in cells])


def check_replicates(table: Table, named: RowNames, target: Target, values: NDArray[np.float64]) -> None:
    """Refuse a column whose repeated names have unlike lab values: it names groups, not samples."""
    names = np.array(table.texts(named.column))
    known = np.flatnonzero(np.isfinite(values) & (names != ""))
    repeated = [known[rows] for rows in rows_by_name(names[known]) if len(rows) > 1]
    if target.classes or not repeated or 2 * sum(map(len, repeated)) < len(known):
        return
    scatter = [np.std(values[rows], ddof=1) for rows in repeated]
    heading = table.header[named.column]
    limit = MAX_SCATTER_UNDER_SAMPLE_HEADING if is_sample_heading(heading) else MAX_REPLICATE_SCATTER
    if np.median(scatter) > limit * np.std(values[known]) > 0:
        rows = repeated[int(np.argmax(scatter))]
        raise BadInputError(
            f"{table.name}: the rows of “{names[rows[0]]}” have {target.name} from {values[rows].min():.4g} "
            f"to {values[rows].max():.4g}, so “{heading}” seems to name groups, not samples. Add a column "
            "“sample”, or name the right one with --sample."
        )


def group_rows(
    table: Table, heading: str | None, targets: Sequence[int]
) -> tuple[NDArray[np.str_], list[str]]:
    """Return each row's group, and the headings of the lot, plot or photo columns that were used.

    Rows that share the first column stay together. So do those that share the column with this heading
    or, without one, a lot, plot or photo.
    """
    is_first_a_group = 0 not in targets and len(set(table.categories(0))) > 1
    groups = _group_names(table, 0) if is_first_a_group else np.array(table.row_numbers, np.str_)
    if heading:
        column = table.find(heading)
        if "" in (names := table.categories(column)):
            raise table.error(names.index(""), column, "it is blank, and validation needs each row's group.")
        return merge_groups(np.array(names), groups), [table.header[column]]
    found = {column: _group_names(table, column) for column in group_columns(table, excluding=targets)}
    counts = {column: count for column, names in found.items() if 1 < (count := len(set(names))) < len(table)}
    used = []
    # The coarsest first. Plots that are numbered afresh in each lot would join all the lots into one.
    for column in sorted(counts, key=counts.__getitem__):
        if len(set(merged := merge_groups(found[column], groups))) >= MIN_GROUPS:
            groups = merged
            used.append(table.header[column])
    if counts and not used:
        raise BadInputError(
            f"{table.name}: Too few groups: validation needs {MIN_GROUPS} different values of "
            f"“{table.header[min(counts)]}”. To keep another column whole instead, name it with --group."
        )
    return groups, used


def _group_names(table: Table, column: int) -> NDArray[np.str_]:
    """Return a column's cells. A row with a blank one is a group of its own."""
    cells = zip(table.categories(column), table.row_numbers, strict=True)
    return np.array([name or f"row {number}" for name, number in cells])
