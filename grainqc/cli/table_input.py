"""Reading the table that `fit` and `apply` take."""

from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from analysis.errors import BadInputError
from analysis.extraction import File
from analysis.pipeline import Pipeline
from analysis.readers.tables import Table, read_table
from grainqc.cli.terminal import print_warnings


def add_table_argument(parser: ArgumentParser) -> None:
    parser.add_argument("table", type=Path, metavar="TABLE", help="spectra, or a column `file` of pictures")


def open_table(path: Path) -> Table:
    """Read a table, and print a warning for each part of it that was left out."""
    table = read_table(File(str(path), path))
    print_warnings(table.unread_sheet_warnings)
    return table


def name_column(pipeline: Pipeline, table: Table) -> int:
    """Return the index of the column that names each row's sample or file."""
    return table.find(pipeline.name_heading) if pipeline.name_heading else 0


def row_names(table: Table, column: int) -> list[str]:
    """Return each row's sample or file. A blank becomes “row N”, so blanks are not taken as one sample."""
    return [
        name or f"row {number}" for name, number in zip(table.texts(column), table.row_numbers, strict=True)
    ]


@contextmanager
def table_errors(table: Table) -> Iterator[None]:
    """Prefix the table's name to a BadInputError from code that sees only its numbers."""
    try:
        yield
    except BadInputError as error:
        raise BadInputError(f"{table.name}: {error}") from error
