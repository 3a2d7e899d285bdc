"""Add an analyte for a sheet's unknown column, and remove it again if the sheet does not use it."""

import re
from collections.abc import Iterable
from contextlib import suppress

from django.db.models import ProtectedError
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.readers.tables import MISSING_NUMBER, Table
from grainqc.common.caseless import fold
from grainqc.common.records import save_record
from grainqc.samples.imports.attributes import free_key, record_name
from grainqc.samples.imports.headings import BRACKETS, Catalogue, parse_heading
from grainqc.samples.imports.roles import SheetColumn
from grainqc.samples.models import Analyte
from grainqc.samples.value_parsing import FLAG_WORDS

MAX_CATEGORIES = 20
MAX_GUESSED_DECIMALS = 3
NUMBER = re.compile(r"[-−+<>]? ?[\d.,'\s]*\d(?:[eE][-+]?\d+)? ?%?")
DECIMALS = re.compile(r"[.,](\d+)")


def add_analyte(table: Table, column: SheetColumn) -> Analyte:
    """Return a new analyte with the heading's name, unit and basis, and the kind that the cells have.

    If the heading names an analyte that exists, as for a second replicate, return that one.
    """
    catalogue, stated = Catalogue(), parse_heading(column.heading)
    name = " ".join(BRACKETS.sub(" ", record_name(column)).replace("%", " ").split()) or record_name(column)
    if known := [a for a in catalogue.analytes.values() if fold(a.name) == fold(name) and not a.archived]:
        return known[0]
    analyte = Analyte(key=free_key(name, catalogue), name=name)
    texts = [text for text in table.texts(column.index) if text.casefold() not in MISSING_NUMBER and text]
    words = {fold(text): text for text in reversed(texts)}
    # Mostly numbers: a mistyped cell is then an error in its row, and not a category.
    if 2 * sum(bool(NUMBER.fullmatch(text)) for text in texts) >= len(texts):
        bracketed = " ".join(BRACKETS.findall(column.heading)).strip()
        # As it was typed, since a parsed unit is in lower case.
        unit = bracketed if bracketed and not stated.basis and " " not in bracketed else stated.unit
        analyte.unit = (unit or stated.remark)[:20]
        analyte.basis = stated.basis if isinstance(stated.basis, str) else ""
        decimals = (len(found[1]) for found in map(DECIMALS.search, texts) if found)
        analyte.decimals = min(max(decimals, default=0), MAX_GUESSED_DECIMALS)
    elif words.keys() <= FLAG_WORDS.keys():
        analyte.kind = Analyte.Kind.FLAG
    elif 1 < len(words) <= MAX_CATEGORIES and all(len(word) < 24 and "," not in word for word in words):
        analyte.kind, analyte.categories = Analyte.Kind.CATEGORY, ", ".join(sorted(words.values()))
    else:
        message = _("“%s” holds neither numbers nor a few categories. Make it an attribute instead.")
        raise BadInputError(message % column.label)
    return save_record(analyte)


def remove_unused_analytes(keys: Iterable[str]) -> None:
    """Delete those of these analytes that nobody has edited or used."""
    for analyte in Analyte.objects.filter(key__in=keys, revision=1):
        if not analyte.in_use():
            with suppress(ProtectedError):
                analyte.delete()
