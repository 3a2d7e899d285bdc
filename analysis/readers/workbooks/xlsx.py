"""Read the markup of an XLSX sheet. Its cells are walked only if a search shows that some need it."""

import io
import posixpath
import re
from collections.abc import Iterator
from itertools import product
from xml.etree import ElementTree
from zipfile import ZipFile

from analysis.readers.formulas import NOT_CALCULATED
from analysis.readers.workbooks.markup import Markup, Merge, changes_meaning

TRUE, FALSE = ("1", "true"), ("0", "false")
BUILT_IN_PERCENTAGES = dict.fromkeys(("9", "10", "67", "68"), "0%")
REFERENCE = re.compile(r"([A-Z]+)(\d+)")
ATTRIBUTE = re.compile(r"""(\w+)\s*=\s*["']([^"']*)""")
ROW_OR_COLUMN = re.compile(rb"<(?:\w+:)?(row|col)\b([^>]*)")
MERGE = re.compile(rb"""mergeCell\s+ref\s*=\s*["']([A-Z\d:]+)""")
HIDING = (re.compile(rb"""hidden\s*=\s*["'][1t]"""), re.compile(rb"""ht=["']0["']"""))
FORMULA = re.compile(rb"f(?<=[<:]f)[\s/>]")
FORMULA_WITHOUT_VALUE = re.compile(
    rb"f(?<=[<:]f)(?:\s[^>]*)?(?:/>|(?<!/)>[^<]*+</[\w:]+>)(?!\s*<(?:\w+:)?v\b[^>/]*>[^<])"
)


def read_markup(archive: ZipFile, sheet: str, rows: int, columns: int) -> Markup:
    workbook = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    xml = archive.read(_sheet_member(archive, workbook, sheet))
    merges = MERGE.findall(xml)
    markup = Markup(merges=[_range(reference.decode()) for reference in merges])
    if any(pattern.search(xml) for pattern in HIDING):
        _add_hidden(markup, xml, columns)
    calculation = next((found.attrib for found in workbook.iterfind("{*}calcPr")), {})
    all_stale = calculation.get("calcCompleted") in FALSE or (
        calculation.get("calcMode") == "manual" and calculation.get("calcOnSave") in FALSE
    )
    # Programs that cannot calculate store 0, and ask the spreadsheet to calculate when it opens the file.
    zeros_stale = all_stale or calculation.get("fullCalcOnLoad") in TRUE
    formats = _formats_by_style(archive)
    if not formats and not (FORMULA if zeros_stale else FORMULA_WITHOUT_VALUE).search(xml):
        return markup
    for row, column, cell in _cells(xml):
        if pattern := formats.get(cell.get("s", "0")):
            markup.formats.append((row, column, pattern))
        if len(cell) and (formula := cell[0]).tag.endswith("}f"):
            value = cell.findtext("{*}v")
            is_empty = not value and cell.get("t") not in ("str", "inlineStr")
            if is_empty or all_stale or (zeros_stale and value in ("", "0", "0.0")):
                markup.faults.append((row, column, NOT_CALCULATED))
                if formula.get("t") == "array":  # only its first cell holds the formula
                    _, _, bottom, right = _range(formula.attrib["ref"])
                    places = product(
                        range(row, min(bottom + 1, rows)), range(column, min(right + 1, columns))
                    )
                    markup.faults += ((*place, NOT_CALCULATED) for place in places)
    return markup


def column_index(letters: str) -> int:
    """Return the index of a column such as AB, from 0."""
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(letters[::-1])) - 1


def _sheet_member(archive: ZipFile, workbook: ElementTree.Element, name: str) -> str:
    sheet = next(found for found in workbook.iterfind("{*}sheets/{*}sheet") if found.get("name") == name)
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(found.attrib["Target"] for found in links if found.get("Id") == link)
    path = posixpath.normpath(posixpath.join("/xl", target)).lstrip("/").lower()
    return next(member for member in archive.namelist() if member.lower() in (path, target.lower()))


def _formats_by_style(archive: ZipFile) -> dict[str, str]:
    """Return the number formats that change a number's meaning, by the index of their cell style."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    patterns = BUILT_IN_PERCENTAGES | {
        found.get("numFmtId", ""): found.get("formatCode", "") for found in styles.iterfind("{*}numFmts/*")
    }
    used = (patterns.get(style.get("numFmtId", ""), "") for style in styles.iterfind("{*}cellXfs/*"))
    return {str(index): pattern for index, pattern in enumerate(used) if changes_meaning(pattern)}


def _add_hidden(markup: Markup, xml: bytes, columns: int) -> None:
    number = 0
    for tag, text in ROW_OR_COLUMN.findall(xml):
        given = dict(ATTRIBUTE.findall(text.decode()))
        is_hidden = given.get("hidden") in TRUE or given.get("ht") == "0"
        if tag == b"row":
            number = int(given.get("r", number + 1))
            if is_hidden:
                markup.hidden_rows.add(number - 1)
        elif is_hidden:
            markup.hidden_columns.update(range(int(given["min"]) - 1, min(int(given["max"]), columns)))


def _cells(xml: bytes) -> Iterator[tuple[int, int, ElementTree.Element]]:
    """Yield each cell with its row and column. One that gives no place follows the one before it."""
    row, indexes = -1, dict[str, int]()
    for _, element in ElementTree.iterparse(io.BytesIO(xml)):
        if element.tag.endswith("}row"):
            row, column = int(element.get("r", row + 2)) - 1, -1
            for cell in element:
                if (letters := cell.get("r", "").rstrip("0123456789")) and letters not in indexes:
                    indexes[letters] = column_index(letters)
                column = indexes.get(letters, column + 1)
                yield row, column, cell
            element.clear()


def _range(reference: str) -> Merge:
    """Return the corners of a range such as B2:B9."""
    corners = [(int(row) - 1, column_index(letters)) for letters, row in REFERENCE.findall(reference)]
    return Merge(*corners[0], *corners[-1])
