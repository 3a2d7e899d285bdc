"""Reading a sheet's rows, with no regard yet to what is stored."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from functools import cache
from typing import NamedTuple

from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.readers.tables import MISSING_NUMBER, Table
from grainqc.samples.imports.catalogue import Catalogue
from grainqc.samples.imports.columns import DATE_ORDERS, Column, Holds, band_count
from grainqc.samples.imports.conversion import Conversion, conversion_for
from grainqc.samples.imports.dates import order_of, read_date
from grainqc.samples.imports.meanings import Meanings, Said
from grainqc.samples.imports.wording import without_replicate, wording_of
from grainqc.samples.models import Analyte
from grainqc.samples.models.values import TEST_PORTION, Value
from grainqc.samples.typed import read_number, read_value

LONGEST_NAME = 100
MOST_REPLICATES = 999
NAMED_DETAILS = (Holds.CROP, Holds.CULTIVAR, Holds.LOT, Holds.GROUP)


class Fault(NamedTuple):
    """An error in a sheet, with its row and column."""

    row: int | None  # as a spreadsheet numbers it; None where a whole column or the sheet is at fault
    column: str
    message: str


class Reading(NamedTuple):
    """One cell's value, still in the sheet's unit and basis."""

    row: int
    column: str
    conversion: Conversion
    fraction: str
    defect_class: str
    replicate: int
    value: Value
    examined: Decimal | None


@dataclass
class Row:
    """A parsed row. `details` holds its crop, cultivar, lot and plot, by column role."""

    number: int
    code: str
    details: dict[str, str] = field(default_factory=dict)
    day: date | None = None
    readings: list[Reading] = field(default_factory=list)


class RowReader:
    """Parses a table's rows, and collects the errors in `faults`."""

    def __init__(self, table: Table, columns: Sequence[Column], catalogue: Catalogue) -> None:
        self.table = table
        self.faults: list[Fault] = []
        self._resolver = Meanings(columns, catalogue)
        self.notes = self._resolver.notes
        self.by_role = {column.holds: column for column in columns}
        self._values = [column for column in columns if column.holds == Holds.VALUE]
        self._examined = {(c.analyte, c.fraction): c for c in columns if c.holds == Holds.EXAMINED}
        self._texts = {column.index: table.texts(column.index) for column in columns if column.holds}
        self._styles = {index: table.style(index) for index in self._texts}
        self._dates = self.by_role.get(Holds.RECEIVED) or self.by_role.get(Holds.DATE)
        self._date_order = self._order(self._dates) if self._dates else ""
        self._offsets = _replicate_offsets(self._values)
        self._seen: Counter[tuple] = Counter()
        self._read_date = cache(read_date)
        self._has_fraction_or_class_values = any(
            column.analyte and catalogue.analytes[column.analyte].scope != Analyte.Scope.SAMPLE
            for column in self._values
        )

    def rows(self, left_out: set[int]) -> Iterator[Row]:
        """Yield the rows that are valid, not empty and not left out.

        Rows that are left out are still parsed, so that the other replicates keep their numbers.
        """
        self._check_columns()
        scans, has_spectra = set(), bool(band_count(self.table))
        for row_index, number in enumerate(self.table.row_numbers):
            cells = tuple(texts[row_index] for texts in self._texts.values())
            if not any(cells):
                continue
            if has_spectra and cells in scans:
                self.notes[_("Values that are repeated beside each scan of a sample are stored once.")] = None
                continue
            scans.add(cells)
            known = len(self.faults)
            row = self._row(row_index, number)
            if number in left_out:
                del self.faults[known:]
            elif len(self.faults) == known and (row.readings or row.details or row.day):
                yield row

    def _check_columns(self) -> None:
        for column in [column for column in self._values if column.analyte]:
            try:
                self._resolver.resolve(column, Said())
            except BadInputError as error:
                self.faults.append(Fault(None, column.label, str(error)))
                self._values.remove(column)

    def _row(self, row_index: int, number: int) -> Row:
        row = Row(number, self._cell_text(Holds.SAMPLE, row_index))
        if not row.code:
            self._add_fault(number, self.by_role[Holds.SAMPLE], _("The sample code is missing."))
        row.details = {holds: name for holds in NAMED_DETAILS if (name := self._cell_text(holds, row_index))}
        if self._dates and (text := self._texts[self._dates.index][row_index]):
            try:
                row.day = self._read_date(text, self._date_order)
            except BadInputError as error:
                self._add_fault(number, self._dates, str(error))
        fraction, defect_class = (
            self._cell_text(Holds.FRACTION, row_index),
            self._cell_text(Holds.CLASS, row_index),
        )
        qualifiers = Said(
            *(self._cell_text(holds, row_index) for holds in (Holds.ANALYTE, Holds.UNIT, Holds.BASIS))
        )
        subject = (
            row.code.lower(),
            fraction.lower(),
            defect_class.lower(),
            self._resolver.replicate_key(qualifiers),
        )
        replicate = self._replicate(row_index, subject)
        for column in self._values:
            if not self._texts[column.index][row_index]:
                continue
            try:
                if not (meaning := self._resolver.resolve(column, qualifiers)):
                    continue
                conversion, target = meaning
                if (value := self._value(column, row_index, conversion)) is None:
                    continue
                analyte, (offset, width) = conversion.analyte, self._offsets[column.index]
                is_damage = analyte.scope == Analyte.Scope.CLASS
                reading = Reading(
                    number,
                    column.label,
                    conversion,
                    target.fraction or ("" if self._is_of_whole_sample(analyte) else fraction),
                    (target.defect_class or defect_class) if is_damage else "",
                    _validate_replicate((replicate - 1) * width + offset),
                    value,
                    self._amount_examined(analyte, target.fraction, row_index) if is_damage else None,
                )
                row.readings.append(reading)
            except BadInputError as error:
                self._add_fault(number, column, str(error))
        return row

    def _is_of_whole_sample(self, analyte: Analyte) -> bool:
        """Whether to ignore the row's fraction: a moisture beside a sieve mass is the whole sample's."""
        return analyte.key == TEST_PORTION or (
            analyte.scope == Analyte.Scope.SAMPLE and self._has_fraction_or_class_values
        )

    def _value(self, column: Column, row_index: int, conversion: Conversion) -> Value | None:
        text = self._texts[column.index][row_index]
        if conversion.analyte.kind != Analyte.Kind.NUMBER:
            return read_value(conversion.analyte, text)
        if text.casefold() in MISSING_NUMBER:
            return None
        cell = self.table.columns[column.index][row_index]
        if conversion.unit == "fraction" and text.endswith("%"):  # a spreadsheet's way to show a fraction
            return read_number(cell, "%", self._styles[column.index]) / 100
        return read_number(cell, conversion.unit, self._styles[column.index])

    def _amount_examined(self, analyte: Analyte, fraction: str, row_index: int) -> Decimal | None:
        wanted = ((analyte.key, fraction), ("", fraction))
        column = next((self._examined[key] for key in wanted if key in self._examined), None)
        if column is None or not self._texts[column.index][row_index]:
            return None
        conversion = conversion_for(analyte, column.heading, column.read_as)
        cell = self.table.columns[column.index][row_index]
        return read_number(cell, conversion.unit, self._styles[column.index]) * conversion.factor

    def _replicate(self, row_index: int, subject: tuple) -> int:
        """Return the row's replicate number or, if it has none, how often its `subject` has occurred."""
        self._seen[subject] += 1
        if not (text := self._cell_text(Holds.REPLICATE, row_index)):
            return self._seen[subject]
        if len(text) == 1 and text.isascii() and text.isalpha():
            return ord(text.lower()) - ord("a") + 1
        rest, number = without_replicate(wording_of(text.removesuffix(".0").lstrip("0")).name)
        if rest or not number:
            message = _("“%s” is not a replicate number, such as 1 or 2.") % text
            self._add_fault(self.table.row_numbers[row_index], self.by_role[Holds.REPLICATE], message)
        return number or 1

    def _cell_text(self, holds: Holds, row_index: int) -> str:
        if not (column := self.by_role.get(holds)):
            return ""
        name = " ".join(self._texts[column.index][row_index].split())
        if len(name) > LONGEST_NAME:
            message = _("It is longer than %d characters.") % LONGEST_NAME
            self._add_fault(self.table.row_numbers[row_index], column, message)
        return name

    def _order(self, column: Column) -> str:
        return column.read_as if column.read_as in DATE_ORDERS else order_of(self._texts[column.index])

    def _add_fault(self, row: int, column: Column, message: str) -> None:
        self.faults.append(Fault(row, column.label, message))


def _validate_replicate(replicate: int) -> int:
    if replicate > MOST_REPLICATES:
        raise BadInputError(
            _("A sample can have %d replicates. Is the sample code's column right?") % MOST_REPLICATES
        )
    return replicate


def _replicate_offsets(columns: Sequence[Column]) -> dict[int, tuple[int, int]]:
    """Return, by column index, which replicate of its row it holds and how many replicates a row has."""
    alike: dict[tuple[str, str, str], list[Column]] = defaultdict(list)
    for column in columns:
        alike[column.analyte, column.fraction, column.defect_class].append(column)
    offsets: dict[int, tuple[int, int]] = {}
    for group in alike.values():
        stated = [without_replicate(wording_of(column.heading).name)[1] or 0 for column in group]
        is_numbered = all(stated) and len(set(stated)) == len(group) and not group[0].fraction
        numbers = stated if is_numbered else range(1, len(group) + 1)
        offsets |= {c.index: (number, max(numbers)) for c, number in zip(group, numbers, strict=True)}
    return offsets
