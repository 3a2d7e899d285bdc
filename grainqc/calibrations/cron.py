"""When a schedule is next due, in the lab's time zone."""

from calendar import monthrange
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo


def next_due(
    after: datetime, at: time, zone: str, weekday: int | None = None, day_of_month: int | None = None
) -> datetime:
    """Return the first matching time after `after`, in UTC. A shorter month uses its last day."""
    clock = ZoneInfo(zone)

    def fits(day: date) -> bool:
        last = monthrange(day.year, day.month)[1]
        return weekday in (None, day.weekday()) and min(day_of_month or day.day, last) == day.day

    days = (after.astimezone(clock).date() + timedelta(ahead) for ahead in range(33))
    # Compare in UTC, so that a time which daylight saving skips or repeats occurs exactly once.
    moments = (datetime.combine(day, at, clock).astimezone(UTC) for day in days if fits(day))
    return next(moment for moment in moments if moment > after)
