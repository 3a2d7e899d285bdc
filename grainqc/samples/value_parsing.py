"""Parse a lab value that a person typed on a page or in a sheet."""

from decimal import Decimal

from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.readers.number_parsing import NumberStyle, UnreadableNumberError, parse_number
from grainqc.common.models import trim_decimal
from grainqc.samples.models import Analyte, ParsedValue

FLAG_WORDS = dict.fromkeys(("yes", "y", "true", "1"), True) | dict.fromkeys(("no", "n", "false", "0"), False)
PRECISION, MAX_MAGNITUDE = Decimal("1e-6"), 10**9
# For a number with no column to compare with: the point in 1.234 is decimal, and 1,234 is ambiguous.
SINGLE_NUMBER_STYLE = NumberStyle({"."}, set())


def parse_lab_value(analyte: Analyte, raw: object) -> ParsedValue:
    """Parse a flag, a category or a number within the valid range, according to the analyte's kind."""
    text = f"{raw:g}" if isinstance(raw, float) else str(raw).strip()
    if analyte.kind == Analyte.Kind.FLAG:
        return _parse_choice(FLAG_WORDS, text, analyte.choice_list)
    if analyte.kind == Analyte.Kind.CATEGORY:
        return _parse_choice(
            {name.casefold(): name for name in analyte.category_list}, text, analyte.category_list
        )
    return validate_range(analyte, parse_decimal(raw, analyte.unit))


def parse_decimal(raw: object, unit: str = "", style: NumberStyle = SINGLE_NUMBER_STYLE) -> Decimal:
    """Parse a number with a decimal point or comma and an optional unit. `style` is that of its column."""
    text = str(raw).strip()
    try:
        if text.endswith("%") and not unit.startswith("%"):
            raise UnreadableNumberError(_("is a percentage, but this value has another unit."))
        number = parse_number(text.removesuffix(unit), style if isinstance(raw, str) else SINGLE_NUMBER_STYLE)
    except UnreadableNumberError as error:
        raise BadInputError(f"“{' '.join(text.split())[:40]}” {error}") from None
    return round_for_storage(Decimal(repr(number)))


def round_for_storage(number: Decimal) -> Decimal:
    """Round to the six decimals that are stored. Raise `BadInputError` if the number is too large."""
    if abs(number) >= MAX_MAGNITUDE - PRECISION:
        raise BadInputError(_("%.6g is too large to be stored.") % number)
    return trim_decimal(number.quantize(PRECISION) + 0)  # adding 0 turns −0 into 0


def validate_range(analyte: Analyte, number: Decimal) -> Decimal:
    """Return the number, or raise `BadInputError` if it is outside the analyte's valid range."""
    if analyte.minimum is not None and float(number) < analyte.minimum:
        raise BadInputError(
            _("%(n)s is below the lowest valid value, %(limit)g.") % {"n": number, "limit": analyte.minimum}
        )
    if analyte.maximum is not None and float(number) > analyte.maximum:
        raise BadInputError(
            _("%(n)s is above the highest valid value, %(limit)g.") % {"n": number, "limit": analyte.maximum}
        )
    return number


def _parse_choice(known: dict[str, bool] | dict[str, str], text: str, offered: list[str]) -> ParsedValue:
    if text.casefold() not in known:
        raise BadInputError(
            _("“%(text)s” is not one of: %(known)s.") % {"text": text[:40], "known": ", ".join(offered)}
        )
    return known[text.casefold()]
