"""Read the raw cells of a text table or a workbook, row by row. `tables` finds the headings and the data."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, time
from itertools import islice
from typing import Any, NamedTuple
from xml.etree import ElementTree

import chardet
from python_calamine import SheetTypeEnum, SheetVisibleEnum, load_workbook

from analysis.errors import BadInputError
from analysis.extraction import File
from analysis.readers.number_parsing import is_number

Cell = str | float

MAX_FILE_MB = 200
MAX_UNPACKED_MB = 1000
MAX_TEXT_CELLS = 50_000_000
MAX_SHEET_CELLS = 12_000_000  # a workbook's cell takes 90 bytes to read, however few it takes on disk
MAX_ROWS = 2_000_000
SAMPLED_ROWS = 60
SEPARATORS = "\t;|,"  # a tie goes to the earlier, since commas also mark decimals
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252", "cp1250", "cp1251", "gb18030", "cp932")
ACCENTED_WORD = re.compile(rb"(?<![^\s,;])[^\s,;\x80-\xff]*+[\x80-\xff][^\s,;]*")
ZIP, OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"

CellFormats = Iterator[tuple[int, int, str]]  # row and column from 0, and the format

FORMAT_LITERAL = re.compile(r'"[^"]*"|\\.')  # 0.0"%" only writes the sign after the number
ZERO_PADDED_FORMAT = re.compile("00+")
SIGNIFICANT_XLSX_FORMAT = re.compile(rb'<xf [^>]*numFmtId="(9|10)"|formatCode="([^"]*%|00+")')
SIGNIFICANT_ODS_FORMAT = re.compile(rb'value-type="percentage"|<text:p>0\d+</text:p>')
ODS_TABLE, ODS_OFFICE = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("table", "office")
)


class Cells(NamedTuple):
    """The rows of a text table, or of one sheet of a workbook."""

    rows: list[list[Cell]]  # blank ones too, so that row `i` is the one a spreadsheet numbers `i + 1`
    sheet: str = ""
    other_sheets: tuple[str, ...] = ()  # those that were not read, though they hold a table or a number


def read_cells(file: File) -> Cells:
    """Read a CSV, TSV, XLSX, XLS or ODS file. The format is detected from its contents."""
    if file.path.stat().st_size > MAX_FILE_MB * 1e6:
        raise BadInputError(f"{file.name}: a table may be at most {MAX_FILE_MB} MB.")
    data = file.path.read_bytes()
    if not data.startswith((ZIP, OLE)):
        return Cells(_text_rows(data, file.name))
    try:
        return _workbook_cells(data, file.name)
    except (BadInputError, MemoryError):
        raise
    except Exception as error:  # parsers of broken files raise anything from zlib's errors to IndexError
        if "Cell limit" in str(error):  # calamine's own, for a sheet that understates its extent
            raise _too_many_cells(file.name) from error
        raise BadInputError(
            f"{file.name}: not a readable workbook. It may be truncated or have a password."
        ) from error


def _too_many_cells(name: str) -> BadInputError:
    return BadInputError(f"{name}: a sheet may reach over at most {MAX_SHEET_CELLS:,} cells. Save it as CSV.")


def _text_rows(data: bytes, name: str) -> list[list[Any]]:
    if max(data.count(b"\n"), data.count(b"\r")) > MAX_ROWS:
        raise BadInputError(f"{name}: a table may have at most {MAX_ROWS:,} rows.")
    if len(data) > MAX_TEXT_CELLS and max(map(data.count, SEPARATORS.encode())) > MAX_TEXT_CELLS:
        raise BadInputError(f"{name}: a table may reach over at most {MAX_TEXT_CELLS:,} cells.")
    # Detect the encoding from the non-ASCII words only: among many ASCII words, a single one would be missed.
    evidence = data if data.isascii() or b"\0" in data else b" ".join(ACCENTED_WORD.findall(data))
    encoding = chardet.detect(evidence, include_encodings=ENCODINGS, max_bytes=len(data) + 1)["encoding"]
    if encoding is None or "\0" in (text := data.decode(encoding, "replace")):
        raise BadInputError(f"{name}: not a table in CSV, TSV, XLSX, XLS or ODS format.")
    lines = io.StringIO(text.removesuffix("\x1a"), newline="").readlines()
    rows: list[list[str]] = []
    try:
        for row in csv.reader(lines, delimiter=_detect_separator(lines), skipinitialspace=True):
            if row and "\n" in row[-1] and text.endswith(row[-1]):  # one cell swallowed the rest
                raise csv.Error
            rows.append(row)
    except csv.Error as error:
        raise BadInputError(f"{name}, row {len(rows) + 1}: a quotation mark is never closed.") from error
    return rows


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


def _workbook_cells(data: bytes, name: str) -> Cells:
    if data.startswith(ZIP):
        _check_archive(data, name)
    rows, sheet, others = _first_table(data, name)
    for row in rows:
        if not set(map(type, row)) <= {str, float}:
            row[:] = map(_to_cell, row)
    for place, column, pattern in _significant_formats(data, sheet, len(rows), len(rows[0])) if rows else ():
        if isinstance(number := rows[place][column], float):
            rows[place][column] = _apply_number_format(number, pattern)
    return Cells(rows, sheet, others)


def _first_table(data: bytes, name: str) -> tuple[list[list[Any]], str, tuple[str, ...]]:
    """The first visible sheet that holds a table, passing over a cover or a page of notes."""
    workbook = load_workbook(io.BytesIO(data))
    rows: list[list[Any]] = []
    chosen, found, with_data = "", False, []
    for listed in workbook.sheets_metadata:
        if listed.typ != SheetTypeEnum.WorkSheet:
            continue
        sheet = workbook.get_sheet_by_name(listed.name, load_merged_cells=False)
        if sheet.end and (sheet.end[0] + 1) * (sheet.end[1] + 1) > MAX_SHEET_CELLS:
            raise _too_many_cells(name)
        top = sheet.to_python(nrows=SAMPLED_ROWS)
        is_table = sum(len(row) - row.count("") > 1 for row in top) > 1
        if listed.visible == SheetVisibleEnum.Visible and not found and (is_table or not rows):
            chosen, rows, found = listed.name, sheet.to_python(skip_empty_area=False), is_table
        if is_table or any(isinstance(cell, int | float) for row in top for cell in row):
            with_data.append(listed.name)
    return rows, chosen, tuple(other for other in with_data if other != chosen)


def _check_archive(data: bytes, name: str) -> None:
    """Refuse a zipped workbook that would exhaust memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_MB * 1e6:
            raise BadInputError(f"{name}: a workbook may unpack to at most {MAX_UNPACKED_MB:,} MB.")
        for member in archive.namelist():
            if member.startswith("xl/worksheets/"):
                with archive.open(member) as stream:
                    _check_extent(stream.read(4096), name)
            elif member == "content.xml" and _open_document_cells(archive.read(member)) > MAX_SHEET_CELLS:
                raise _too_many_cells(name)


def _check_extent(sheet_xml: bytes, name: str) -> None:
    if corner := re.search(r'<dimension ref="\w+:([A-Z]+)(\d+)"', sheet_xml.decode("latin-1")):
        columns = sum((ord(letter) - 64) * 26**place for place, letter in enumerate(corner[1][::-1]))
        if columns * int(corner[2]) > MAX_SHEET_CELLS:
            raise BadInputError(
                f"{name}: a sheet reaches to cell {corner[1]}{corner[2]}, which is over "
                f"{MAX_SHEET_CELLS:,} cells. Copy the table to a new workbook, or save it as CSV."
            )


def _open_document_cells(content: bytes) -> int:
    """Count the cells that ODS sheets span, up to their last values. One tag can stand for millions."""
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


def _to_cell(cell: object) -> Cell:
    if isinstance(cell, Cell):
        return cell
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, int):
        return float(cell)
    return str(cell.date() if isinstance(cell, datetime) and cell.time() == time() else cell)


def _significant_formats(workbook: bytes, sheet: str, rows: int, columns: int) -> CellFormats:
    """Yield the cells whose number format changes their meaning: 0.82 shown as 82%, or 7 as 007.

    Calamine does not report formats, so other libraries read them.
    """
    for row, column, pattern in _formats(workbook, sheet, rows, columns):
        if (
            row < rows
            and column < columns
            and (_is_percentage(pattern) or ZERO_PADDED_FORMAT.fullmatch(pattern))
        ):
            yield row, column, pattern


def _apply_number_format(number: float, pattern: str) -> str | float:
    """The number as the spreadsheet shows it: a percentage, or padded with zeros."""
    if _is_percentage(pattern):
        return f"{100 * number:#.12g}%"
    return f"{number:0{len(pattern)}.0f}" if number.is_integer() else number


def _is_percentage(pattern: str) -> bool:
    return "%" in pattern and "%" in FORMAT_LITERAL.sub("", pattern)


def _formats(workbook: bytes, sheet: str, rows: int, columns: int) -> CellFormats:
    if not workbook.startswith(b"PK"):
        yield from _xls_formats(workbook, sheet)
        return
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        names = archive.namelist()
        if "xl/styles.xml" in names and SIGNIFICANT_XLSX_FORMAT.search(archive.read("xl/styles.xml")):
            yield from _xlsx_formats(workbook, sheet, rows, columns)
        elif "content.xml" in names and SIGNIFICANT_ODS_FORMAT.search(content := archive.read("content.xml")):
            yield from _ods_formats(content, sheet, rows, columns)


def _xlsx_formats(workbook: bytes, sheet: str, rows: int, columns: int) -> CellFormats:
    import openpyxl  # slow to import, and ten times slower than calamine

    cells = openpyxl.load_workbook(io.BytesIO(workbook), read_only=True, data_only=True)[sheet]
    for row, styled in enumerate(cells.iter_rows(1, rows, 1, columns)):
        yield from ((row, column, cell.number_format or "") for column, cell in enumerate(styled))


def _xls_formats(workbook: bytes, sheet: str) -> CellFormats:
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


def _ods_formats(content: bytes, sheet: str, rows: int, columns: int) -> CellFormats:
    """Infer formats from each ODS cell's type and shown text. A run of equal rows or cells is stored once."""
    row, is_wanted = 0, False
    for event, element in ElementTree.iterparse(io.BytesIO(content), ("start", "end")):
        if (event, element.tag) == ("start", f"{ODS_TABLE}table"):
            is_wanted = element.get(f"{ODS_TABLE}name") == sheet
        elif (event, element.tag) == ("end", f"{ODS_TABLE}table-row"):
            if is_wanted:
                patterns = [
                    pattern
                    for cell in element
                    for pattern in [_ods_pattern(cell)] * _ods_repeats(cell, "columns", columns)
                ]
                for _ in range(_ods_repeats(element, "rows", rows - row)):
                    yield from ((row, column, pattern) for column, pattern in enumerate(patterns))
                    row += 1
            element.clear()


def _ods_pattern(cell: ElementTree.Element) -> str:
    if cell.get(f"{ODS_OFFICE}value-type") == "percentage":
        return "0%"
    shown = "".join(cell.itertext()).strip()
    return "0" * len(shown) if shown.startswith("0") and shown.isdecimal() else ""


def _ods_repeats(element: ElementTree.Element, of: str, limit: int) -> int:
    return min(int(element.get(f"{ODS_TABLE}number-{of}-repeated", 1)), limit)
