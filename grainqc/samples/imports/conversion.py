"""From the unit and basis that a sheet states to the analyte's own."""

from dataclasses import dataclass
from decimal import Decimal

from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.readers.tables import fold
from grainqc.samples.imports.columns import ReadAs
from grainqc.samples.imports.wording import Basis, Wording, unit_key, wording_of
from grainqc.samples.models import Analyte
from grainqc.samples.typed import in_range, storable

SIZES_OF_UNITS = (
    {"kg": "1000", "g": "1", "mg": "0.001"},
    {"fraction": "100", "%": "1", "g/kg": "0.1", "mg/kg": "1e-4", "μg/kg": "1e-7"},
)


@dataclass(frozen=True)
class Conversion:
    """Converts numbers from a sheet's unit and moisture basis to the analyte's."""

    analyte: Analyte
    unit: str
    factor: Decimal = Decimal(1)
    basis: Basis = ""  # the sheet's, where it is not the analyte's
    remark: str = ""

    def apply(self, number: Decimal, moisture_percent: Decimal | None) -> Decimal:
        """Convert a number and check its range. An as-is basis needs the sample's `moisture_percent`."""
        if self.factor != 1 or self.basis:
            number *= self.factor
            if self.basis:
                stated = _dry_percent(self.basis, moisture_percent)
                number *= _dry_percent(self.analyte.basis, moisture_percent) / stated
            number = storable(number)
        return in_range(self.analyte, number)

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
    factor = factor_between(unit, analyte.unit)
    if factor is None:
        raise BadInputError(
            _("It is in %(unit)s, which cannot be converted to %(analyte)s.")
            % {"unit": unit, "analyte": analyte.heading}
        )
    if basis == (analyte.basis or Analyte.Basis.AS_IS):
        basis = ""
    if basis and not analyte.basis:
        raise BadInputError(_("It states a moisture basis, and %s has none to convert to.") % analyte.heading)
    remark = stated.remark if analyte.scope == Analyte.Scope.SAMPLE else ""
    return Conversion(analyte, analyte.unit if factor == 1 else unit, factor, basis, remark)


def factor_between(stated: str, wanted: str) -> Decimal | None:
    """Return the factor from the stated to the wanted unit: 1 if either is blank, None if incompatible."""
    wanted = unit_key(wanted)
    if not stated or not wanted or stated == wanted:
        return Decimal(1)
    sizes = next((sizes for sizes in SIZES_OF_UNITS if stated in sizes and wanted in sizes), None)
    return Decimal(sizes[stated]) / Decimal(sizes[wanted]) if sizes else None


def _parse_qualifiers(analyte: Analyte, heading: str) -> Wording:
    """Parse what the heading adds to the analyte's name: an analyte called “Wet gluten” states no basis."""
    own, text = wording_of(analyte.name), heading
    if own.unit or own.basis or own.remark:
        text = fold(heading.replace("_", " ")).replace(fold(analyte.name), "")
    stated = wording_of(text)
    if stated.remark and unit_key(stated.remark) == unit_key(analyte.unit):
        return Wording(stated.name, stated.unit, stated.basis, "")
    return stated


def _dry_percent(basis: Basis, moisture_percent: Decimal | None) -> Decimal:
    """Return the percentage of dry matter on this basis."""
    if isinstance(basis, Decimal):
        return 100 - basis
    if basis == Analyte.Basis.DRY:
        return Decimal(100)
    if moisture_percent is None or not 1 <= moisture_percent < 100:
        raise BadInputError(_("Converting between as is and dry matter needs the sample's moisture."))
    return 100 - moisture_percent
