"""Tables written for spreadsheet programs. Numbers stay numbers, and no text becomes a formula."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from numbers import Number
from typing import Any, TextIO

import numpy as np
import orjson

Rows = Iterable[Iterable[Any]]  # an array of floats within a row fills a cell for each of its numbers

FORMULA = re.compile(r"(?![-+]?\d*\.?\d+$)\s*[-=+@]")
ILLEGAL_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
ILLEGAL_IN_SHEET_NAME = re.compile(r"[\\/?*:\[\]]")
MAX_SHEET_NAME = 31


def write_csv(stream: TextIO, header: Sequence[str], rows: Rows) -> None:
    """Write a table as CSV. None and NaN are blank, and text that looks like a formula gets an apostrophe."""
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(_csv_cell, header))
    writer.writerows(map(_csv_cells, rows))


def _csv_cells(row: Iterable[Any]) -> list[str]:
    cells: list[str] = []
    for value in row:
        if not isinstance(value, np.ndarray):
            cells.append(_csv_cell(value))
        elif value.size:  # orjson writes the shortest digits, as `str` does, but twenty times as fast
            numbers = orjson.dumps(np.ascontiguousarray(value), option=orjson.OPT_SERIALIZE_NUMPY)
            cells += numbers[1:-1].decode().replace("null", "").split(",")
    return cells


def _csv_cell(value: Any) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, Number):
        return str(value) if value == value else ""
    # csv quotes a carriage return only if it is part of the line terminator.
    text = "" if value is None else str(value).replace("\r\n", "\n").replace("\r", "\n")
    return f"'{text}" if FORMULA.match(text) else text


def xlsx_bytes(sheets: Mapping[str, tuple[Sequence[str], Rows]]) -> bytes:
    """Return an XLSX workbook, given {sheet name: (header, rows)}."""
    from openpyxl import Workbook  # slow to import
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    def cell(value: Any, bold: bool = False) -> Any:
        value = _xlsx_value(value)
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, value)
        text.data_type = "s"  # or “=1+1” would be a formula and “#N/A” an error
        if bold:
            text.font = Font(bold=True)
        return text

    workbook = Workbook(write_only=True)
    for name, (header, rows) in sheets.items():
        title = ILLEGAL_IN_SHEET_NAME.sub("-", ILLEGAL_IN_XML.sub("", str(name)))
        sheet = workbook.create_sheet(title[:MAX_SHEET_NAME].strip("'") or None)
        sheet.freeze_panes = "A2"
        for number, heading in enumerate(header, 1):
            sheet.column_dimensions[get_column_letter(number)].width = max(12, len(str(heading)) + 3)
        sheet.append([cell(heading, bold=True) for heading in header])
        for row in rows:
            sheet.append([cell(value) for value in _flattened(row)])
    stream = io.BytesIO()
    workbook.save(stream)
    return stream.getvalue()


def _flattened(row: Iterable[Any]) -> Iterator[Any]:
    for value in row:
        yield from value if isinstance(value, np.ndarray) else [value]


def _xlsx_value(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.replace(tzinfo=None)  # the format has no time zones
    if value is None or isinstance(value, int | date):
        return value
    if isinstance(value, Number):
        number = float(str(value))  # through text, a float32 of 0.1 does not become 0.10000000149
        return number if math.isfinite(number) else None
    return ILLEGAL_IN_XML.sub("", str(value))
