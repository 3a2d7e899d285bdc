"""Styles each column of a list page by its contents, so that a `Listing` need not declare styles."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from django import template
from django.utils.html import conditional_escape, format_html
from django.utils.safestring import mark_safe
from django_tables2 import Table

from grainqc.common.models import trim_decimal
from grainqc.common.templatetags.formatting import EMPTY_VALUE

register = template.Library()

TAG = re.compile(r"<[^>]*>")
# A browser would break a code or a date at its hyphens, and a short name at its space.
STYLES = {
    "figure": re.compile(r"-?\d+\.\d+"),
    "moment": re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d"),
    "nowrap": re.compile(r"\S{1,24}|.{1,12}"),
}


@register.simple_tag
def styled_table(table: Table) -> dict[str, Any]:
    """Return the `headings`, each with its CSS class, and the `rows` of the current page as HTML."""
    rows = [[None if cell == table.default else cell for cell in row] for row in table.paginated_rows]
    styles, columns = [], []
    for column, cells in zip(table.columns, zip(*rows, strict=True), strict=False):
        style, texts = _column(cells)
        if column.name in getattr(table, "not_on_phones", ()):
            style += " not-on-phones"
        styles.append(style)
        columns.append([f'<td class="{style}">{text}</td>' for text in texts])
    return {
        "headings": zip(table.columns, styles, strict=False),
        "rows": [mark_safe("".join(row)) for row in zip(*columns, strict=True)],
    }


def _column(cells: Sequence[Any]) -> tuple[str, list[str]]:
    """Return a column's CSS class, and its cells as HTML."""
    if {type(cell) for cell in cells} - {type(None)} in ({int}, {float}, {Decimal}):
        return "figure", _align_decimal_points(cells)
    texts = [EMPTY_VALUE if cell is None else conditional_escape(cell) for cell in cells]
    seen = [TAG.sub("", text) for text in texts if text != EMPTY_VALUE]
    return next(
        (style for style, fits in STYLES.items() if seen and all(map(fits.fullmatch, seen))), ""
    ), texts


def _align_decimal_points(numbers: Sequence[Any]) -> list[str]:
    """Format numbers so that their decimal points line up, padded with blank space and not zeros."""
    texts = [
        EMPTY_VALUE if number is None else f"{trim_decimal(Decimal(str(number))):f}" for number in numbers
    ]
    parts = [text.partition(".") for text in texts]
    if not (places := max(len(decimals) for _whole, _point, decimals in parts)):
        return texts
    padded = '{}<span class="decimals" style="width: {}.5ch">{}{}</span>'
    return [format_html(padded, whole, places, point, decimals) for whole, point, decimals in parts]
