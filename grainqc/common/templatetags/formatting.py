"""Template filters and tags that format numbers, dates, records and charts. They need no `{% load %}`."""

from datetime import datetime
from decimal import Decimal
from math import floor, log10
from typing import Any

from django import template
from django.conf import settings
from django.utils import timezone
from django.utils.html import format_html
from django.utils.translation import gettext as _
from plotly.io.json import to_json_plotly

from grainqc.common.charts import Figure
from grainqc.common.models import flag_label, trim_decimal
from grainqc.common.roles import Role
from grainqc.common.rounding import interval_text, number_text

EMPTY_VALUE = "–"

register = template.Library()


@register.filter
def percent(proportion: float | None, decimals: int = 1) -> str:
    """Format a proportion from 0 to 1 as a percentage, without the sign."""
    return EMPTY_VALUE if proportion is None else number_text(100 * proportion, decimals)


@register.filter
def fixed(value: float | None, decimals: int) -> str:
    return EMPTY_VALUE if value is None else number_text(value, decimals)


@register.simple_tag
def interval(low: float, high: float, decimals: int, scale: int = 1) -> str:
    """Format an interval. Give a `scale` of 100 to show proportions as percentages."""
    return interval_text(scale * low, scale * high, decimals)


@register.filter
def scaled_to(value: float | None, typical: float) -> str:
    """Format with the decimals that give `typical` three digits, so that a column lines up in any unit."""
    return fixed(value, max(0, 2 - floor(log10(typical or 1))))


@register.filter
def milliseconds(seconds: float) -> str:
    return fixed(1000 * seconds, 1 if seconds < 0.01 else 0)


@register.filter
def local_time(value: datetime | None) -> str:
    """Format a date and time in the current time zone, to the minute."""
    return f"{timezone.localtime(value):%Y-%m-%d %H:%M}" if value else EMPTY_VALUE


@register.filter
def display(value: Any) -> str:
    """Format any field's value. A record becomes a link to its page."""
    if hasattr(value, "get_absolute_url"):
        return format_html('<a href="{}">{}</a>', value.get_absolute_url(), value)
    if isinstance(value, bool):
        return flag_label(value).capitalize()
    if isinstance(value, Decimal):
        return f"{trim_decimal(value):f}"
    if isinstance(value, datetime):
        return local_time(value)
    return EMPTY_VALUE if value in (None, "") else str(value)


@register.filter
def file_type(name: str) -> str:
    """Return "PDF" for "report.pdf"."""
    return name.rpartition(".")[2].upper()


@register.filter
def words(text: str) -> list[str]:
    return text.split()


@register.filter
def has_role(user: Any, role: str) -> bool:
    """Whether `user` has the role or a higher one."""
    return Role(role).held_by(user)


@register.simple_tag
def mail_is_set_up() -> bool:
    return bool(settings.EMAIL_URL)


@register.simple_tag
def chart(figure: Figure, description: str) -> str:
    """Return the element in which the page's script draws a Plotly figure, with a button that saves it."""
    return format_html(
        '<div class="chart" role="figure" aria-label="{}" style="height: {}px" data-figure="{}">'
        '<button type="button" class="save-chart" title="{}" hidden>SVG</button></div>',
        description,
        figure["layout"]["height"],
        to_json_plotly(figure, engine="json"),
        _("Save this chart as an SVG file"),
    )
