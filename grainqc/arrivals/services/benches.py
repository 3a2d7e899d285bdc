"""Open and close a sample at an instrument's bench. Files with no code in their names go to the open one."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from grainqc.accounts.models import User
from grainqc.arrivals.models import BenchSession
from grainqc.captures.models import Instrument
from grainqc.samples.models import Sample
from grainqc.samples.services.locking import check_sample_editable

MAX_IDLE = timedelta(minutes=15)


@transaction.atomic
def open_at_bench(sample: Sample, instrument: Instrument, by: User, take_over: bool = False) -> BenchSession:
    """Open the sample at the bench, in place of the user's last one. It closes after `MAX_IDLE` with no file.

    Another person's sample stays open too unless `take_over` is set, and files then wait in the inbox.
    """
    check_sample_editable(sample)
    Instrument.objects.select_for_update().get(pk=instrument.pk)  # one click at a time
    now, here = timezone.now(), BenchSession.objects.open().filter(instrument=instrument)
    here.filter(Q() if take_over else Q(opened_by=by)).exclude(sample=sample).update(closes_at=now)
    session = here.filter(sample=sample, opened_by=by).first() or BenchSession(
        instrument=instrument, sample=sample, opened_by=by, opened_at=now
    )
    session.closes_at = now + MAX_IDLE
    session.save()
    return session


def close_at_bench(sample: Sample, instrument: Instrument) -> None:
    BenchSession.objects.open().filter(sample=sample, instrument=instrument).update(closes_at=timezone.now())


def leave_other_samples(sample: Sample, by: User) -> None:
    """Close the user's other samples: someone who has turned to this one may now be scanning it."""
    BenchSession.objects.open().filter(opened_by=by).exclude(sample=sample).update(closes_at=timezone.now())


def leave_benches(by: User) -> None:
    """Close all of the user's samples, so that the next truck's scan cannot go to this one."""
    BenchSession.objects.open().filter(opened_by=by).update(closes_at=timezone.now())


def note_file_at_bench(sample: Sample, instrument: Instrument, made_at: datetime) -> None:
    """Record that the sample has received a file, which keeps it open."""
    sessions = BenchSession.objects.filter(sample=sample, instrument=instrument)
    sessions.filter(closes_at__gt=made_at).update(has_files=True)
    sessions.open().update(closes_at=timezone.now() + MAX_IDLE)
