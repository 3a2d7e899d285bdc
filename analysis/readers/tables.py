"""Read a table from a CSV file or a workbook. docs/tables.md says what is understood and what is refused."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, zip_longest
from statistics import median_low

import numpy as np
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.extraction import File
from analysis.readers.cells import SAMPLED_ROWS, Cell, read_cells
from analysis.readers.number_parsing import (
    NumberStyle,
    UnreadableNumberError,
    detect_number_style,
    is_number,
    parse_number,
)

MISSING = {"", "na", "n/a", "n.a.", "#n/a", "nan", "null", "-", "--", "–", "—"}
MISSING_NUMBER = MISSING | {"none", "nd", "n.d.", ".", "?"}  # as text, these may be a class
SUMMARY_ROWS = {"total", "totals", "grand total", "sum", "mean", "average"}
UNIT = re.compile(r"\s*(\(.*\)|\[.*\]|,?\s*%)$")
NUMBERED_HEADING = re.compile(
    r"(?:x|nm|wl)?[ _]?(\d{1,15}(?:[., ']\d+){0,2}(?:e[-+]?\d\d?)?)[ _]?(?:nm|\(nm\)|\[nm\])?", re.IGNORECASE
)
FILE_SUFFIX = re.compile(r"\.[a-z]{3,4}$", re.IGNORECASE)
BARE_NUMBERS = re.compile(r"[-+\d.,eE\n]*", re.ASCII)


@dataclass(frozen=True)
class Table:
    """The headings and columns of a table that was read from a file. Rows and columns are indexed from 0."""

    file: File
    header: tuple[str, ...]
    columns: tuple[tuple[Cell, ...], ...]
    row_numbers: tuple[int, ...]  # as a spreadsheet shows them
    units: tuple[str, ...]  # from a row of them under the headings; else blank
    sheet: str
    other_sheets: tuple[str, ...]  # of its workbook, that hold data too

    @property
    def name(self) -> str:
        return f"{self.file.name}, sheet “{self.sheet}”" if self.other_sheets else self.file.name

    @property
    def unread_sheet_warnings(self) -> list[str]:
        """A warning if other sheets hold data that was not read. Callers must show it to the user."""
        others = ", ".join(f"“{other}”" for other in self.other_sheets)
        cause = f"only sheet “{self.sheet}” is read, not {others}. Save each as its own file."
        return [f"{self.file.name}: {cause}"] if others else []

    def __len__(self) -> int:
        return len(self.row_numbers)

    def error(self, row: int, column: int, cause: str) -> BadInputError:
        """An error that names the file, the row and the column of a cell."""
        heading = f"“{self.header[column]}”" if self.header[column] else column + 1
        return BadInputError(f"{self.name}, row {self.row_numbers[row]}, column {heading}: {cause}")

    def find(self, name: str) -> int:
        """The index of the column with this heading, in any letter case and with or without a unit."""
        for key in (str, _heading_key, lambda heading: _heading_key(UNIT.sub("", heading))):
            found = [index for index, heading in enumerate(self.header) if key(heading) == key(name)]
            if len(found) == 1:
                return found[0]
            if found:
                raise BadInputError(
                    f"{self.name}: columns {found[0] + 1} and {found[1] + 1} are both “{name}”."
                )
        shown = ", ".join(filter(None, self.header[:12])) + ", …" * (len(self.header) > 12)
        raise BadInputError(f"{self.name}: there is no column “{name}”. The columns are {shown}.")

    def header_numbers(self) -> dict[int, float]:
        """The columns headed by a number, such as 950, 950,5, 1 100, 950 nm or X950. 1,100 is 1.1."""
        matches = enumerate(map(NUMBERED_HEADING.fullmatch, self.header))
        texts = {index: match[1] for index, match in matches if match and is_number(match[1])}
        return {index: parse_number(text, NumberStyle({".", ","}, set())) for index, text in texts.items()}

    def texts(self, column: int) -> list[str]:
        """Each cell as typed, leading zeros and all; "" where it is missing."""
        return ["" if text.casefold() in MISSING else text for text in map(_text, self.columns[column])]

    def categories(self, column: int) -> list[str]:
        """Like `texts`, with words that differ only in case or spacing given their commonest spelling."""
        texts = self.texts(column)
        spellings: dict[str, str] = {}
        for text, _ in Counter(texts).most_common():
            spellings.setdefault(normalise_text(text), " ".join(text.split()))
        return [spellings[normalise_text(text)] for text in texts]

    def is_numeric(self, column: int) -> bool:
        """Whether most filled cells are numbers, so that the rest are typing errors and not classes."""
        filled = [text for text in self.texts(column) if text.casefold() not in MISSING_NUMBER]
        return 2 * sum(map(is_number, filled)) > len(filled)

    def numbers(self, columns: Sequence[int]) -> NDArray[np.float64]:
        """The columns as a (rows, columns) array, with NaN where a cell is missing. 82% is 82."""
        values = np.empty((len(self), len(columns)))
        for place, column in enumerate(columns):
            bare = self._parse_in_bulk(column)
            values[:, place] = self._parse_cells(column) if bare is None else bare
        return values

    def style(self, column: int) -> NumberStyle:
        """The column's decimal mark and thousands separator or, if it does not show them, the table's."""
        style = detect_number_style({cell for cell in self.columns[column] if isinstance(cell, str)})
        return style if any(style) else NumberStyle(self._decimal_marks, set())

    def _parse_in_bulk(self, column: int) -> NDArray[np.float64] | None:
        """Parse a column in one call, if it has no gaps and only the table's decimal mark; else None."""
        cells = self.columns[column]
        if set(map(type, cells)) == {float}:
            return np.array(cells)
        with suppress(TypeError, ValueError):
            text = "\n".join(cells)  # type: ignore[arg-type]
            if (
                BARE_NUMBERS.fullmatch(text)
                and {mark for mark in ".," if mark in text} <= self._decimal_marks
            ):
                values = np.array(text.replace(",", ".").split("\n"), np.float64)
                if len(values) == len(cells) and np.isfinite(values).all() and len(self._decimal_marks) == 1:
                    return values
        return None

    def _parse_cells(self, column: int) -> list[float]:
        cells, style = self.columns[column], self.style(column)
        values = []
        for row, cell in enumerate(cells):
            if isinstance(cell, float):
                values.append(cell)
            elif cell.strip().casefold() in MISSING_NUMBER:
                values.append(np.nan)
            else:
                try:
                    values.append(parse_number(cell, style))
                except UnreadableNumberError as error:
                    raise self.error(row, column, f"“{' '.join(cell.split())[:40]}” {error}") from None
        return values

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The table's decimal marks, from the top of some columns spread across it."""
        spread = self.columns[:: max(1, len(self.columns) // 20)]
        cells = chain.from_iterable(column[:SAMPLED_ROWS] for column in spread)
        return detect_number_style(cell for cell in cells if isinstance(cell, str)).decimal or {"."}


def read_table(file: File) -> Table:
    """Read a file's table, skipping titles above it, blank rows and columns, and totals and notes below."""
    every_row, sheet, other_sheets = read_cells(file)
    rows = [(number, row) for number, row in enumerate(every_row, 1) if not _is_blank(row)]
    if not rows:
        raise BadInputError(f"{file.name}: the table is empty.")
    start = _header_index([row for _, row in rows[:SAMPLED_ROWS]])
    header_number, header = rows[start]
    body = _without_footer([(number, row) for number, row in rows[start + 1 :] if row != header])
    has_units = len(body) > 1 and _is_units_row(body[0][1]) and _is_data_row(body[1][1])
    units = body.pop(0)[1] if has_units else []
    if not body:
        raise BadInputError(f"{file.name}: there are no rows under the headings in row {header_number}.")
    for number, row in body:
        if not _is_blank(row[len(header) :]):
            raise BadInputError(
                f"{file.name}, row {number}: it has {_filled_columns(row)[-1] + 1} cells under {len(header)} "
                "headings. Put quotation marks around any value that holds the separator."
            )
    row_numbers, cells = zip(*body, strict=True)
    kept = [
        (" ".join(_text(column[0]).split()), _text(column[1]), column[2:])
        for column in zip_longest(header, units, *cells, fillvalue="")
        if not _is_blank(column)
    ]
    headings, unit_names, columns = zip(*kept, strict=True)
    return Table(file, headings, columns, row_numbers, unit_names, sheet, other_sheets)


def _header_index(rows: list[list[Cell]]) -> int:
    """The index of the header: the first row that spans the table. Titles and notes are narrower."""
    filled = [_filled_columns(row) for row in rows]
    most = max(map(len, filled))
    reach = median_low(columns[-1] for columns in filled if 2 * len(columns) > most)
    for place, (row, columns) in enumerate(zip(rows, filled, strict=True)):
        first = _text(row[columns[0]])
        if 2 * len(columns) <= most or first.endswith(":") or first.startswith("# "):
            continue
        # A short row straight above numbers is a header that lacks a heading, not a title.
        below = min(place + 1, len(rows) - 1)
        if columns[-1] >= reach or (filled[below][-1] >= reach and _is_data_row(rows[below])):
            return place
    return 0


def _is_data_row(row: list[Cell]) -> bool:
    """Whether a row has numbers that do not look like wavelength headings."""
    texts = [text for text in map(_text, row) if is_number(text)]
    wavelengths = len(texts) > 2 and all(re.match(r"[1-9]\d\d", text) for text in texts)
    return bool(texts) and not wavelengths


def _is_units_row(row: list[Cell]) -> bool:
    """Whether the row has no sample's name and no number."""
    first = _text(row[_filled_columns(row)[0]])
    unnamed = not _text(row[0]) or normalise_text(first) in ("unit", "units") or not UNIT.sub("", first)
    return unnamed and not any(is_number(_text(cell)) for cell in row)


def _without_footer(rows: list[tuple[int, list[Cell]]]) -> list[tuple[int, list[Cell]]]:
    """Drop totals at the end, and one-cell notes after a blank row below a table of several columns."""
    end = len(rows)
    for place in range(len(rows) - 1, 0, -1):
        (number, row), (number_above, row_above) = rows[place], rows[place - 1]
        columns = _filled_columns(row)
        first = _text(row[columns[0]])
        is_note = len(columns) == 1 and " " in first and not FILE_SUFFIX.search(first)
        if normalise_text(first).rstrip(":") in SUMMARY_ROWS:
            end = place
        elif not is_note:
            break
        elif number > number_above + 1 and len(_filled_columns(row_above)) > 1:
            end = place
    return rows[:end]


def _is_blank(cells: Sequence[Cell]) -> bool:
    return all(isinstance(cell, str) and not cell.strip() for cell in cells)


def _filled_columns(row: list[Cell]) -> list[int]:
    return [index for index, cell in enumerate(row) if isinstance(cell, float) or cell.strip()]


def _text(cell: Cell) -> str:
    return f"{cell:.15g}" if isinstance(cell, float) else cell.strip().strip("\ufeff\u200b")


def normalise_text(text: str) -> str:
    """Normalise Unicode, letter case and spacing, so that texts can be compared."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _heading_key(heading: str) -> str:
    return normalise_text(heading.replace("_", " ").replace("-", " "))
