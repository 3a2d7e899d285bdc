"""Small workbooks in each format, from one description."""

import io
import re
import zipfile
from xml.sax.saxutils import escape

import openpyxl
import xlwt
from openpyxl.utils import get_column_letter, range_boundaries

ODS_NAMESPACES = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
)


def saved(workbook):
    stream = io.BytesIO()
    workbook.save(stream)
    return stream.getvalue()


def xlsx(rows, merged=(), hidden_rows=(), hidden_columns=()):
    """A cell is a value, a formula or a pair of a number and its format. Rows and columns count from 1."""
    workbook = openpyxl.Workbook()
    sheet = workbook.active
    for row, column, value, pattern in _cells(rows):
        sheet.cell(row, column, value).number_format = pattern
    for reference in merged:
        sheet.merge_cells(reference)
    for row in hidden_rows:
        sheet.row_dimensions[row].hidden = True
    for column in hidden_columns:
        sheet.column_dimensions[get_column_letter(column)].hidden = True
    return saved(workbook)


def xls(rows, merged=(), hidden_rows=(), hidden_columns=()):
    workbook = xlwt.Workbook()
    sheet = workbook.add_sheet("Lab", cell_overwrite_ok=True)
    for left, top, right, bottom in map(range_boundaries, merged):
        sheet.merge(top - 1, bottom - 1, left - 1, right - 1)
    for row, column, value, pattern in _cells(rows):
        if value == "#DIV/0!":
            sheet.row(row - 1).set_cell_error(column - 1, value)
        else:
            content = xlwt.Formula(value[1:]) if str(value).startswith("=") else value
            sheet.write(row - 1, column - 1, content, xlwt.easyxf(num_format_str=pattern))
    for row in hidden_rows:
        sheet.row(row - 1).hidden = True
    for column in hidden_columns:
        sheet.col(column - 1).hidden = True
    return saved(workbook)


def ods(rows, merged=(), hidden_rows=(), hidden_columns=()):
    spans = {
        (top, left): f'table:number-rows-spanned="{bottom - top + 1}" '
        f'table:number-columns-spanned="{right - left + 1}"'
        for left, top, right, bottom in map(range_boundaries, merged)
    }
    hidden = 'table:visibility="collapse"'
    parts = [f"<table:table-column {hidden * (n in hidden_columns)}/>" for n in range(1, len(rows[0]) + 1)]
    for row, cells in enumerate(rows, 1):
        own = (_ods_cell(cell, spans.get((row, column), "")) for column, cell in enumerate(cells, 1))
        parts.append(f"<table:table-row {hidden * (row in hidden_rows)}>{''.join(own)}</table:table-row>")
    return ods_of("".join(parts))


def ods_of(rows_xml):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        table = f'<table:table {ODS_NAMESPACES} table:name="Lab">{rows_xml}</table:table>'
        archive.writestr("content.xml", table)
    return stream.getvalue()


def rewritten(workbook, *replacements):
    """Replace each pair of a pattern and its substitute in the XML of a zipped workbook."""
    stream = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook)) as source, zipfile.ZipFile(stream, "w") as archive:
        for name in source.namelist():
            text = source.read(name).decode()
            for pattern, substitute in replacements if re.search("sheet1|styles|workbook.xml$", name) else ():
                text = re.sub(pattern, substitute, text)
            archive.writestr(name, text)
    return stream.getvalue()


def _cells(rows):
    for row, cells in enumerate(rows, 1):
        for column, cell in enumerate(cells, 1):
            if cell is not None:
                yield row, column, *(cell if isinstance(cell, tuple) else (cell, "General"))


def _ods_cell(cell, span):
    if cell is None:
        return "<table:covered-table-cell/>"
    if str(cell).startswith("="):
        return f'<table:table-cell table:formula="of:{cell}"/>'
    kind = '"string"' if isinstance(cell, str) else f'"float" office:value="{cell}"'
    if cell == "#DIV/0!":
        kind += ' office:string-value="" table:formula="of:=1/0"'
    text = f"<text:p>{escape(str(cell))}</text:p>"
    return f"<table:table-cell office:value-type={kind} {span}>{text}</table:table-cell>"
