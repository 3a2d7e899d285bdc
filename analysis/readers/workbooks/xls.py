"""Read the markup of a sheet in Excel's old binary format."""

import io
import struct
from collections.abc import Iterator

from analysis.readers.formulas import NOT_CALCULATED
from analysis.readers.workbooks.markup import Markup, Merge, changes_meaning

FORMULA, UNCALCULATED, END_OF_SHEET = 0x06, 0x5E, 0x0A  # record types
EMPTY_TEXT_RESULT, ZERO_RESULT = b"\x03\0\0\0\0\0\xff\xff", bytes(8)
# Spreadsheets write this stream. Libraries that cannot calculate, such as xlwt, do not.
SUMMARY_STREAM = "SummaryInformation".encode("utf-16-le")


def read_markup(data: bytes, name: str) -> Markup:
    import xlrd

    book = xlrd.open_workbook(
        file_contents=data,
        formatting_info=True,
        on_demand=True,
        logfile=io.StringIO(),
        ignore_workbook_corruption=True,
    )
    sheet = book.sheet_by_name(name)
    patterns = (book.format_map[style.format_key].format_str or "" for style in book.xf_list)
    formats = {index: pattern for index, pattern in enumerate(patterns) if changes_meaning(pattern)}
    formulas = _uncalculated(book.mem, book._sh_abs_posn[sheet.number], SUMMARY_STREAM in data)
    return Markup(
        formats=[
            (row, column, formats[cell.xf_index])
            for row, cells in enumerate(sheet.get_rows() if formats else ())
            for column, cell in enumerate(cells)
            if cell.xf_index in formats
        ],
        faults=[(row, column, NOT_CALCULATED) for row, column in formulas],
        merges=[Merge(top, left, end - 1, edge - 1) for top, end, left, edge in sheet.merged_cells],
        hidden_rows={row for row, info in sheet.rowinfo_map.items() if info.hidden},
        hidden_columns={column for column, info in sheet.colinfo_map.items() if info.hidden},
    )


def _uncalculated(stream: bytes, position: int, by_spreadsheet: bool) -> Iterator[tuple[int, int]]:
    """Yield the places of the formulas with no result. xlrd does not tell formulas from values."""
    kind, all_stale = 0, False
    while kind != END_OF_SHEET:
        kind, length = struct.unpack_from("<HH", stream, position)
        all_stale |= kind == UNCALCULATED
        if kind == FORMULA:
            row, column, _style, result = struct.unpack_from("<HHH8s", stream, position + 4)
            if all_stale or (not by_spreadsheet and result in (EMPTY_TEXT_RESULT, ZERO_RESULT)):
                yield row, column
        position += 4 + length
