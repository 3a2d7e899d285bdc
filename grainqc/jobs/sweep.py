"""Finding the jobs whose worker or message has gone missing."""

from collections import Counter
from datetime import timedelta

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _

from grainqc.jobs.models import Job
from grainqc.jobs.presence import present
from grainqc.jobs.running import is_attended
from grainqc.jobs.services import wake_worker

MAX_ATTEMPTS = 3


def sweep() -> None:
    """Requeue the jobs whose worker is gone, and wake idle workers whose message was lost."""
    _requeue_abandoned()
    _wake_idle_workers()


def _requeue_abandoned() -> None:
    """Requeue jobs whose worker has died (its lock is free) or is cut off (no heartbeat in SILENCE_S)."""
    now = timezone.now()
    # A missed heartbeat is required too, since some network disks do not share locks between machines.
    late = now - timedelta(seconds=2 * settings.HEARTBEAT_S)
    for job in Job.objects.filter(status=Job.Status.RUNNING, heard_at__lt=late):
        if (now - job.heard_at).total_seconds() > settings.SILENCE_S or not is_attended(job):
            _requeue_or_fail(job)


def _requeue_or_fail(job: Job) -> None:
    unchanged = Job.objects.filter(pk=job.pk, status=Job.Status.RUNNING, heard_at=job.heard_at)
    if job.attempts < MAX_ATTEMPTS:
        unchanged.update(status=Job.Status.QUEUED, claim=None, progress=0, step="")
    else:
        error = _("The worker stopped on this job %d times. It may need more memory than there is.")
        unchanged.update(
            status=Job.Status.FAILED, claim=None, error=error % job.attempts, finished_at=timezone.now()
        )


def _wake_idle_workers() -> None:
    idle = Counter(process.role for process in present())
    idle -= Counter(Job.objects.filter(status=Job.Status.RUNNING).values_list("queue", flat=True))
    for queue in Job.Queue.values:
        for _job in Job.objects.filter(status=Job.Status.QUEUED, queue=queue).values("id")[: idle[queue]]:
            wake_worker(queue)
