"""Read a table from a CSV file or a workbook. docs/tables.md says what is understood and what is refused."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, zip_longest
from statistics import median_low

import numpy as np
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.extraction import File
from analysis.readers.cells import Cell, Cells, cell_text, read_cells
from analysis.readers.formulas import FORMULA_ERROR, NOT_CALCULATED, formula_fault
from analysis.readers.merged_cells import fill_down, has_subheadings, join_headings, spread_across
from analysis.readers.number_parsing import (
    NumberStyle,
    UnreadableNumberError,
    detect_number_style,
    is_number,
    parse_number,
)
from analysis.readers.text import Decoding
from analysis.readers.workbooks.markup import Merge
from analysis.readers.workbooks.sheets import SAMPLED_ROWS

MISSING = {"", "na", "n/a", "n.a.", "#n/a", "nan", "null", "-", "--", "–", "—"}
MISSING_NUMBER = MISSING | {"none", "nd", "n.d.", ".", "?"}  # as text, these may be a class
SUMMARY_ROWS = {"total", "totals", "grand total", "sum", "mean", "average"}
UNIT = re.compile(r"\s*(\(.*\)|\[.*\]|,?\s*%)$")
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
    hidden_rows: tuple[int, ...] = ()  # their numbers; they are among the rows only in a preview
    hidden_columns: frozenset[int] = frozenset()
    decoding: Decoding = field(default_factory=Decoding)
    is_preview: bool = False  # its caller shows doubtful cells to a person, so `texts` refuses none

    @property
    def name(self) -> str:
        return f"{self.file.name}, sheet “{self.sheet}”" if self.other_sheets else self.file.name

    @property
    def unread_sheet_warnings(self) -> list[str]:
        """Warnings of other sheets and hidden rows that were not read. Callers must show it to the user."""
        others = ", ".join(f"“{other}”" for other in self.other_sheets)
        cause = f"only sheet “{self.sheet}” is read, not {others}. Save each as its own file."
        warnings = [f"{self.file.name}: {cause}"] if others else []
        if self.hidden_rows and not self.is_preview:
            numbers = ", ".join(map(str, self.hidden_rows[:12])) + ", …" * (len(self.hidden_rows) > 12)
            warnings.append(f"{self.name}: hidden rows are not read ({numbers}). Show them, or delete them.")
        return warnings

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

    def texts(self, column: int) -> list[str]:
        """Each cell as typed, leading zeros and all; "" where it is missing.

        Refuses a formula's error, and a name whose letters depend on an encoding that is in doubt.
        """
        texts = self._texts(column)
        if self.is_preview:
            return texts
        if faulty := next(filter(formula_fault, dict.fromkeys(texts)), None):
            raise self.error(texts.index(faulty), column, formula_fault(faulty))
        if readings := self.doubtful_readings([column]):
            choices = " or ".join(f"“{text}” ({encoding})" for encoding, text in readings.items())
            raise BadInputError(
                f"{self.name}: the encoding is not clear, so a name could be {choices}. Choose the encoding "
                "(--encoding on the command line), or save the file as UTF-8."
            )
        return texts

    def doubtful_readings(self, columns: Sequence[int]) -> dict[str, str]:
        """The first cell of these columns that the likely encodings read differently, by encoding."""
        used, rivals = self.decoding
        texts = (text for column in columns for text in self._texts(column)) if rivals else ()
        for text in (text for text in texts if not text.isascii()):
            stored = text.encode(used, "replace")
            readings = {encoding: stored.decode(encoding, "replace")[:40] for encoding in (used, *rivals)}
            if len(set(readings.values())) > 1:
                return readings
        return {}

    def categories(self, column: int) -> list[str]:
        """Like `texts`, with words that differ only in case or spacing given their commonest spelling."""
        texts = self.texts(column)
        spellings: dict[str, str] = {}
        for text, _ in Counter(texts).most_common():
            spellings.setdefault(normalise_text(text), " ".join(text.split()))
        return [spellings[normalise_text(text)] for text in texts]

    def is_numeric(self, column: int) -> bool:
        """Whether most filled cells are numbers, so that the rest are typing errors and not classes."""
        filled = [
            t for t in self._texts(column) if t.casefold() not in MISSING_NUMBER and not formula_fault(t)
        ]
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

    def _texts(self, column: int) -> list[str]:
        return ["" if text.casefold() in MISSING else text for text in map(cell_text, self.columns[column])]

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
                    cause = formula_fault(cell.strip()) or f"“{' '.join(cell.split())[:40]}” {error}"
                    raise self.error(row, column, cause) from None
        return values

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The table's decimal marks, from the top of some columns spread across it."""
        spread = self.columns[:: max(1, len(self.columns) // 20)]
        cells = chain.from_iterable(column[:SAMPLED_ROWS] for column in spread)
        return detect_number_style(cell for cell in cells if isinstance(cell, str)).decimal or {"."}


def read_table(file: File, *, encoding: str = "", preview: bool = False) -> Table:
    """Read a file's table, skipping titles above it, blank rows and columns, and totals and notes below.

    With `preview`, hidden rows are kept and no text is refused: the caller lets a person decide on them.
    """
    sheet = read_cells(file, encoding)
    rows = [(number, row) for number, row in enumerate(sheet.rows, 1) if not _is_unused(row)]
    if not rows:
        raise BadInputError(f"{file.name}: the table is empty.")
    header, first_number, header_number = _find_header(sheet, rows)
    if NOT_CALCULATED in header:
        raise BadInputError(f"{file.name}, row {header_number}: {formula_fault(NOT_CALCULATED)}")
    repeats = sheet.rows[first_number - 1 : header_number]
    body = _without_footer([(n, row) for n, row in rows if n > header_number and row not in repeats])
    fill_down(sheet.rows, sheet.markup.merges, header_number)
    has_units = len(body) > 1 and _is_units_row(body[0][1]) and _is_data_row(body[1][1])
    units = body.pop(0)[1] if has_units else []
    hidden_rows = tuple(number for number, _ in body if number - 1 in sheet.markup.hidden_rows)
    if hidden_rows and not preview:
        body = [(number, row) for number, row in body if number - 1 not in sheet.markup.hidden_rows]
        if not body:
            raise BadInputError(f"{file.name}: all the rows are hidden. Show them, and save the file.")
    if not body:
        raise BadInputError(f"{file.name}: there are no rows under the headings in row {header_number}.")
    for number, row in body:
        if not _is_blank(row[len(header) :]):
            raise BadInputError(
                f"{file.name}, row {number}: it has {_filled_columns(row)[-1] + 1} cells under {len(header)} "
                "headings. Put quotation marks around any value that holds the separator."
            )
    row_numbers, cells = zip(*body, strict=True)
    covered = {index for merge in sheet.markup.merges for index in _covered_columns(merge, header_number)}
    kept = [
        (index, " ".join(cell_text(column[0]).split()), cell_text(column[1]), column[2:])
        for index, column in enumerate(zip_longest(header, units, *cells, fillvalue=""))
        if not _is_blank(column[2:] if index in covered else column)
    ]
    indexes, headings, unit_names, columns = zip(*kept, strict=True)
    return Table(
        file,
        headings,
        columns,
        row_numbers,
        unit_names,
        sheet.sheet,
        sheet.other_sheets,
        hidden_rows,
        frozenset(place for place, index in enumerate(indexes) if index in sheet.markup.hidden_columns),
        sheet.decoding,
        preview,
    )


def _find_header(sheet: Cells, rows: list[tuple[int, list[Cell]]]) -> tuple[list[Cell], int, int]:
    """Return the headings, and the numbers of their first and last rows. Merged cells can join two."""
    top = rows[:SAMPLED_ROWS]
    merges = [merge for merge in sheet.markup.merges if merge.top < top[-1][0]]
    spread = {number: spread_across(row, number - 1, merges) for number, row in top}
    numbers = list(spread)
    start = _header_index([row for _, row in top])
    if _is_data_row(top[start][1]):  # merged headings may fill too few cells to be seen
        start = _header_index(list(spread.values()))
    if numbers[start] - 1 in sheet.markup.hidden_rows:  # prefer headings that are shown
        shown = [number for number in numbers[start:] if number - 1 not in sheet.markup.hidden_rows]
        if shown and not _is_data_row(spread[shown[0]]):
            start = numbers.index(shown[0])
    number = numbers[start]
    for upper in (number, number - 1):
        if upper in spread and has_subheadings(sheet.rows, upper - 1, merges):
            return join_headings(spread[upper], sheet.rows[upper]), upper, upper + 1
    return spread[number], number, number


def _covered_columns(merge: Merge, header_number: int) -> range:
    """The columns that have a heading only because it is merged over them."""
    return range(merge.left + 1, merge.right + 1) if merge.top == header_number - 1 else range(0)


def _header_index(rows: list[list[Cell]]) -> int:
    """The index of the header: the first row that spans the table. Titles and notes are narrower."""
    filled = [_filled_columns(row) for row in rows]
    most = max(map(len, filled))
    reach = median_low(columns[-1] for columns in filled if 2 * len(columns) > most)
    for place, (row, columns) in enumerate(zip(rows, filled, strict=True)):
        first = cell_text(row[columns[0]])
        if 2 * len(columns) <= most or first.endswith(":") or first.startswith("# "):
            continue
        # A short row straight above numbers is a header that lacks a heading, not a title.
        below = min(place + 1, len(rows) - 1)
        if columns[-1] >= reach or (filled[below][-1] >= reach and _is_data_row(rows[below])):
            return place
    return 0


def _is_data_row(row: list[Cell]) -> bool:
    """Whether a row has numbers that do not look like wavelength headings."""
    texts = [text for text in map(cell_text, row) if is_number(text)]
    wavelengths = len(texts) > 2 and all(re.match(r"[1-9]\d\d", text) for text in texts)
    return bool(texts) and not wavelengths


def _is_units_row(row: list[Cell]) -> bool:
    """Whether the row has no sample's name and no number."""
    first = cell_text(row[_filled_columns(row)[0]])
    unnamed = not cell_text(row[0]) or normalise_text(first) in ("unit", "units") or not UNIT.sub("", first)
    return unnamed and not any(is_number(cell_text(cell)) for cell in row)


def _without_footer(rows: list[tuple[int, list[Cell]]]) -> list[tuple[int, list[Cell]]]:
    """Drop totals at the end, and one-cell notes after a blank row below a table of several columns."""
    end = len(rows)
    for place in range(len(rows) - 1, 0, -1):
        (number, row), (number_above, row_above) = rows[place], rows[place - 1]
        columns = _filled_columns(row)
        first = cell_text(row[columns[0]])
        is_note = len(columns) == 1 and " " in first and not FILE_SUFFIX.search(first)
        if normalise_text(first).rstrip(":") in SUMMARY_ROWS:
            end = place
        elif not is_note:
            break
        elif number > number_above + 1 and len(_filled_columns(row_above)) > 1:
            end = place
    return rows[:end]


def _is_unused(row: list[Cell]) -> bool:
    """Whether a row is blank, but for the errors that a form's formulas give until it is filled in."""
    return all(isinstance(cell, str) and (not cell.strip() or FORMULA_ERROR.fullmatch(cell)) for cell in row)


def _is_blank(cells: Sequence[Cell]) -> bool:
    return all(isinstance(cell, str) and not cell.strip() for cell in cells)


def _filled_columns(row: list[Cell]) -> list[int]:
    return [index for index, cell in enumerate(row) if isinstance(cell, float) or cell.strip()]


def normalise_text(text: str) -> str:
    """Normalise Unicode, letter case and spacing, so that texts can be compared."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _heading_key(heading: str) -> str:
    return normalise_text(heading.replace("_", " ").replace("-", " "))
