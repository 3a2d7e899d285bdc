"""Parse the rows of a weighbridge's sheet, without looking at stored lots."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, time
from decimal import Decimal
from functools import cached_property

from dateutil import parser
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.readers.formulas import formula_fault
from analysis.readers.number_parsing import NumberStyle, detect_number_style
from analysis.readers.tables import Table
from grainqc.certificates.models import WeighbridgeSheet
from grainqc.certificates.weighbridge.columns import WEIGHTS, Holds, Unit, split_unit, stated_unit
from grainqc.common.models import trim_decimal
from grainqc.samples.imports.rows import SheetFault, detect_date_order, parse_sheet_date
from grainqc.samples.value_parsing import parse_decimal

MAX_TRUCK_TONNES = 200  # with no unit stated, larger figures are kilograms
CLOCK_TIME = re.compile(r"(?<![\d:])\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?", re.IGNORECASE)
THOUSANDS, DECIMALS = NumberStyle(set(), {".", ","}), NumberStyle({".", ","}, set())


@dataclass
class WeighingRow:
    """A parsed row. `texts` and `tonnes` hold its filled cells, by what their columns hold."""

    number: int
    texts: dict[str, str] = field(default_factory=dict)
    tonnes: dict[str, Decimal] = field(default_factory=dict)
    day: date | None = None
    clock: time | None = None


class WeighingReader:
    """Parses a table's rows, and collects the errors in `faults`."""

    def __init__(self, table: Table, sheet: WeighbridgeSheet) -> None:
        self.table, self.sheet = table, sheet
        self.faults: list[SheetFault] = []
        self._columns = {holds: index for index, holds in enumerate(sheet.columns) if holds}
        self._texts = {holds: table.texts(index) for holds, index in self._columns.items()}
        self._weights: list[str] = [holds for holds in WEIGHTS if holds in self._columns]
        self._units = {holds: stated_unit(table, self._columns[holds]) for holds in self._weights}
        self._tonne_style = detect_number_style(
            split_unit(text)[0] for holds in self._weights for text in self._texts[holds]
        )
        self._date_order = detect_date_order(self._texts.get(Holds.DATE, ())) or sheet.date_order

    @cached_property
    def assumed_unit(self) -> str:
        """The unit of weights that state none: the one chosen, another column's, or else the likely one."""
        stated = set(self._units.values()) - {""}
        if self.sheet.unit or len(stated) == 1:
            return self.sheet.unit or stated.pop()
        for holds in self._weights:
            for text in self._texts[holds]:
                with suppress(BadInputError):
                    if parse_decimal(text, style=DECIMALS) > MAX_TRUCK_TONNES:
                        return Unit.KG
        return Unit.TONNES

    def unit_notes(self) -> list[str]:
        """Say how the columns that state no unit are read."""
        unstated = [
            self.table.header[self._columns[holds]]
            for holds in self._weights
            if not self._units[holds] and any(text and not split_unit(text)[1] for text in self._texts[holds])
        ]
        facts = {"columns": ", ".join(unstated), "unit": self.assumed_unit}
        return (
            [_("The sheet gives no unit for %(columns)s. The values are read as %(unit)s.") % facts]
            if unstated
            else []
        )

    def rows(self) -> list[WeighingRow]:
        """Return the rows that have no error, and are neither empty nor hidden."""
        rows, hidden = [], set(self.table.hidden_rows)
        for index, number in enumerate(self.table.row_numbers):
            if number in hidden:
                continue
            row, faults_before = WeighingRow(number), len(self.faults)
            for holds, texts in self._texts.items():
                try:
                    if texts[index]:
                        self._read_cell(row, holds, index)
                except BadInputError as error:
                    self.faults.append(
                        SheetFault(number, self.table.header[self._columns[holds]], str(error))
                    )
            # Until a truck is weighed out, a weighbridge gives its gross weight as the net.
            awaits_tare = Holds.TARE in self._columns and Holds.TARE not in row.tonnes
            if awaits_tare and row.tonnes.get(Holds.NET, 0) == row.tonnes.get(Holds.GROSS):
                del row.tonnes[Holds.NET]
            if len(self.faults) == faults_before and (row.texts or row.tonnes):
                rows.append(row)
        return rows

    def _read_cell(self, row: WeighingRow, holds: str, index: int) -> None:
        text = " ".join(self._texts[holds][index].split())
        if cause := formula_fault(text):
            raise BadInputError(cause)
        if holds in WEIGHTS:
            if tonnes := self._tonnes(holds, index):  # 0 means not weighed yet
                row.tonnes[holds] = tonnes
        elif holds == Holds.DATE:
            row.day = parse_sheet_date(text, self._date_order)
            row.clock = row.clock or (_parse_clock(text) if CLOCK_TIME.search(text) else None)
        elif holds == Holds.TIME:
            row.clock = _parse_clock(text)
        else:
            row.texts[holds] = text

    def _tonnes(self, holds: str, index: int) -> Decimal:
        text, own_unit = split_unit(self._texts[holds][index])
        unit = own_unit or self._units[holds] or self.assumed_unit
        if unit not in Unit.values:
            raise BadInputError(_("Weights in “%s” cannot be read. Export them in kg or t.") % unit)
        # 25.400 and 25,400 are both 25.4 t: a weighbridge weighs no fraction of a kilogram.
        style = THOUSANDS if unit == Unit.KG else self._tonne_style if any(self._tonne_style) else DECIMALS
        cell = self.table.columns[self._columns[holds]][index]
        number = parse_decimal(text if isinstance(cell, str) else cell, style=style)
        kilograms = number if unit == Unit.KG else 1000 * number
        if kilograms < 0 or kilograms % 1:
            raise BadInputError(
                _("%(number)s %(unit)s is not a weight in whole kilograms. Check it and its unit.")
                % {"number": number, "unit": unit}
            )
        return trim_decimal(kilograms / 1000)


def _parse_clock(text: str) -> time:
    if found := CLOCK_TIME.search(text):
        with suppress(ValueError):
            return parser.parse(found[0]).time()
    raise BadInputError(_("“%s” is not a time. Write it like 14:30.") % text[:40])
