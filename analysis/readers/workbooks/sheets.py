"""Choose a workbook's sheet, and read its cells."""

import io
import re
import zipfile
from datetime import datetime, time
from typing import Any, NamedTuple

from python_calamine import CalamineSheet, CellError, SheetTypeEnum, SheetVisibleEnum, load_workbook

from analysis.errors import BadInputError
from analysis.readers.workbooks import ods, xls, xlsx
from analysis.readers.workbooks.markup import Markup, apply_number_format

MAX_UNPACKED_MB = 1000
MAX_SHEET_CELLS = 12_000_000  # a workbook's cell takes 90 bytes to read, however few it takes on disk
SAMPLED_ROWS = 60
ZIP, OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


class Sheet(NamedTuple):
    rows: list[list[Any]]  # of texts and floats, all equally long
    name: str
    others: tuple[str, ...]  # the sheets that were not read, though they hold a table or a number
    markup: Markup


def read_sheet(data: bytes, name: str) -> Sheet:
    """Read the first visible sheet that holds a table. `name` is the file's, for messages."""
    try:
        return _read_sheet(data, name)
    except (BadInputError, MemoryError):
        raise
    except Exception as error:  # parsers of broken files raise anything from zlib's errors to IndexError
        if "Cell limit" in str(error):  # calamine's own, for a sheet that understates its extent
            raise _too_many_cells(name) from error
        raise BadInputError(
            f"{name}: not a readable workbook. It may be incomplete or have a password."
        ) from error


def _too_many_cells(name: str) -> BadInputError:
    return BadInputError(
        f"{name}: a sheet may have at most {MAX_SHEET_CELLS:,} cells, including empty ones. Save it as CSV."
    )


def _read_sheet(data: bytes, name: str) -> Sheet:
    if data.startswith(ZIP):
        _check_archive(data, name)
    sheet, others = _first_table(data, name)
    if sheet is None or not (rows := sheet.to_python(skip_empty_area=False, preserve_errors=True)):
        return Sheet([], "", others, Markup())
    cells: list[list[Any]] = rows
    for row in cells:
        if not set(map(type, row)) <= {str, float}:
            row[:] = map(_to_cell, row)
    markup = _read_markup(data, sheet, len(cells), len(cells[0]))
    _apply_markup(cells, markup, name)
    return Sheet(cells, sheet.name, others, markup)


def _first_table(data: bytes, name: str) -> tuple[CalamineSheet | None, tuple[str, ...]]:
    """The first visible sheet that holds a table, passing over a cover or a page of notes."""
    workbook = load_workbook(io.BytesIO(data))
    chosen: CalamineSheet | None = None
    found, with_data = False, []
    for listed in workbook.sheets_metadata:
        if listed.typ != SheetTypeEnum.WorkSheet:
            continue
        sheet = workbook.get_sheet_by_name(listed.name, load_merged_cells=False)
        if sheet.end and (sheet.end[0] + 1) * (sheet.end[1] + 1) > MAX_SHEET_CELLS:
            raise _too_many_cells(name)
        top = sheet.to_python(nrows=SAMPLED_ROWS, preserve_errors=True)
        is_table = sum(len(row) - row.count("") > 1 for row in top) > 1
        if (
            listed.visible == SheetVisibleEnum.Visible
            and not found
            and (is_table or not (chosen and chosen.end))
        ):
            chosen, found = sheet, is_table
        if is_table or any(isinstance(cell, int | float) for row in top for cell in row):
            with_data.append(listed.name)
    return chosen, tuple(other for other in with_data if not chosen or other != chosen.name)


def _read_markup(data: bytes, sheet: CalamineSheet, rows: int, columns: int) -> Markup:
    if data.startswith(OLE):
        return xls.read_markup(data, sheet.name)
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "content.xml" in archive.namelist():
            return ods.read_markup(archive.read("content.xml"), sheet.name, rows, columns)
        return xlsx.read_markup(archive, sheet.name, rows, columns)


def _apply_markup(rows: list[list[Any]], markup: Markup, name: str) -> None:
    """Write formats and formulas' faults into the cells, and drop the merges that lie outside them."""
    height, width = len(rows), len(rows[0])
    for row, column, pattern in markup.formats:
        if row < height and column < width and isinstance(number := rows[row][column], float):
            rows[row][column] = apply_number_format(number, pattern)
    if markup.faults:  # a formula with no value may lie beyond the last cell that has one
        height = max(height, *(row + 1 for row, _, _ in markup.faults))
        width = max(width, *(column + 1 for _, column, _ in markup.faults))
        if height * width > MAX_SHEET_CELLS:
            raise _too_many_cells(name)
        rows += ([] for _ in range(height - len(rows)))
        for cells in rows:
            cells += [""] * (width - len(cells))
    for row, column, text in markup.faults:
        rows[row][column] = text
    markup.merges = [merge for merge in markup.merges if merge.top < height and merge.left < width]


def _check_archive(data: bytes, name: str) -> None:
    """Refuse a zipped workbook that would exhaust memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_MB * 1e6:
            raise BadInputError(f"{name}: a workbook may unpack to at most {MAX_UNPACKED_MB:,} MB.")
        if "xl/workbook.bin" in archive.namelist():  # nothing here can read its number formats
            raise BadInputError(f"{name}: XLSB workbooks are not supported. Save it as XLSX.")
        for member in archive.namelist():
            if member.startswith("xl/worksheets/"):
                with archive.open(member) as stream:
                    _check_extent(stream.read(4096), name)
            elif member == "content.xml" and ods.count_cells(archive.read(member)) > MAX_SHEET_CELLS:
                raise _too_many_cells(name)


def _check_extent(sheet_xml: bytes, name: str) -> None:
    if corner := re.search(r'<dimension ref="\w+:([A-Z]+)(\d+)"', sheet_xml.decode("latin-1")):
        columns = xlsx.column_index(corner[1]) + 1
        if columns * int(corner[2]) > MAX_SHEET_CELLS:
            raise BadInputError(
                f"{name}: a sheet reaches to cell {corner[1]}{corner[2]}, which is over "
                f"{MAX_SHEET_CELLS:,} cells. Copy the table to a new workbook, or save it as CSV."
            )


def _to_cell(cell: object) -> str | float:
    if isinstance(cell, str | float):
        return cell
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, int):
        return float(cell)
    return str(cell.date() if isinstance(cell, datetime) and cell.time() == time() else cell)
