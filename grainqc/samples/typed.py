"""A value as a person types it, on a page or in a sheet."""

from decimal import Decimal

from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.readers.numerals import Style, UnreadableNumberError, parse_number
from grainqc.common.decimals import plain
from grainqc.samples.models import Analyte
from grainqc.samples.models.values import Value

FLAGS = dict.fromkeys(("yes", "y", "true", "1"), True) | dict.fromkeys(("no", "n", "false", "0"), False)
FINEST, LARGEST = Decimal("1e-6"), 10**9
ALONE = Style({"."}, set())  # with no numbers around it, 1.234 is one and a bit, and 1,234 is in doubt


def read_value(analyte: Analyte, typed: object) -> Value:
    text = f"{typed:g}" if isinstance(typed, float) else str(typed).strip()
    if analyte.kind == Analyte.Kind.FLAG:
        return _one_of(FLAGS, text, [_("yes"), _("no")])
    if analyte.kind == Analyte.Kind.CATEGORY:
        return _one_of({name.casefold(): name for name in analyte.category_list}, text, analyte.category_list)
    return in_range(analyte, read_number(typed, analyte.unit))


def read_number(typed: object, unit: str = "", style: Style = ALONE) -> Decimal:
    """With a decimal point or a decimal comma, and perhaps its unit. `style` is that of its column."""
    text = str(typed).strip()
    try:
        if text.endswith("%") and not unit.startswith("%"):
            raise UnreadableNumberError(_("is a percentage, which is not the unit here."))
        number = parse_number(text.removesuffix(unit), style if isinstance(typed, str) else ALONE)
    except UnreadableNumberError as error:
        raise BadInputError(f"“{' '.join(text.split())[:40]}” {error}") from None
    return storable(Decimal(repr(number)))


def storable(number: Decimal) -> Decimal:
    if abs(number) >= LARGEST - FINEST:
        raise BadInputError(_("%.6g is too large to be stored.") % number)
    return plain(number.quantize(FINEST) + 0)  # adding turns −0 into 0


def in_range(analyte: Analyte, number: Decimal) -> Decimal:
    if analyte.minimum is not None and float(number) < analyte.minimum:
        raise BadInputError(
            _("%(n)s is below the lowest valid value, %(limit)g.") % {"n": number, "limit": analyte.minimum}
        )
    if analyte.maximum is not None and float(number) > analyte.maximum:
        raise BadInputError(
            _("%(n)s is above the highest valid value, %(limit)g.") % {"n": number, "limit": analyte.maximum}
        )
    return number


def _one_of(known: dict[str, bool] | dict[str, str], text: str, offered: list[str]) -> Value:
    if text.casefold() not in known:
        raise BadInputError(
            _("“%(text)s” is not one of: %(known)s.") % {"text": text[:40], "known": ", ".join(offered)}
        )
    return known[text.casefold()]
