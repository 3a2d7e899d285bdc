"""What a value is of, and in which unit and basis, as its heading and its row say."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.readers.tables import fold
from grainqc.samples.imports.catalogue import Catalogue, Place
from grainqc.samples.imports.columns import Column, Holds, ReadAs
from grainqc.samples.imports.conversion import Conversion, conversion_for
from grainqc.samples.imports.wording import unit_key, wording_of
from grainqc.samples.models import Analyte
from grainqc.samples.models.values import DAMAGE_COUNT, DAMAGE_MASS, SIEVE_MASS


class Said(NamedTuple):
    """The cells in which a row names its value's analyte, unit and basis."""

    analyte: str = ""
    unit: str = ""
    basis: str = ""


class Meanings:
    """Finds a value's target and conversion from its column's heading and its row's qualifiers."""

    def __init__(self, columns: Sequence[Column], catalogue: Catalogue) -> None:
        self.notes: dict[str, None] = {}  # in order, each once
        self._single, self._catalogue = {column.holds: column for column in columns}, catalogue
        naming = self._single.get(Holds.ANALYTE)
        self._chosen = {fold(name): key for name, key in naming.names.items()} if naming else {}
        self.resolve, self.replicate_key = cache(self._resolve), cache(self._replicate_key)

    def _replicate_key(self, row_cells: Said) -> Place | str:
        """Return a key for counting replicates, which is equal for “Protein” and “PROTEIN (%)”."""
        if key := self._chosen.get(fold(row_cells.analyte)):
            return Place(key)
        return row_cells.analyte and (
            self._catalogue.match_heading(f"{row_cells.analyte} ({row_cells.unit})") or row_cells.analyte
        )

    def _resolve(self, column: Column, row_cells: Said) -> tuple[Conversion, Place] | None:
        """Return the value's conversion and target, or None if the user chose to skip it."""
        if column.analyte:
            target, heading = Place(column.analyte, column.fraction, column.defect_class), column.heading
        elif self._chosen.get(fold(row_cells.analyte)) == "":
            return None
        else:
            stated = wording_of(column.heading)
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

    def _target(self, row_cells: Said, heading: str) -> Place:
        if (key := self._chosen.get(fold(row_cells.analyte), "")) in self._catalogue.analytes:
            return Place(key)
        examined = self._single.get(Holds.EXAMINED)
        damage = self._catalogue.analytes.get(examined.analyte if examined else "")
        default_unit = damage.unit if damage else ""
        if Holds.ANALYTE in self._single:
            if not row_cells.analyte:
                raise BadInputError(_("The row does not name its analyte."))
            target = self._catalogue.match_heading(heading, default_unit)
            if not target or target.is_examined:
                raise BadInputError(
                    _("No analyte is called “%s”. Choose one for this name, or pass it over.")
                    % row_cells.analyte
                )
            return target
        if Holds.CLASS not in self._single:
            return Place(SIEVE_MASS)
        if not (unit := wording_of(heading).unit or default_unit):
            raise BadInputError(_("This could be a count or a mass. Choose which the column holds."))
        return Place(DAMAGE_COUNT if unit == "kernels" else DAMAGE_MASS)


def _checked_unit_and_basis(row_cells: Said, analyte: Analyte) -> tuple[str, str]:
    """Return the row's unit and basis where they apply to this analyte. Raise if either is not recognised."""
    if row_cells.unit and unit_key(row_cells.unit) != unit_key(analyte.unit):
        stated = wording_of(f"({row_cells.unit})")
        if not (stated.unit or stated.basis):
            names = {"unit": row_cells.unit, "analyte": analyte.heading}
            raise BadInputError(_("It is in %(unit)s, which cannot be converted to %(analyte)s.") % names)
    basis = row_cells.basis if analyte.basis else ""
    if basis and not wording_of(basis).basis:
        raise BadInputError(_("“%s” is not a basis. Write as is, dry matter or such as 14%% mb.") % basis)
    return row_cells.unit, basis


def _with_qualifiers(name: str, *qualifiers: str) -> str:
    return " ".join([name, *(f"({qualifier})" for qualifier in qualifiers if qualifier)])


def _basis_text(basis: object) -> str:
    return basis if isinstance(basis, str) else f"{basis}% mb"
