"""Wait for new captures to be measured, for a command that reports their failures."""

import time
from collections.abc import Iterator
from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from grainqc.captures.models import Capture
from grainqc.common.bulk import batches
from grainqc.jobs.models import Job
from grainqc.jobs.services.worker import run_job

POLL_INTERVAL_S = 0.2
MAX_CAPTURES_PER_POLL = 500


class PendingCaptures:
    """Tracks new captures until they are measured, so that a command can report the failures."""

    def __init__(self) -> None:
        self.ids: list[int] = []  # of the captures that are not measured yet

    def failures(self) -> Iterator[Capture]:
        """Yield the captures that have failed since the last call, and stop tracking the finished ones."""
        ids, self.ids = self.ids, []
        for batch in batches(ids):
            for capture in Capture.objects.filter(pk__in=batch).select_related("job"):
                if capture.status == Job.Status.FAILED:
                    yield capture
                elif capture.status in Job.UNFINISHED:
                    self.ids.append(capture.pk)

    def finish(self) -> Iterator[Capture]:
        """Wait for the remaining captures, and yield those that fail.

        Jobs that no worker has started are run in this process, since the workers may be training or stopped.
        """
        yield from self.failures()
        while self.ids:
            alive = False
            heartbeat_cutoff = timezone.now() - timedelta(seconds=settings.SILENCE_S)
            jobs = Job.objects.filter(
                pk__in=Capture.objects.filter(pk__in=self.ids[:MAX_CAPTURES_PER_POLL]).values("job")
            )
            for job in jobs.order_by("id"):
                if job.status == Job.Status.QUEUED:
                    run_job(job)
                alive |= job.status != Job.Status.RUNNING or job.heard_at > heartbeat_cutoff
            if not alive:
                return  # their worker has died, and only the job sweep can queue them again
            time.sleep(POLL_INTERVAL_S)
            yield from self.failures()
