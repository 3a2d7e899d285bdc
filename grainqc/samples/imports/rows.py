"""Parse a sheet's rows into codes, details, dates and readings, without looking at stored samples."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from typing import NamedTuple

from dateutil import parser
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.readers.band_headings import spectrum_columns
from analysis.readers.formulas import formula_fault
from analysis.readers.tables import MISSING_NUMBER, Table
from grainqc.samples.imports.attributes import code_columns, detail_texts, sample_codes
from grainqc.samples.imports.conversion import Conversion, RowQualifiers, ValueResolver, conversion_for
from grainqc.samples.imports.headings import Catalogue, parse_heading, split_replicate
from grainqc.samples.imports.roles import DATE_ORDERS, ColumnRole, ReadAs, SheetColumn
from grainqc.samples.models import TEST_PORTION, Analyte, ParsedValue
from grainqc.samples.value_parsing import parse_decimal, parse_lab_value

MAX_NAME_LENGTH = 100
MAX_REPLICATES = 999
NAMED_DETAILS = (ColumnRole.CROP, ColumnRole.CULTIVAR, ColumnRole.LOT, ColumnRole.GROUP, ColumnRole.ATTRIBUTE)

YEAR_LAST = re.compile(r"(\d\d?) ?([-./]) ?(\d\d?) ?\2 ?(?:\d\d){1,2}(?!\d)")
SERIAL_DAY_NUMBER = re.compile(r"[3-6]\d{4}([.,]\d+)?")
VALID_YEARS = range(1950, 2200)


class SheetFault(NamedTuple):
    """An error in a sheet, with its row and column."""

    row: int | None  # as a spreadsheet numbers it; None where a whole column or the sheet is at fault
    column: str
    message: str


class CellReading(NamedTuple):
    """One cell's value, still in the sheet's unit and basis."""

    row: int
    column: str
    conversion: Conversion
    fraction: str
    defect_class: str
    replicate: int
    value: ParsedValue
    examined: Decimal | None


@dataclass
class SheetRow:
    """A parsed row. `details` holds its crop, cultivar, lot, plot and attributes, by column role."""

    number: int
    code: str
    details: dict[str, str] = field(default_factory=dict)
    day: date | None = None
    readings: list[CellReading] = field(default_factory=list)


class RowReader:
    """Parses a table's rows, and collects the errors in `faults`."""

    def __init__(
        self,
        table: Table,
        columns: Sequence[SheetColumn],
        catalogue: Catalogue,
    ) -> None:
        self.table = table
        self._sample_key: Callable[[str], str] = str
        self.faults: list[SheetFault] = []
        self._resolver = ValueResolver(columns, catalogue)
        self.notes = self._resolver.notes
        self.by_role = {column.role: column for column in columns}
        self.code_column, self.codes = code_columns(columns)[0], sample_codes(table, columns)
        self._names = {
            c.role: detail_texts(table, c) for c in columns if c.holds != ColumnRole.VALUE and c.holds
        }
        self._details = [c.role for c in columns if c.holds in NAMED_DETAILS]
        self._values = [column for column in columns if column.holds == ColumnRole.VALUE]
        self._examined = {(c.analyte, c.fraction): c for c in columns if c.holds == ColumnRole.EXAMINED}
        self._texts = {column.index: table.texts(column.index) for column in columns if column.holds}
        self._with_formula_faults = [
            column for column in columns if any(map(formula_fault, set(self._texts.get(column.index, ()))))
        ]
        self._styles = {index: table.style(index) for index in self._texts}
        self._dates = self.by_role.get(ColumnRole.RECEIVED) or self.by_role.get(ColumnRole.DATE)
        self._date_order = self._order(self._dates) if self._dates else ""
        self._offsets = _replicate_offsets(self._values)
        self._seen: Counter[tuple] = Counter()
        self._read_date = cache(parse_sheet_date)
        self._has_fraction_or_class_values = any(
            column.analyte and catalogue.analytes[column.analyte].scope != Analyte.Scope.SAMPLE
            for column in self._values
        )

    def rows(
        self, indices: Iterable[int], sample_key: Callable[[str], str], left_out: set[int], with_spectra: bool
    ) -> Iterator[SheetRow]:
        """Yield the given rows that are valid, not empty and not left out. `with_spectra`, none is empty.

        Give all rows of a sample in one call. `sample_key` gives one key for all spellings of its code.
        Rows that are left out are still parsed, so that the other replicates keep their numbers.
        """
        self.faults, self._seen, self._sample_key = [], Counter(), sample_key
        self._check_columns()
        scans, has_spectra = set(), bool(spectrum_columns(self.table))
        for row_index in indices:
            number = self.table.row_numbers[row_index]
            cells = tuple(texts[row_index] for texts in self._texts.values())
            if not any(cells):
                continue
            if has_spectra and cells in scans and number not in left_out:
                self.notes[_("Values that are repeated beside each scan of a sample are stored once.")] = None
                continue
            if number not in left_out:
                scans.add(cells)
            known = len(self.faults)
            row = self._row(row_index, number)
            self._report_formulas(row_index, known)
            if number in left_out:
                del self.faults[known:]
            elif len(self.faults) == known and (row.readings or row.details or row.day or with_spectra):
                yield row

    def _report_formulas(self, row_index: int, known: int) -> None:
        """Report the row's formulas that left no value, in place of the faults after the first `known`."""
        faults = [
            SheetFault(self.table.row_numbers[row_index], column.label, cause)
            for column in self._with_formula_faults
            if (cause := formula_fault(self._texts[column.index][row_index]))
        ]
        if faults:
            self.faults[known:] = faults

    def _check_columns(self) -> None:
        for column in [column for column in self._values if column.analyte]:
            try:
                self._resolver.resolve(column, RowQualifiers())
            except BadInputError as error:
                self.faults.append(SheetFault(None, column.label, str(error)))
                self._values.remove(column)

    def _row(self, row_index: int, number: int) -> SheetRow:
        row = SheetRow(number, self._checked_length(self.codes[row_index], row_index, self.code_column))
        if not row.code:
            self._add_fault(number, self.code_column, _("The sample code is missing."))
        row.details = {role: name for role in self._details if (name := self._cell_text(role, row_index))}
        if self._dates and (text := self._texts[self._dates.index][row_index]):
            try:
                row.day = self._read_date(text, self._date_order)
            except BadInputError as error:
                self._add_fault(number, self._dates, str(error))
        fraction, defect_class = (
            self._cell_text(ColumnRole.FRACTION, row_index),
            self._cell_text(ColumnRole.CLASS, row_index),
        )
        qualifiers = RowQualifiers(
            *(
                self._cell_text(holds, row_index)
                for holds in (ColumnRole.ANALYTE, ColumnRole.UNIT, ColumnRole.BASIS)
            )
        )
        subject = (
            self._sample_key(row.code),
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
                reading = CellReading(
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

    def _value(self, column: SheetColumn, row_index: int, conversion: Conversion) -> ParsedValue | None:
        text = self._texts[column.index][row_index]
        if conversion.analyte.kind != Analyte.Kind.NUMBER:
            return parse_lab_value(conversion.analyte, text)
        if text.casefold() in MISSING_NUMBER:
            return None
        cell = self.table.columns[column.index][row_index]
        if conversion.unit == "fraction" and text.endswith("%"):  # a spreadsheet's way to show a fraction
            return parse_decimal(cell, "%", self._styles[column.index]) / 100
        return parse_decimal(cell, conversion.unit, self._styles[column.index])

    def _amount_examined(self, analyte: Analyte, fraction: str, row_index: int) -> Decimal | None:
        wanted = ((analyte.key, fraction), ("", fraction))
        column = next((self._examined[key] for key in wanted if key in self._examined), None)
        if column is None or not self._texts[column.index][row_index]:
            return None
        conversion = conversion_for(analyte, column.heading, column.read_as)
        cell = self.table.columns[column.index][row_index]
        return parse_decimal(cell, conversion.unit, self._styles[column.index]) * conversion.factor

    def _replicate(self, row_index: int, subject: tuple) -> int:
        """Return the row's replicate number or, if it has none, how often its `subject` has occurred."""
        self._seen[subject] += 1
        if not (text := self._cell_text(ColumnRole.REPLICATE, row_index)):
            return self._seen[subject]
        if len(text) == 1 and text.isascii() and text.isalpha():
            return ord(text.lower()) - ord("a") + 1
        rest, number = split_replicate(parse_heading(text.removesuffix(".0").lstrip("0")).name)
        if rest or not number:
            message = _("“%s” is not a replicate number, such as 1 or 2.") % text
            self._add_fault(self.table.row_numbers[row_index], self.by_role[ColumnRole.REPLICATE], message)
        return number or 1

    def _cell_text(self, role: str, row_index: int) -> str:
        column = self.by_role.get(role)
        return self._checked_length(self._names[role][row_index], row_index, column) if column else ""

    def _checked_length(self, name: str, row_index: int, column: SheetColumn) -> str:
        if len(name) > MAX_NAME_LENGTH:
            message = _("It is longer than %d characters. Shorten it.") % MAX_NAME_LENGTH
            self._add_fault(self.table.row_numbers[row_index], column, message)
        return name

    def _order(self, column: SheetColumn) -> str:
        return (
            column.read_as if column.read_as in DATE_ORDERS else detect_date_order(self._texts[column.index])
        )

    def _add_fault(self, row: int, column: SheetColumn, message: str) -> None:
        self.faults.append(SheetFault(row, column.label, message))


def _validate_replicate(replicate: int) -> int:
    if replicate > MAX_REPLICATES:
        raise BadInputError(
            _("A sample can have %d replicates at most. Check the column of sample codes.") % MAX_REPLICATES
        )
    return replicate


def _replicate_offsets(columns: Sequence[SheetColumn]) -> dict[int, tuple[int, int]]:
    """Return, by column index, which replicate of its row it holds and how many replicates a row has."""
    alike: dict[tuple[str, str, str], list[SheetColumn]] = defaultdict(list)
    for column in columns:
        alike[column.analyte, column.fraction, column.defect_class].append(column)
    offsets: dict[int, tuple[int, int]] = {}
    for group in alike.values():
        stated = [split_replicate(parse_heading(column.heading).name)[1] or 0 for column in group]
        is_numbered = all(stated) and len(set(stated)) == len(group) and not group[0].fraction
        numbers = stated if is_numbered else range(1, len(group) + 1)
        offsets |= {c.index: (number, max(numbers)) for c, number in zip(group, numbers, strict=True)}
    return offsets


def detect_date_order(texts: Iterable[str]) -> str:
    """Return the `ReadAs` date order that the texts prove, or an empty string if they are ambiguous."""
    orders = set()
    for found in filter(None, map(YEAR_LAST.match, texts)):
        if int(found[1]) > 12:
            orders.add(ReadAs.DAY_FIRST)
        if int(found[3]) > 12:
            orders.add(ReadAs.MONTH_FIRST)
    return orders.pop() if len(orders) == 1 else ""


def parse_sheet_date(text: str, order: str) -> date:
    """Parse a date, or raise `BadInputError` if it is incomplete, ambiguous or not in the given order."""
    shown = text[:40]
    if SERIAL_DAY_NUMBER.fullmatch(text):
        raise BadInputError(_("“%s” looks like a spreadsheet's day number. Format it as a date.") % shown)
    year_last = YEAR_LAST.match(text)
    try:
        # Parse with two defaults: if the text lacks a part, the results differ and unpacking fails.
        [day] = {
            parser.parse(
                re.sub(r"(\d)[年月]", r"\1-", text).replace("日", " "),
                default=default,
                dayfirst=bool(year_last) and order == ReadAs.DAY_FIRST,
                ignoretz=True,
            ).date()
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        }
        if day.year not in VALID_YEARS or (text.isdigit() and len(text) != len("20260403")):
            raise ValueError
    except (ValueError, ArithmeticError):
        raise BadInputError(_("“%s” is not a date. Write it like 2026-04-03.") % shown) from None
    if year_last and order and int(year_last[1 if order == ReadAs.DAY_FIRST else 3]) != day.day:
        raise BadInputError(
            _("“%(text)s” is not %(order)s.") % {"text": shown, "order": ReadAs(order).label.lower()}
        )
    if year_last and not order and day.month != day.day <= 12:
        readings = {"text": shown, "one": date(day.year, day.day, day.month), "other": day}
        raise BadInputError(
            _("“%(text)s” could be %(one)s or %(other)s. Choose how to read this column.") % readings
        )
    return day
