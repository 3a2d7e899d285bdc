"""Read the raw cells of a text table or a workbook, row by row. `tables` finds the headings and the data."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from analysis.errors import BadInputError
from analysis.extraction import File
from analysis.readers.number_parsing import is_number
from analysis.readers.text import Decoding, decode
from analysis.readers.workbooks.markup import Markup
from analysis.readers.workbooks.sheets import OLE, SAMPLED_ROWS, ZIP, read_sheet

Cell = str | float

MAX_FILE_MB = 200
MAX_TEXT_CELLS = 50_000_000
MAX_ROWS = 2_000_000
SEPARATORS = "\t;|,"  # a tie goes to the earlier, since commas also mark decimals
MARKDOWN_LINE = re.compile(r"```+ ?\w*|~~~+ ?\w*|[-: ]{3,}")  # a code fence, or the rule under headings


@dataclass(frozen=True)
class Cells:
    """The rows of a text table, or of one sheet of a workbook."""

    rows: list[list[Cell]]  # blank ones too, so that row `i` is the one a spreadsheet numbers `i + 1`
    sheet: str = ""
    other_sheets: tuple[str, ...] = ()  # those that were not read, though they hold a table or a number
    markup: Markup = field(default_factory=Markup)
    decoding: Decoding = field(default_factory=Decoding)


def read_cells(file: File, encoding: str = "") -> Cells:
    """Read a CSV, TSV, XLSX, XLS or ODS file. The format is detected from its contents."""
    if file.path.stat().st_size > MAX_FILE_MB * 1e6:
        raise BadInputError(f"{file.name}: a table may be at most {MAX_FILE_MB} MB.")
    data = file.path.read_bytes()
    if data.startswith((ZIP, OLE)):
        return Cells(*read_sheet(data, file.name))
    _check_text_size(data, file.name)
    text, decoding = decode(data, file.name, encoding or file.encoding)
    return Cells(_text_rows(text, file.name), decoding=decoding)


def cell_text(cell: Cell) -> str:
    return f"{cell:.15g}" if isinstance(cell, float) else cell.strip().strip("\ufeff\u200b")


def _check_text_size(data: bytes, name: str) -> None:
    if max(data.count(b"\n"), data.count(b"\r")) > MAX_ROWS:
        raise BadInputError(f"{name}: a table may have at most {MAX_ROWS:,} rows.")
    if len(data) > MAX_TEXT_CELLS and max(map(data.count, SEPARATORS.encode())) > MAX_TEXT_CELLS:
        raise BadInputError(
            f"{name}: a table may have at most {MAX_TEXT_CELLS:,} cells, including empty ones."
        )


def _text_rows(text: str, name: str) -> list[list[Any]]:
    lines = io.StringIO(text.removesuffix("\x1a"), newline="").readlines()
    rows: list[list[str]] = []
    try:
        for row in csv.reader(lines, delimiter=_detect_separator(lines), skipinitialspace=True):
            if row and "\n" in row[-1] and text.endswith(row[-1]):  # one cell swallowed the rest
                raise csv.Error
            rows.append([] if _is_markdown(row) else row)
    except csv.Error as error:
        raise BadInputError(f"{name}, row {len(rows) + 1}: a quotation mark is never closed.") from error
    return rows


def _is_markdown(row: list[str]) -> bool:
    """Whether the row is only markup, which comes along when a table is copied from a chat or a wiki."""
    return "".join(row[:2]).startswith(("``", "~~", "--", ":-")) and bool(
        MARKDOWN_LINE.fullmatch(" ".join(row).strip())
    )


def _detect_separator(lines: list[str]) -> str:
    sample = list(islice((line for line in lines if line.strip()), SAMPLED_ROWS))
    fits = {separator: _separator_score(sample, separator) for separator in SEPARATORS}
    return max(fits, key=fits.__getitem__) if any(fits.values()) else ","


def _separator_score(sample: list[str], separator: str) -> float:
    """Score a separator: how many rows come out equally wide, less for cells that contain another one."""
    rows = [row for row in csv.reader(sample, delimiter=separator, skipinitialspace=True) if len(row) > 1]
    if not rows:
        return 0
    [(width, count)] = Counter(map(len, rows)).most_common(1)
    cells = [cell for row in rows if len(row) == width for cell in row[:12]]
    others = set(SEPARATORS) - {separator}
    clean = sum(others.isdisjoint(cell) or is_number(cell) for cell in cells)
    return (count + len(rows)) * (0.1 + clean / len(cells))
