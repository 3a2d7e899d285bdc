"""Periods of whole days on the lab's calendar. Datetimes are in the active time zone."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from django.db.models import Case, Expression, Value, When
from django.utils import timezone
from django.utils.translation import gettext as _

DAY = timedelta(days=1)


@dataclass(frozen=True)
class Period:
    """The days from `first` to `last`, both included."""

    first: date
    last: date

    def __str__(self) -> str:
        return str(self.first) if self.first == self.last else _("%(first)s to %(last)s") % vars(self)

    @property
    def start(self) -> datetime:
        return _midnight(self.first)

    @property
    def end(self) -> datetime:
        """Midnight after the last day (exclusive). When the clocks change, a day is not 24 hours."""
        return _midnight(self.last + DAY)

    @property
    def query(self) -> dict[str, str]:
        return {"first": str(self.first), "last": str(self.last)}

    def steps(self) -> dict[str, "Period"]:
        """Split the period into days, weeks, months or years, few enough to chart. Keyed by label."""
        days = (self.last - self.first).days + 1
        unit, label = next((unit, label) for max_days, unit, label in STEP_UNITS if days <= max_days)
        steps, day = {}, self.first
        while day <= self.last:
            step = steps[f"{day:{label}}"] = Period(day, min(unit(day).last, self.last))
            day = step.last + DAY
        return steps


def day_of(day: date) -> Period:
    return Period(day, day)


def week_of(day: date) -> Period:
    monday = day - day.weekday() * DAY
    return Period(monday, monday + 6 * DAY)


def month_of(day: date) -> Period:
    first = day.replace(day=1)
    return Period(first, (first + 31 * DAY).replace(day=1) - DAY)


def year_of(day: date) -> Period:
    return Period(date(day.year, 1, 1), date(day.year, 12, 31))


PeriodUnit = Callable[[date], Period]

STEP_UNITS: tuple[tuple[float, PeriodUnit, str], ...] = (
    (31, day_of, "%Y-%m-%d"),
    (200, week_of, "%G-W%V"),
    (1100, month_of, "%Y-%m"),
    (float("inf"), year_of, "%Y"),
)


def previous_period(unit: PeriodUnit, day: date) -> Period:
    """Return the last whole week or month that ended before `day`."""
    return unit(unit(day).first - DAY)


def days_until(last: date, count: int) -> Period:
    """Return the period of `count` days that ends on `last`."""
    return Period(last - (count - 1) * DAY, last)


def step_number(field: str, steps: list[Period], offset: int = 0) -> Expression:
    """Return an SQL expression for the index of the step in which the datetime `field` lies.

    It bisects the steps, because truncating dates on SQLite would convert each row's time zone in Python.
    """
    if len(steps) == 1:
        return Value(offset)
    half = len(steps) // 2
    earlier = When(**{f"{field}__lt": steps[half].start}, then=step_number(field, steps[:half], offset))
    return Case(earlier, default=step_number(field, steps[half:], offset + half))


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time(), timezone.get_current_timezone())
