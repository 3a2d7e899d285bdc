"""Periods of whole days on the lab's calendar. Datetimes are in the active time zone."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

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

    @property
    def days(self) -> int:
        return (self.last - self.first).days + 1

    def previous(self, today: date) -> "Period":
        """Return as many whole months before this period, if it is made of them, or else as many days."""
        if self.first.day == 1 and self.last == month_of(self.last).last:
            months = 12 * (self.last.year - self.first.year) + self.last.month - self.first.month + 1
            first = _months_before(self.first, months)
        else:
            first = self.first - self.days * DAY
        return self._as_far_along(Period(first, self.first - DAY), today)

    def last_year(self, today: date) -> "Period":
        """Return the same dates a year earlier. The last day of February stays its last day."""
        last = _months_before(self.last, 12)
        if self.last == month_of(self.last).last:
            last = month_of(last).last
        return self._as_far_along(Period(_months_before(self.first, 12), last), today)

    def _as_far_along(self, earlier: "Period", today: date) -> "Period":
        """Cut the earlier period short if this one is still running, so that like is compared with like."""
        if self.first <= today < self.last:
            return Period(earlier.first, min(earlier.last, earlier.first + (today - self.first)))
        return earlier

    def steps(self) -> dict[str, "Period"]:
        """Split the period into days, weeks, months or years, few enough to chart. Keyed by label."""
        unit, label = next((unit, label) for max_days, unit, label in STEP_UNITS if self.days <= max_days)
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


def _months_before(day: date, months: int) -> date:
    """Return the same day of an earlier month, or that month's last day if it is shorter."""
    year, month = divmod(12 * day.year + day.month - 1 - months, 12)
    return min(date(year, month + 1, 1) + (day.day - 1) * DAY, month_of(date(year, month + 1, 1)).last)


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time(), timezone.get_current_timezone())
