"""A value as a person types it."""

import re
from decimal import Decimal

from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from grainqc.samples.models import Analyte
from grainqc.samples.models.values import Value, plain

NUMBER = re.compile(r"[+-]?(\d{1,9}([.,]\d*)?|[.,]\d+)(e[+-]?\d)?", re.ASCII | re.IGNORECASE)
THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
FLAGS = dict.fromkeys(("yes", "y", "true", "1"), True) | dict.fromkeys(("no", "n", "false", "0"), False)
FINEST, LARGEST = Decimal("1e-6"), 10**9


def read_value(analyte: Analyte, typed: object) -> Value:
    text = str(typed).strip()
    if analyte.kind == Analyte.Kind.FLAG:
        return _one_of(FLAGS, text, [_("yes"), _("no")])
    if analyte.kind == Analyte.Kind.CATEGORY:
        return _one_of({name.casefold(): name for name in analyte.category_list}, text, analyte.category_list)
    number = read_number(text.removesuffix(analyte.unit))
    if analyte.minimum is not None and float(number) < analyte.minimum:
        raise BadInputError(
            _("%(n)s is below the lowest valid value, %(limit)g.") % {"n": number, "limit": analyte.minimum}
        )
    if analyte.maximum is not None and float(number) > analyte.maximum:
        raise BadInputError(
            _("%(n)s is above the highest valid value, %(limit)g.") % {"n": number, "limit": analyte.maximum}
        )
    return number


def read_number(typed: object) -> Decimal:
    """With a decimal point or a decimal comma."""
    text = str(typed).strip()
    if THOUSANDS_OR_DECIMAL.fullmatch(text):
        readings = {"text": text, "whole": text.replace(",", ""), "decimal": text.replace(",", ".")}
        raise BadInputError(_("“%(text)s” could be %(whole)s or %(decimal)s. Type one of those.") % readings)
    if not NUMBER.fullmatch(text) or abs(number := Decimal(text.replace(",", "."))) >= LARGEST:
        raise BadInputError(_("“%s” is not a number that can be stored.") % text[:40])
    return plain(number.quantize(FINEST))


def _one_of(known: dict[str, bool] | dict[str, str], text: str, offered: list[str]) -> Value:
    if text.casefold() not in known:
        raise BadInputError(
            _("“%(text)s” is not one of: %(known)s.") % {"text": text[:40], "known": ", ".join(offered)}
        )
    return known[text.casefold()]
