"""Read the markup of an OpenDocument sheet, in which a run of equal rows or cells is stored once."""

import io
import re
from collections.abc import Iterator
from itertools import product
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from analysis.readers.formulas import NOT_CALCULATED, formula_fault
from analysis.readers.workbooks.markup import Markup, Merge

TABLE, OFFICE, TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("table", "office", "text")
)
SIGNS_OF_MARKUP = (b"percentage", b"%<", b"-spanned", b":visibility", b":formula")
ZERO_PADDED = re.compile(rb">0\d+<")


def read_markup(content: bytes, sheet: str, rows: int, columns: int) -> Markup:
    markup = Markup()
    if not (any(sign in content for sign in SIGNS_OF_MARKUP) or ZERO_PADDED.search(content)):
        return markup
    own_rows = own_columns = range(0)
    for element in _rows_and_columns(content, sheet):
        is_hidden = element.get(f"{TABLE}visibility", "visible") != "visible"
        if element.tag == f"{TABLE}table-column":
            own_columns = _run(element, "columns", own_columns.stop)
            markup.hidden_columns.update(_within(own_columns, columns) if is_hidden else ())
            continue
        own_rows = _run(element, "rows", own_rows.stop)
        markup.hidden_rows.update(_within(own_rows, rows) if is_hidden else ())
        run = range(0)
        for cell in element:
            run = _run(cell, "columns", run.stop)
            _add_cell(markup, cell, _within(own_rows, rows), _within(run, columns))
    return markup


def count_cells(content: bytes) -> int:
    """Count the cells that the sheets span, up to their last values. One tag can stand for millions."""
    cells = 0
    for sheet in content.split(b"</table:table>"):
        row = column = rows = columns = 0
        for tag in re.finditer(rb"<table:(?:covered-)?table-(row|cell)[ />][^<>]*", sheet):
            times = int(found[1]) if (found := re.search(rb'-repeated="(\d+)', tag[0])) else 1
            row, column = (row + times, 0) if tag[1] == b"row" else (row, column + times)
            if b"value-type" in tag[0]:
                rows, columns = row, max(columns, column)
        cells += rows * columns
    return cells


def _rows_and_columns(content: bytes, sheet: str) -> Iterator[Element]:
    is_wanted, table, wanted = False, f"{TABLE}table", (f"{TABLE}table-row", f"{TABLE}table-column")
    for event, element in ElementTree.iterparse(io.BytesIO(content), ("start", "end")):
        if event == "start":
            if element.tag == table:
                is_wanted = element.get(f"{TABLE}name") == sheet
        elif element.tag in wanted:
            if is_wanted:
                yield element
            element.clear()


def _add_cell(markup: Markup, cell: Element, rows: range, columns: range) -> None:
    paragraph = cell.find(f"{TEXT}p")
    shown = "" if paragraph is None else "".join(paragraph.itertext()).strip()
    if cell.get(f"{TABLE}formula"):
        is_empty = paragraph is None and cell.get(f"{OFFICE}value", "0") in ("", "0", "0.0")
        if is_empty and not any(key.endswith("-value") for key in cell.attrib):
            shown = NOT_CALCULATED
        if formula_fault(shown) or shown.startswith("#N/"):
            # A formula with no value may lie beyond the last cell that has one.
            places = product(rows or [rows.start], columns or [columns.start])
            markup.faults += ((row, column, shown) for row, column in places)
    if pattern := _pattern(cell, shown):
        markup.formats += ((row, column, pattern) for row, column in product(rows, columns))
    down, across = (int(cell.get(f"{TABLE}number-{of}-spanned", 1)) - 1 for of in ("rows", "columns"))
    if down or across:
        markup.merges += (Merge(r, c, r + down, c + across) for r, c in product(rows, columns))


def _pattern(cell: Element, shown: str) -> str:
    """Infer a cell's number format from its type and the text that it shows."""
    if cell.get(f"{OFFICE}value-type") == "percentage":
        return "0%"
    if (digits := re.fullmatch(r"-?(\d+(?:[.,]\d+)?)\s*%", shown)) and (value := cell.get(f"{OFFICE}value")):
        number, stored = float(digits[1].replace(",", ".")), abs(float(value))
        return "0%" if abs(number - 100 * stored) < abs(number - stored) else ""
    return "0" * len(shown) if len(shown) > 1 and shown.startswith("0") and shown.isdecimal() else ""


def _run(element: Element, of: str, start: int) -> range:
    return range(start, start + int(element.get(f"{TABLE}number-{of}-repeated", 1)))


def _within(run: range, limit: int) -> range:
    return range(run.start, min(run.stop, limit))
