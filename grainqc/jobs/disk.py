"""The free space on the disk of GRAINQC_HOME, and how many days it will last.

The readings belong to the disk, so they are in a file on it and not in the database, which may be restored
elsewhere. They count what other programs store, too.
"""

import json
import shutil
import time
from dataclasses import dataclass
from itertools import pairwise

from django.conf import settings
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from grainqc.common.storage import RESERVE_BYTES

DAY_S = 24 * 3600
READINGS_COUNT_FOR_S = 8 * DAY_S  # a whole week, since less is stored at weekends
MIN_BYTES_PER_DAY = 10**6
LOW_BYTES, LOW_DAYS = 5 * 10**9, 14


@dataclass(frozen=True)
class DiskSpace:
    free_bytes: int
    total_bytes: int
    bytes_per_day: int

    @property
    def days_left(self) -> int | None:
        """Whole days until uploads are refused, or None if hardly anything is being stored."""
        if self.bytes_per_day < MIN_BYTES_PER_DAY:
            return None
        return max(self.free_bytes - RESERVE_BYTES, 0) // self.bytes_per_day

    @property
    def problem(self) -> str:
        if self.free_bytes < LOW_BYTES:
            return _("The disk is nearly full. Free some space, or move to a larger disk.")
        if (days := self.days_left) is None or days >= LOW_DAYS:
            return ""
        return (
            ngettext(
                "The disk has room for %d more day. Free some space, or move to a larger disk.",
                "The disk has room for %d more days. Free some space, or move to a larger disk.",
                days,
            )
            % days
        )


def disk_space() -> DiskSpace:
    """Return the space now, and the mean daily use since the oldest reading. Freed space is not offset."""
    usage, now = shutil.disk_usage(settings.HOME), time.time()
    readings = [*_readings(usage.total, now), (now, usage.free)]
    used = sum(max(before - after, 0) for (_at, before), (_next, after) in pairwise(readings))
    return DiskSpace(usage.free, usage.total, round(used / max((now - readings[0][0]) / DAY_S, 1)))


def record_disk_space() -> bool:
    """Add a reading if the last is a day old. Return whether it was."""
    usage, now = shutil.disk_usage(settings.HOME), time.time()
    readings = _readings(usage.total, now)
    if readings and now // DAY_S == readings[-1][0] // DAY_S:
        return False
    readings = [*readings, (now, usage.free)]
    draft = settings.HOME / "tmp" / "disk-space.json"
    draft.write_text(json.dumps({"total_bytes": usage.total, "readings": readings}))
    draft.replace(settings.HOME / draft.name)
    return True


def _readings(total_bytes: int, now: float) -> list[tuple[float, int]]:
    """Return each recent reading's time and free bytes. Those of a disk of another size no longer count."""
    try:
        stored = json.loads((settings.HOME / "disk-space.json").read_bytes())
    except (OSError, ValueError):
        return []
    same_disk = abs(stored["total_bytes"] - total_bytes) < 0.05 * total_bytes
    return [
        (at, free) for at, free in stored["readings"] if same_disk and 0 <= now - at <= READINGS_COUNT_FOR_S
    ]
