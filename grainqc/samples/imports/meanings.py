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
    """The cells in which a row describes its value."""

    analyte: str = ""
    unit: str = ""
    basis: str = ""


class Meanings:
    def __init__(self, columns: Sequence[Column], catalogue: Catalogue) -> None:
        self.notes: dict[str, None] = {}  # in order, each once
        self._single, self._catalogue = {column.holds: column for column in columns}, catalogue
        naming = self._single.get(Holds.ANALYTE)
        self._chosen = {fold(name): key for name, key in naming.names.items()} if naming else {}
        self.of, self.subject = cache(self._of), cache(self._subject)

    def _subject(self, said: Said) -> Place | str:
        """The same for “Protein” and “PROTEIN (%)”."""
        if key := self._chosen.get(fold(said.analyte)):
            return Place(key)
        return said.analyte and (self._catalogue.place_named(f"{said.analyte} ({said.unit})") or said.analyte)

    def _of(self, column: Column, said: Said) -> tuple[Conversion, Place] | None:
        """None for a value that is passed over."""
        if column.analyte:
            place, heading = Place(column.analyte, column.fraction, column.defect_class), column.heading
        elif self._chosen.get(fold(said.analyte)) == "":
            return None
        else:
            stated = wording_of(column.heading)
            heading = _qualified(said.analyte, "" if said.unit else stated.unit, _basis_text(stated.basis))
            place = self._place(said, _qualified(heading, said.unit))
        analyte = self._catalogue.analytes[place.analyte]
        if column.read_as != ReadAs.STORED and analyte.kind == Analyte.Kind.NUMBER:
            heading = _qualified(heading, *_understood(said, analyte))
        conversion = conversion_for(analyte, heading, column.read_as)
        if note := conversion.note(heading):
            self.notes[note] = None
        return conversion, place

    def _place(self, said: Said, heading: str) -> Place:
        if (key := self._chosen.get(fold(said.analyte), "")) in self._catalogue.analytes:
            return Place(key)
        examined = self._single.get(Holds.EXAMINED)
        damage = self._catalogue.analytes.get(examined.analyte if examined else "")
        bare_unit = damage.unit if damage else ""
        if Holds.ANALYTE in self._single:
            if not said.analyte:
                raise BadInputError(_("The row does not name its analyte."))
            place = self._catalogue.place_named(heading, bare_unit)
            if not place or place.is_examined:
                raise BadInputError(
                    _("No analyte is called “%s”. Choose one for this name, or pass it over.") % said.analyte
                )
            return place
        if Holds.CLASS not in self._single:
            return Place(SIEVE_MASS)
        if not (unit := wording_of(heading).unit or bare_unit):
            raise BadInputError(_("This could be a count or a mass. Choose which the column holds."))
        return Place(DAMAGE_COUNT if unit == "kernels" else DAMAGE_MASS)


def _understood(said: Said, analyte: Analyte) -> tuple[str, str]:
    """The row's unit and basis, if they bear on this analyte."""
    if said.unit and unit_key(said.unit) != unit_key(analyte.unit):
        stated = wording_of(f"({said.unit})")
        if not (stated.unit or stated.basis):
            names = {"unit": said.unit, "analyte": analyte.heading}
            raise BadInputError(_("It is in %(unit)s, which cannot be converted to %(analyte)s.") % names)
    basis = said.basis if analyte.basis else ""
    if basis and not wording_of(basis).basis:
        raise BadInputError(_("“%s” is not a basis. Write as is, dry matter or such as 14%% mb.") % basis)
    return said.unit, basis


def _qualified(name: str, *qualifiers: str) -> str:
    return " ".join([name, *(f"({qualifier})" for qualifier in qualifiers if qualifier)])


def _basis_text(basis: object) -> str:
    return basis if isinstance(basis, str) else f"{basis}% mb"
