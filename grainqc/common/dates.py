"""The dates that a lab accepts, and a field that can show the impossible ones that are already stored."""

from datetime import UTC, date, datetime, timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext as _

MIN_DATE, MAX_DATE = date(1900, 1, 1), date(2200, 12, 31)

# Nearer to the ends of Python's calendar, converting to another time zone overflows.
_EARLIEST = datetime.min.replace(tzinfo=UTC) + timedelta(days=2)
_LATEST = datetime.max.replace(tzinfo=UTC, microsecond=0) - timedelta(days=2)


def validate_year(day: date) -> None:
    """Refuse a date or a moment whose year can only be a typing error."""
    if not MIN_DATE.year <= day.year <= MAX_DATE.year:
        raise ValidationError(_("The year %04d cannot be right. Check the date.") % day.year)


class MomentField(models.DateTimeField):
    """A typed date and time. Whatever year is stored, the value read can be shown in any time zone."""

    def from_db_value(self, value: datetime | None, *_context: Any) -> datetime | None:
        return value and min(max(value, _EARLIEST), _LATEST)

    def deconstruct(self) -> Any:
        name, _path, args, kwargs = super().deconstruct()
        return name, "django.db.models.DateTimeField", args, kwargs  # the column is the same
