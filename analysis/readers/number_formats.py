"""Number formats that change what a cell says: 0.82 shown as 82%, or 7 as 007. Calamine gives none."""

import io
import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

Formatted = Iterator[tuple[int, int, str]]  # row and column from 0, and the format

LITERAL = re.compile(r'"[^"]*"|\\.')  # 0.0"%" only writes the sign after the number
PADDED = re.compile("00+")
TELLING_XLSX = re.compile(rb'<xf [^>]*numFmtId="(9|10)"|formatCode="([^"]*%|00+")')
TELLING_ODS = re.compile(rb'value-type="percentage"|<text:p>0\d+</text:p>')
TABLE, OFFICE = (f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("table", "office"))


def telling_formats(workbook: bytes, sheet: str, rows: int, columns: int) -> Formatted:
    """Yield the cells whose number format changes their meaning: 0.82 shown as 82%, or 7 as 007.

    Calamine does not report formats, so other libraries read them.
    """
    for row, column, pattern in _formats(workbook, sheet, rows, columns):
        if row < rows and column < columns and (_is_percentage(pattern) or PADDED.fullmatch(pattern)):
            yield row, column, pattern


def as_shown(number: float, pattern: str) -> str | float:
    """The number as the spreadsheet shows it: a percentage, or padded with zeros."""
    if _is_percentage(pattern):
        return f"{100 * number:#.12g}%"
    return f"{number:0{len(pattern)}.0f}" if number.is_integer() else number


def _is_percentage(pattern: str) -> bool:
    return "%" in pattern and "%" in LITERAL.sub("", pattern)


def _formats(workbook: bytes, sheet: str, rows: int, columns: int) -> Formatted:
    if not workbook.startswith(b"PK"):
        yield from _xls_formats(workbook, sheet)
        return
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        names = archive.namelist()
        if "xl/styles.xml" in names and TELLING_XLSX.search(archive.read("xl/styles.xml")):
            yield from _xlsx_formats(workbook, sheet, rows, columns)
        elif "content.xml" in names and TELLING_ODS.search(content := archive.read("content.xml")):
            yield from _ods_formats(content, sheet, rows, columns)


def _xlsx_formats(workbook: bytes, sheet: str, rows: int, columns: int) -> Formatted:
    import openpyxl  # slow to import, and ten times slower than calamine

    cells = openpyxl.load_workbook(io.BytesIO(workbook), read_only=True, data_only=True)[sheet]
    for row, styled in enumerate(cells.iter_rows(1, rows, 1, columns)):
        yield from ((row, column, cell.number_format or "") for column, cell in enumerate(styled))


def _xls_formats(workbook: bytes, sheet: str) -> Formatted:
    import xlrd

    book = xlrd.open_workbook(
        file_contents=workbook,
        formatting_info=True,
        on_demand=True,
        logfile=io.StringIO(),
        ignore_workbook_corruption=True,
    )
    patterns = [book.format_map[style.format_key].format_str or "" for style in book.xf_list]
    for row, styled in enumerate(book.sheet_by_name(sheet).get_rows()):
        yield from ((row, column, patterns[cell.xf_index]) for column, cell in enumerate(styled))


def _ods_formats(content: bytes, sheet: str, rows: int, columns: int) -> Formatted:
    """Infer formats from each ODS cell's type and shown text. A run of equal rows or cells is stored once."""
    row, is_wanted = 0, False
    for event, element in ElementTree.iterparse(io.BytesIO(content), ("start", "end")):
        if (event, element.tag) == ("start", f"{TABLE}table"):
            is_wanted = element.get(f"{TABLE}name") == sheet
        elif (event, element.tag) == ("end", f"{TABLE}table-row"):
            if is_wanted:
                patterns = [
                    pattern
                    for cell in element
                    for pattern in [_ods_pattern(cell)] * _run(cell, "columns", columns)
                ]
                for _ in range(_run(element, "rows", rows - row)):
                    yield from ((row, column, pattern) for column, pattern in enumerate(patterns))
                    row += 1
            element.clear()


def _ods_pattern(cell: ElementTree.Element) -> str:
    if cell.get(f"{OFFICE}value-type") == "percentage":
        return "0%"
    shown = "".join(cell.itertext()).strip()
    return "0" * len(shown) if shown.startswith("0") and shown.isdecimal() else ""


def _run(element: ElementTree.Element, of: str, limit: int) -> int:
    return min(int(element.get(f"{TABLE}number-{of}-repeated", 1)), limit)
