"""When a schedule is next due, by the lab's own clock."""

from calendar import monthrange
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo


def next_due(
    after: datetime, at: time, zone: str, weekday: int | None = None, day_of_month: int | None = None
) -> datetime:
    """The first such moment later than `after`. In a short month, the 31st is its last day."""
    clock = ZoneInfo(zone)

    def fits(day: date) -> bool:
        last = monthrange(day.year, day.month)[1]
        return weekday in (None, day.weekday()) and min(day_of_month or day.day, last) == day.day

    days = (after.astimezone(clock).date() + timedelta(ahead) for ahead in range(33))
    # In UTC, an hour that the clocks skip or repeat still comes exactly once.
    moments = (datetime.combine(day, at, clock).astimezone(UTC) for day in days if fits(day))
    return next(moment for moment in moments if moment > after)
