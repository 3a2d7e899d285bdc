"""Lays out each column of a list by what it holds, so that no list has to say."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from django import template
from django.utils.html import conditional_escape, format_html
from django.utils.safestring import mark_safe
from django_tables2 import Table

from grainqc.common.decimals import plain
from grainqc.common.templatetags.figures import NOTHING

register = template.Library()

TAG = re.compile(r"<[^>]*>")
# A browser would break a code or a date at its hyphens.
STYLES = {
    "figure": re.compile(r"-?\d+\.\d+"),
    "moment": re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d"),
    "nowrap": re.compile(r"\S{1,24}"),
}


@register.simple_tag
def laid_out(table: Table) -> dict[str, Any]:
    """The `headings`, each with its style, and the `rows` of this page as HTML."""
    rows = [[None if cell == table.default else cell for cell in row] for row in table.paginated_rows]
    styles, columns = [], []
    for cells in zip(*rows, strict=True):
        style, texts = _column(cells)
        styles.append(style)
        columns.append([f'<td class="{style}">{text}</td>' for text in texts])
    return {
        "headings": zip(table.columns, styles, strict=False),
        "rows": [mark_safe("".join(row)) for row in zip(*columns, strict=True)],
    }


def _column(cells: Sequence[Any]) -> tuple[str, list[str]]:
    if {type(cell) for cell in cells} - {type(None)} in ({int}, {float}, {Decimal}):
        return "figure", _on_the_point(cells)
    texts = [NOTHING if cell is None else conditional_escape(cell) for cell in cells]
    seen = [TAG.sub("", text) for text in texts if text != NOTHING]
    return next(
        (style for style, fits in STYLES.items() if seen and all(map(fits.fullmatch, seen))), ""
    ), texts


def _on_the_point(numbers: Sequence[Any]) -> list[str]:
    """Blank space, and not zeros, fills out the shorter ones."""
    texts = [NOTHING if number is None else f"{plain(Decimal(str(number))):f}" for number in numbers]
    parts = [text.partition(".") for text in texts]
    if not (most := max(len(decimals) for _whole, _point, decimals in parts)):
        return texts
    padded = '{}<span class="decimals" style="width: {}.5ch">{}{}</span>'
    return [format_html(padded, whole, most, point, decimals) for whole, point, decimals in parts]
