"""Columns of a trial's sheet: attributes such as site and block, and the sample codes made from them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from django.utils.text import capfirst, slugify

from analysis.readers.tables import Table
from grainqc.common.caseless import fold
from grainqc.samples.imports.headings import Catalogue, normalize_words
from grainqc.samples.imports.roles import ColumnRole, SheetColumn
from grainqc.samples.models.attributes import RESERVED_KEYS

USUAL_ATTRIBUTES = {"site", "location", "environment", "trial", "year", "season", "block", "treatment"}
# These often hold a running number, so they name the cultivar only if they hold names.
LINE_HEADINGS = ("line", "line name", "breeding line", "entry name", "entry", "accession", "hybrid")
NO_TEXT = {"NA", "N/A", "n/a", "#N/A"}
WHOLE_NUMBER = re.compile(r"^([0-9]+)[.,]0$")
MAX_KEY_LENGTH = 40


def record_name(column: SheetColumn) -> str:
    """Return the name of a new attribute or analyte for this column."""
    return capfirst(" ".join(column.label.replace("_", " ").split()))[:100]


def free_key(name: str, catalogue: Catalogue) -> str:
    """Return a key for a new attribute or analyte, which no other column of the results table has."""
    stem = slugify(name).replace("-", "_")[:MAX_KEY_LENGTH].strip("_")
    if not stem[:1].isalpha():  # a name in another script, or one that starts with a digit
        stem = f"x_{stem or name.encode().hex()[-MAX_KEY_LENGTH:]}"
    taken = {*RESERVED_KEYS, *map(fold, (*catalogue.analytes, *catalogue.attributes))}
    keys = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
    return next(key for key in keys if key not in taken)


def attribute_key(column: SheetColumn, catalogue: Catalogue) -> str:
    """Return the key of the attribute that the heading names, or else the key that a new one would get."""
    known = catalogue.find_attribute(record_name(column))
    return known.key if known else free_key(record_name(column), catalogue)


def with_trial_roles(columns: list[SheetColumn], table: Table, catalogue: Catalogue) -> list[SheetColumn]:
    """Assign the columns of the lab's attributes and of the usual ones, and a “Line” that holds names."""
    columns = list(columns)
    for place, column in enumerate(columns):
        if column.holds or column.chosen:
            continue
        known, name = catalogue.find_attribute(column.heading), normalize_words(column.heading)
        lacks_cultivar = all(other.holds != ColumnRole.CULTIVAR for other in columns)
        if (not known.archived) if known else (name in USUAL_ATTRIBUTES):
            key = attribute_key(column, catalogue)
            if all(other.attribute != key for other in columns):
                columns[place] = replace(column, holds=ColumnRole.ATTRIBUTE.value, attribute=key)
        elif name in LINE_HEADINGS and lacks_cultivar and _holds_names(table, column):
            columns[place] = replace(column, holds=ColumnRole.CULTIVAR.value)
    return columns


def _holds_names(table: Table, column: SheetColumn) -> bool:
    texts = set(table.texts(column.index)) - NO_TEXT
    return any(len(text) > 1 and any(map(str.isalpha, text)) for text in texts)


def detail_texts(table: Table, column: SheetColumn) -> list[str]:
    """Return a column's cells with single spaces.

    In an attribute or a plot, R's NA is blank, and a number that pandas wrote as 2025.0 is 2025.
    """
    texts = [" ".join(text.split()) for text in table.texts(column.index)]
    if not (column.attribute or column.holds == ColumnRole.GROUP):
        return texts
    cleaned = {text: "" if text in NO_TEXT else WHOLE_NUMBER.sub(r"\1", text) for text in set(texts)}
    return [cleaned[text] for text in texts]


def code_columns(columns: Sequence[SheetColumn]) -> list[SheetColumn]:
    """Return the column of sample codes or, if a trial's sheet has none, those that make up a code.

    These are the cultivar, the attributes and the plot, in an order that is the same for every sheet.
    """
    codes, cultivars, attributes, plots = (
        [column for column in columns if column.holds == holds]
        for holds in (ColumnRole.SAMPLE, ColumnRole.CULTIVAR, ColumnRole.ATTRIBUTE, ColumnRole.GROUP)
    )
    if codes or not (attributes and (cultivars or plots)):
        return codes
    return [*cultivars, *sorted(attributes, key=lambda column: column.attribute), *plots]


def sample_codes(table: Table, columns: Sequence[SheetColumn]) -> list[str]:
    """Return each row's sample code. It is blank if the row has only attributes to make it from."""
    parts = code_columns(columns)
    return [
        "-".join(filter(None, cells))
        if any(cell and not part.attribute for part, cell in zip(parts, cells, strict=True))
        else ""
        for cells in zip(*(detail_texts(table, part) for part in parts), strict=True)
    ]


def role_in_trial(first: SheetColumn, columns: Sequence[SheetColumn], table: Table) -> str:
    """Return the role of the column that would be the sample code: that, or a part of a trial's codes.

    A cultivar is grown at every site, and plots are often numbered from 1 at each.
    """
    attributes = [column for column in columns if column.attribute]
    if not attributes or first.holds not in ("", ColumnRole.CULTIVAR, ColumnRole.GROUP):
        return ColumnRole.SAMPLE.value
    samples = set(zip(*(detail_texts(table, column) for column in (first, *attributes)), strict=True))
    if first.holds != ColumnRole.CULTIVAR and len(samples) == len({cells[0] for cells in samples}):
        return ColumnRole.SAMPLE.value
    held = {column.holds for column in columns}
    unused = (role.value for role in (ColumnRole.CULTIVAR, ColumnRole.GROUP) if role not in held)
    return first.holds or next(unused, ColumnRole.SAMPLE.value)
