"""Which sample was open at an instrument's bench when a file was made."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.db.models import Count, Max, QuerySet
from django.utils.translation import gettext as _

from grainqc.arrivals.models import Arrival, BenchSession
from grainqc.captures.models import Instrument
from grainqc.samples.models import Sample

MAX_PROMPT_SIGHTING = timedelta(seconds=15)
CLOCK_TOLERANCE = timedelta(seconds=3)
MAX_CLOCK_LEAD = timedelta(minutes=2)
CLOCK_TRUSTED_FOR = timedelta(hours=24)
SCAN_DURATION = timedelta(seconds=30)  # a scan that was started for one sample may be saved this much later
MIN_TIME_TO_START_SCAN = timedelta(seconds=10)


@dataclass(frozen=True)
class Sighting:
    """When a file was made: by its own time, and between two looks at its folder by the server's clock."""

    modified_at: datetime
    absent_at: datetime | None  # None if the folder was never read before
    found_at: datetime

    @property
    def is_prompt(self) -> bool:
        return bool(self.absent_at and self.found_at - self.absent_at <= MAX_PROMPT_SIGHTING)

    @property
    def is_consistent(self) -> bool:
        """Whether the file's time lies between the two looks."""
        if not self.absent_at:
            return False
        return self.absent_at - CLOCK_TOLERANCE <= self.modified_at <= self.found_at + CLOCK_TOLERANCE


@dataclass(frozen=True)
class Placement:
    """The sample that a file belongs to; or why there is none, and the samples that a person might choose."""

    sample: Sample | None = None
    reason: str = ""
    suggestions: list[Sample] = field(default_factory=list)


def sample_at_bench(instrument: Instrument, seen: Sighting, clock_agreed_at: datetime | None) -> Placement:
    """Return the sample that was open when the file was made, if there can be no doubt about it.

    The file's time alone decides only where its clock is known to be right. Otherwise no other sample may
    have been open at any time at which the file can have been made.
    """
    made_at = min(seen.modified_at, seen.found_at)
    clock_is_right = seen.is_prompt or (
        clock_agreed_at and seen.found_at - clock_agreed_at < CLOCK_TRUSTED_FOR
    )
    if seen.absent_at and seen.is_consistent and clock_is_right:
        start = end = made_at = max(made_at, seen.absent_at)
    else:
        start, end = min(made_at, seen.absent_at or made_at), seen.found_at
    nearby = BenchSession.objects.filter(instrument=instrument).during(start - SCAN_DURATION, end)
    sessions = list(nearby.select_related("sample")[:50])
    possible = [one for one in sessions if one.closes_at > start or _may_be_scanning(one)]
    samples = list(dict.fromkeys(one.sample for one in possible))
    names = {"instrument": instrument}
    if not samples:
        reason = _("No sample was open at %(instrument)s when the file was made.")
    elif seen.modified_at > seen.found_at + MAX_CLOCK_LEAD:
        reason = _("The file's time is in the future. Set the clock of the computer at %(instrument)s.")
    elif seen.is_prompt and not seen.is_consistent and not _covers(possible, samples, made_at, seen.found_at):
        reason = _(
            "The file was made before it came into the folder. "
            "If it is a new scan, set the clock of the computer at %(instrument)s."
        )
    elif len(samples) > 1:
        reason = _("More than one sample was open at %(instrument)s at about that time.")
    elif not _covers(possible, samples, made_at):
        reason = _("No sample was open at %(instrument)s when the file was made.")
    else:
        return Placement(samples[0], suggestions=samples)
    return Placement(reason=reason % names, suggestions=samples)


def _may_be_scanning(closed: BenchSession) -> bool:
    """Whether a scan may still have been running for a session that has just closed."""
    return not closed.has_files and closed.closes_at - closed.opened_at >= MIN_TIME_TO_START_SCAN


def _covers(sessions: list[BenchSession], samples: list[Sample], *moments: datetime) -> bool:
    """Whether there is only one sample, and it was open at each of the moments."""
    return len(samples) == 1 and all(
        any(one.opened_at <= moment < one.closes_at for one in sessions) for moment in moments
    )


def results_stamp(sample: Sample) -> str:
    """Return a token that changes when a capture or a lab value arrives for the sample."""
    return _stamp(sample.captures.all(), sample.values.all())


def benches_stamp() -> str:
    """Return a token that changes when a sample is opened or closed, or the inbox changes."""
    return _stamp(BenchSession.objects.open(), Arrival.objects.waiting())


def _stamp(*parts: QuerySet) -> str:
    return "-".join(str(n or 0) for part in parts for n in part.aggregate(Count("id"), Max("id")).values())
