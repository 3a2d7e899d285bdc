"""Tell the column that names a table's samples from those that number its rows or name their groups."""

import re
from collections.abc import Container, Mapping
from typing import NamedTuple

from analysis.readers.band_headings import spectrum_columns
from analysis.readers.tables import Table, normalise_text

# These match a heading from `_key`. Those of samples are in order of preference.
SAMPLE_HEADINGS = (
    re.compile(r"sample(code|id|ref)"),
    re.compile(r"samples?|samplename"),
    re.compile(r"sample(no|nr|num|number)|lab(no|nr|number|id|code)"),
)
IDENTIFIER_HEADING = re.compile(r"code|barcode|id|name")  # of a sample, or perhaps of a scan
ROW_NUMBER_HEADING = re.compile(r"|no?|nr|num|number|lp|row(no|number|id)?|index|idx|unnamed0|x1?|sn|seq")
GROUP_HEADING = re.compile(r"(lot|plot|photo|tray|batch|group|delivery)s?(id|code|no|nr|number|name)?")
DETAIL_HEADING = re.compile(
    r".*(date|time|timestamp)|year|site|location|country|crop|cereal|variety|cultivar|genotype|set|class"
    r"|instrument|spectrometer|device|operator|supplier|rep|replicate|scan(no|nr|number|id)?|notes?|comments?"
)
MEASUREMENT = re.compile(r"[<>+-]?[\d.,\s]*%?")
MAX_ROWS_PER_NAME = 5  # on average; a column with fewer different texts holds classes


class Naming(NamedTuple):
    """The column that best names each row's sample."""

    column: int
    doubt: str = ""  # why it may not name samples, to follow the table's name; "" if it surely does


def find_sample_column(table: Table) -> Naming:
    """Return the column headed as samples are, or else the first that holds names."""
    bands = spectrum_columns(table)
    keys = {column: _key(heading) for column, heading in enumerate(table.header) if column not in bands}
    keys = {column: key for column, key in keys.items() if not column or any(table.columns[column])}
    naming = _likeliest_column(table, keys)
    if naming.doubt or not _counts_rows(table, naming.column):
        return naming
    # Whatever its heading, a column that only counts the rows gives way to one of real names.
    others = [column for column in keys if not _counts_rows(table, column)]
    for column in others:
        if is_sample_heading(table.header[column]) and len(_words(table, column)) > 1:
            return Naming(column)
    rivals = [column for column in others if _has_many_names(table, column)]
    return _either(table, naming.column, rivals[0]) if rivals else naming


def _either(table: Table, column: int, other: int) -> Naming:
    return Naming(column, f"“{table.header[column]}” or “{table.header[other]}” could name the samples.")


def _likeliest_column(table: Table, keys: Mapping[int, str]) -> Naming:
    headed = [column for pattern in SAMPLE_HEADINGS for column in keys if pattern.fullmatch(keys[column])]
    identifiers = [column for column in keys if IDENTIFIER_HEADING.fullmatch(keys[column])]
    first = next((column for column in keys if not _is_row_number(table, column)), 0)
    if not headed and first not in identifiers and _may_hold_names(table, first):
        names = set(table.categories(first))
        if finer := [c for c in identifiers if len(table) > len(names) < len(set(table.texts(c)))]:
            return _either(table, first, finer[0])
        return Naming(first)
    if headed or identifiers:
        # “ID” or “Sample no” that only counts the rows gives way to a column of real names.
        best, *others = headed + identifiers
        worded = (column for column in others if not table.is_numeric(column))
        return Naming(next(worded, best) if _counts_rows(table, best) else best)
    if GROUP_HEADING.fullmatch(keys.get(first, "")) and len(set(table.categories(first))) == len(table):
        return Naming(first)
    heading = f"“{table.header[0]}”" if table.header[0] else "which has no heading"
    holds = "only numbers the rows" if _is_row_number(table, 0) else "does not seem to name samples"
    return Naming(0, f"the first column, {heading}, {holds}. No other column names the samples.")


def is_sample_heading(heading: str) -> bool:
    return any(pattern.fullmatch(_key(heading)) for pattern in (*SAMPLE_HEADINGS, IDENTIFIER_HEADING))


def group_columns(table: Table, excluding: Container[int]) -> list[int]:
    """Return the columns headed as a lot, plot, photo or the like."""
    headings = enumerate(map(_key, table.header))
    return [column for column, key in headings if GROUP_HEADING.fullmatch(key) and column not in excluding]


def _key(heading: str) -> str:
    return re.sub(r"[\W_]", "", normalise_text(heading))


def _counts_rows(table: Table, column: int) -> bool:
    texts = table.texts(column)
    return any(texts == [str(start + row) for row in range(len(texts))] for start in (0, 1))


def _words(table: Table, column: int) -> set[str]:
    """Return a column's different texts, without blanks and numbers."""
    return {text for text in table.texts(column) if not MEASUREMENT.fullmatch(text)}


def _has_many_names(table: Table, column: int) -> bool:
    if is_sample_heading(table.header[column]):
        names = set(table.texts(column))
    else:
        names = _words(table, column) if _may_hold_names(table, column) else set()
    return len(names) > 1 and MAX_ROWS_PER_NAME * len(names) >= len(table)


def _is_row_number(table: Table, column: int) -> bool:
    """Whether a column is headed as row numbers are, and holds them. Rows may have been sorted or removed."""
    if not ROW_NUMBER_HEADING.fullmatch(_key(table.header[column])):
        return False
    texts = [text.removesuffix(".") for text in table.texts(column) if text]
    numbers = [int(text) for text in texts if re.fullmatch(r"0|[1-9]\d{0,8}", text)]
    return 2 * len(numbers) >= len(texts) and min(numbers, default=0) < 1000  # the rest may be notes


def _may_hold_names(table: Table, column: int) -> bool:
    key = _key(table.header[column])
    if GROUP_HEADING.fullmatch(key) or DETAIL_HEADING.fullmatch(key) or _is_row_number(table, column):
        return False
    # Numbers are names only in the first column, and only if they are whole.
    return not table.is_numeric(column) or (not column and not re.search(r"[.,]", "".join(table.texts(0))))
