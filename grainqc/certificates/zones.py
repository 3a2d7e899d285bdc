"""Comparing one reading with its limit."""

from decimal import ROUND_HALF_UP, Decimal

from django.utils.translation import gettext as _

from grainqc.certificates.models import Limit, Zone
from grainqc.common.decimals import plain

NO_DEDUCTION, ALL = Decimal(0), Decimal(100)


def rounded(number: Decimal | float, decimals: int, rounding: str = ROUND_HALF_UP) -> Decimal:
    # 0.35 g in 100 g is 0.3499999… as a float, and a third times three is 0.999… as a Decimal.
    exact = Decimal(f"{number:.10f}")
    return exact.quantize(Decimal(10) ** -decimals, rounding) + 0  # adding makes -0.0 plain 0.0


def zone_of(limit: Limit, low: Decimal, high: Decimal) -> Zone:
    """The zone that holds the whole interval, or else “needs review”."""
    if (steps := _steps_out(limit, low)) != _steps_out(limit, high):
        return Zone.REVIEW
    return (Zone.ACCEPT, Zone.DEDUCT, Zone.REJECT)[abs(steps)]


def exceeds(limit: Limit, at_least: Decimal) -> bool:
    """Whether so much is already too much, whatever was not examined."""
    return _steps_out(limit, at_least) == 2


def deduction_for(limit: Limit, value: Decimal) -> Decimal:
    """For a value in the deduct zone."""
    if not limit.per_unit:
        return limit.deduction_percent
    over = NO_DEDUCTION if limit.accept_max is None else value - limit.accept_max
    under = NO_DEDUCTION if limit.accept_min is None else limit.accept_min - value
    return min(rounded(limit.deduction_percent * max(over, under), 2), ALL)


def payable(tonnes: Decimal | None, deduction_percent: Decimal) -> Decimal | None:
    return None if tonnes is None else rounded(tonnes * (ALL - deduction_percent) / ALL, 3)


def describe(limit: Limit) -> str:
    """Such as “≤ 14.5; up to 16.0 deduct 1.2% per unit”."""
    rate = _("deduct %s%% per unit") if limit.per_unit else _("deduct %s%%")
    deduct = rate % plain(limit.deduction_percent)
    if limit.expected:
        return limit.expected + (f"; {_('else')} {deduct}" if limit.deduction_percent else "")

    def shown(bound: Decimal | None) -> str:
        return "" if bound is None else f"{bound:.{limit.decimals}f}"

    least, most = shown(limit.accept_min), shown(limit.accept_max)
    accepted = f"{least}–{most}" if least and most else f"≥ {least}" if least else f"≤ {most}"
    reaches = ((_("down to"), shown(limit.deduct_min)), (_("up to"), shown(limit.deduct_max)))
    beyond = ", ".join(f"{way} {bound}" for way, bound in reaches if bound)
    return f"{accepted}; {beyond} {deduct}" if beyond else accepted


def _steps_out(limit: Limit, value: Decimal) -> int:
    """0 is accepted, ±1 deducted and ±2 rejected: negative below the accepted range."""
    if limit.accept_max is not None and value > limit.accept_max:
        return 1 if limit.deduct_max is not None and value <= limit.deduct_max else 2
    if limit.accept_min is not None and value < limit.accept_min:
        return -1 if limit.deduct_min is not None and value >= limit.deduct_min else -2
    return 0
