"""Dates as people type them."""

import re
from collections.abc import Iterable
from datetime import date, datetime

from dateutil import parser
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from grainqc.samples.imports.columns import ReadAs

YEAR_LAST = re.compile(r"(\d\d?) ?([-./]) ?(\d\d?) ?\2 ?(?:\d\d){1,2}(?!\d)")
DAY_NUMBER = re.compile(r"[3-6]\d{4}([.,]\d+)?")
YEARS = range(1950, 2200)


def order_of(texts: Iterable[str]) -> str:
    """Return the `ReadAs` date order that the texts prove, or an empty string if they are ambiguous."""
    orders = set()
    for found in filter(None, map(YEAR_LAST.match, texts)):
        if int(found[1]) > 12:
            orders.add(ReadAs.DAY_FIRST)
        if int(found[3]) > 12:
            orders.add(ReadAs.MONTH_FIRST)
    return orders.pop() if len(orders) == 1 else ""


def read_date(text: str, order: str) -> date:
    """Parse a date, or raise `BadInputError` if it is incomplete, ambiguous or not in the given order."""
    shown = text[:40]
    if DAY_NUMBER.fullmatch(text):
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
        if day.year not in YEARS or (text.isdigit() and len(text) != len("20260403")):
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
