"""Reading the table that `fit` and `apply` take."""

from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from analysis.errors import BadInputError
from analysis.extraction import File
from analysis.readers.spectra_tables import read_spectra_table
from analysis.readers.tables import Table
from grainqc.cli.terminal import add_encoding_argument, print_warnings


def add_table_argument(parser: ArgumentParser) -> None:
    parser.add_argument("table", type=Path, metavar="TABLE", help="spectra, or a column `file` of pictures")
    add_encoding_argument(parser)


def open_table(path: Path, encoding: str = "") -> Table:
    """Read a table, and print a warning for each part of it that was left out."""
    table = read_spectra_table(File(str(path), path, encoding=encoding))
    print_warnings(table.unread_sheet_warnings)
    return table


@contextmanager
def table_errors(table: Table) -> Iterator[None]:
    """Prefix the table's name to a BadInputError from code that sees only its numbers."""
    try:
        yield
    except BadInputError as error:
        raise BadInputError(f"{table.name}: {error}") from error
