"""Work out a cell's analyte, unit and moisture basis, and convert it to the analyte's own."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from typing import NamedTuple

from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.readers.tables import normalise_text
from grainqc.samples.imports.headings import (
    Catalogue,
    MoistureBasis,
    ParsedHeading,
    ValueTarget,
    parse_heading,
    unit_factor,
    unit_key,
)
from grainqc.samples.imports.roles import ColumnRole, ReadAs, SheetColumn
from grainqc.samples.lab_methods import convert_moisture_basis
from grainqc.samples.models import DAMAGE_COUNT, DAMAGE_MASS, SIEVE_MASS, Analyte
from grainqc.samples.value_parsing import round_for_storage, validate_range


@dataclass(frozen=True)
class Conversion:
    """Converts numbers from a sheet's unit and moisture basis to the analyte's."""

    analyte: Analyte
    unit: str
    factor: Decimal = Decimal(1)
    basis: MoistureBasis = ""  # the sheet's, where it is not the analyte's
    remark: str = ""

    def apply(self, number: Decimal, moisture_percent: Decimal | None) -> Decimal:
        """Convert a number and check its range. An as-is basis needs the sample's `moisture_percent`."""
        if self.factor != 1 or self.basis:
            number *= self.factor
            if self.basis:
                stated = _moisture_on(self.basis, moisture_percent)
                own = _moisture_on(self.analyte.basis, moisture_percent)
                number = convert_moisture_basis(number, stated, own)
            number = round_for_storage(number)
        return validate_range(self.analyte, number)

    def note(self, heading: str) -> str:
        """Return the preview's note on how the column is read, or an empty string."""
        names = {"heading": heading, "analyte": self.analyte.heading, "remark": self.remark}
        if self.factor != 1 or self.basis:
            return _("“%(heading)s” is converted to %(analyte)s.") % names
        if self.remark:
            return _("“%(heading)s” is stored as %(analyte)s; “%(remark)s” is not kept.") % names
        return ""


def conversion_for(analyte: Analyte, heading: str, read_as: str = "") -> Conversion:
    """Return the conversion that a heading and a `ReadAs` override imply, or raise `BadInputError`."""
    if read_as == ReadAs.STORED or analyte.kind != Analyte.Kind.NUMBER:
        return Conversion(analyte, analyte.unit)
    stated = _parse_qualifiers(analyte, heading)
    unit = "fraction" if read_as == ReadAs.FRACTIONS else stated.unit
    basis = read_as if read_as in Analyte.Basis.values else stated.basis
    factor = unit_factor(unit, analyte.unit)
    if factor is None:
        raise BadInputError(
            _("It is in %(unit)s, which cannot be converted to %(analyte)s.")
            % {"unit": unit, "analyte": analyte.heading}
        )
    if basis == (analyte.basis or Analyte.Basis.AS_IS):
        basis = ""
    if basis and not analyte.basis:
        raise BadInputError(
            _("It states a moisture basis, but %s has none. Choose how to read it.") % analyte.heading
        )
    remark = stated.remark if analyte.scope == Analyte.Scope.SAMPLE else ""
    return Conversion(analyte, analyte.unit if factor == 1 else unit, factor, basis, remark)


def _parse_qualifiers(analyte: Analyte, heading: str) -> ParsedHeading:
    """Parse what the heading adds to the analyte's name: an analyte called “Wet gluten” states no basis."""
    own, text = parse_heading(analyte.name), heading
    if own.unit or own.basis or own.remark:
        text = normalise_text(heading.replace("_", " ")).replace(normalise_text(analyte.name), "")
    stated = parse_heading(text)
    if stated.remark and unit_key(stated.remark) == unit_key(analyte.unit):
        return ParsedHeading(stated.name, stated.unit, stated.basis, "")
    return stated


def _moisture_on(basis: MoistureBasis, moisture_percent: Decimal | None) -> Decimal:
    """Return the moisture in percent that this basis stands for."""
    if isinstance(basis, Decimal):
        return basis
    if basis == Analyte.Basis.DRY:
        return Decimal(0)
    if moisture_percent is None or not 1 <= moisture_percent < 100:
        raise BadInputError(
            _("Converting between as is and dry matter needs the sample's moisture. Add it first.")
        )
    return moisture_percent


class RowQualifiers(NamedTuple):
    """The cells in which a row names its value's analyte, unit and basis."""

    analyte: str = ""
    unit: str = ""
    basis: str = ""


class ValueResolver:
    """Finds a value's target and conversion from its column's heading and its row's qualifiers."""

    def __init__(self, columns: Sequence[SheetColumn], catalogue: Catalogue) -> None:
        self.notes: dict[str, None] = {}  # in order, each once
        self._single, self._catalogue = {column.holds: column for column in columns}, catalogue
        naming = self._single.get(ColumnRole.ANALYTE)
        self._chosen = {normalise_text(name): key for name, key in naming.names.items()} if naming else {}
        self.resolve, self.replicate_key = cache(self._resolve), cache(self._replicate_key)

    def _replicate_key(self, row_cells: RowQualifiers) -> ValueTarget | str:
        """Return a key for counting replicates, which is equal for “Protein” and “PROTEIN (%)”."""
        if key := self._chosen.get(normalise_text(row_cells.analyte)):
            return ValueTarget(key)
        return row_cells.analyte and (
            self._catalogue.match_heading(f"{row_cells.analyte} ({row_cells.unit})") or row_cells.analyte
        )

    def _resolve(
        self, column: SheetColumn, row_cells: RowQualifiers
    ) -> tuple[Conversion, ValueTarget] | None:
        """Return the value's conversion and target, or None if the user chose to skip it."""
        if column.analyte:
            target, heading = (
                ValueTarget(column.analyte, column.fraction, column.defect_class),
                column.heading,
            )
        elif self._chosen.get(normalise_text(row_cells.analyte)) == "":
            return None
        else:
            stated = parse_heading(column.heading)
            heading = _with_qualifiers(
                row_cells.analyte, "" if row_cells.unit else stated.unit, _basis_text(stated.basis)
            )
            target = self._target(row_cells, _with_qualifiers(heading, row_cells.unit))
        analyte = self._catalogue.analytes[target.analyte]
        if column.read_as != ReadAs.STORED and analyte.kind == Analyte.Kind.NUMBER:
            heading = _with_qualifiers(heading, *_checked_unit_and_basis(row_cells, analyte))
        conversion = conversion_for(analyte, heading, column.read_as)
        if note := conversion.note(heading):
            self.notes[note] = None
        return conversion, target

    def _target(self, row_cells: RowQualifiers, heading: str) -> ValueTarget:
        if (key := self._chosen.get(normalise_text(row_cells.analyte), "")) in self._catalogue.analytes:
            return ValueTarget(key)
        examined = self._single.get(ColumnRole.EXAMINED)
        damage = self._catalogue.analytes.get(examined.analyte if examined else "")
        default_unit = damage.unit if damage else ""
        if ColumnRole.ANALYTE in self._single:
            if not row_cells.analyte:
                raise BadInputError(_("The row does not name its analyte."))
            target = self._catalogue.match_heading(heading, default_unit)
            if not target or target.is_examined:
                raise BadInputError(
                    _("There is no analyte “%s”. Choose one for this name, or choose “Do not import”.")
                    % row_cells.analyte
                )
            return target
        if ColumnRole.CLASS not in self._single:
            return ValueTarget(SIEVE_MASS)
        if not (unit := parse_heading(heading).unit or default_unit):
            raise BadInputError(_("This could be a count or a mass. Choose which the column holds."))
        return ValueTarget(DAMAGE_COUNT if unit == "kernels" else DAMAGE_MASS)


def _checked_unit_and_basis(row_cells: RowQualifiers, analyte: Analyte) -> tuple[str, str]:
    """Return the row's unit and basis where they apply to this analyte. Raise if either is not recognised."""
    if row_cells.unit and unit_key(row_cells.unit) != unit_key(analyte.unit):
        stated = parse_heading(f"({row_cells.unit})")
        if not (stated.unit or stated.basis):
            names = {"unit": row_cells.unit, "analyte": analyte.heading}
            raise BadInputError(_("It is in %(unit)s, which cannot be converted to %(analyte)s.") % names)
    basis = row_cells.basis if analyte.basis else ""
    if basis and not parse_heading(basis).basis:
        raise BadInputError(
            _("“%s” is not a basis. Write “as is”, “dry matter”, or a moisture such as “14%% mb”.") % basis
        )
    return row_cells.unit, basis


def _with_qualifiers(name: str, *qualifiers: str) -> str:
    return " ".join([name, *(f"({qualifier})" for qualifier in qualifiers if qualifier)])


def _basis_text(basis: object) -> str:
    return basis if isinstance(basis, str) else f"{basis}% mb"
