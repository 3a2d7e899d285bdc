"""Finding the jobs whose worker or message has gone missing."""

from datetime import timedelta

from django.utils import timezone
from django.utils.translation import gettext as _

from grainqc.jobs.models import Job
from grainqc.jobs.services import wake_workers

MAX_ATTEMPTS = 3
SILENCE = timedelta(seconds=40)
UNANSWERED = timedelta(seconds=10)


def sweep() -> None:
    now = timezone.now()
    silent = Job.objects.filter(status=Job.Status.RUNNING, heard_at__lt=now - SILENCE)
    error = (
        _("The worker stopped on this job %d times. It may need more memory than there is.") % MAX_ATTEMPTS
    )
    silent.filter(attempts__gte=MAX_ATTEMPTS).update(
        status=Job.Status.FAILED, claim=None, error=error, finished_at=now
    )
    silent.update(status=Job.Status.QUEUED, claim=None, progress=0, step="")

    # A job that waits behind others is not lost, and a long queue should not be sent again and again.
    busy = Job.objects.filter(status=Job.Status.RUNNING).values("queue")
    lost = Job.objects.filter(status=Job.Status.QUEUED, heard_at__lt=now - UNANSWERED).exclude(queue__in=busy)
    wake_workers(lost.order_by("id"))
    lost.update(heard_at=now)
