"""Keep the job system working: the sweep for lost jobs, and process heartbeats."""

import logging
import os
import socket
import threading
import time
from collections import Counter
from collections.abc import Callable
from datetime import timedelta

from django.conf import settings
from django.db import close_old_connections
from django.utils import timezone
from django.utils.translation import gettext as _

from grainqc import broker
from grainqc.jobs.models import Job
from grainqc.jobs.selectors import live_processes
from grainqc.jobs.services.queueing import wake_worker
from grainqc.jobs.services.worker import has_live_worker

MAX_ATTEMPTS = 3

logger = logging.getLogger(__name__)


def sweep_jobs() -> None:
    """Requeue the jobs whose worker is gone, and wake idle workers whose message was lost."""
    if Job.objects.filter(status__in=Job.UNFINISHED).exists():
        _requeue_abandoned()
        _wake_idle_workers()


def _requeue_abandoned() -> None:
    """Requeue jobs whose worker has died (its lock is free) or is cut off (no heartbeat in SILENCE_S)."""
    now = timezone.now()
    # A missed heartbeat is required too, since some network disks do not share locks between machines.
    late = now - timedelta(seconds=2 * settings.HEARTBEAT_S)
    for job in Job.objects.filter(status=Job.Status.RUNNING, heard_at__lt=late):
        if (now - job.heard_at).total_seconds() > settings.SILENCE_S or not has_live_worker(job):
            _requeue_or_fail(job)


def _requeue_or_fail(job: Job) -> None:
    unchanged = Job.objects.filter(pk=job.pk, status=Job.Status.RUNNING, heard_at=job.heard_at)
    if job.attempts < MAX_ATTEMPTS:
        unchanged.update(status=Job.Status.QUEUED, claim=None, progress=0, step="")
    else:
        error = _("This job was interrupted %d times. The server may have too little memory for it.")
        unchanged.update(
            status=Job.Status.FAILED, claim=None, error=error % job.attempts, finished_at=timezone.now()
        )


def _wake_idle_workers() -> None:
    idle = Counter(process.role for process in live_processes())
    idle -= Counter(Job.objects.filter(status=Job.Status.RUNNING).values_list("queue", flat=True))
    for queue in Job.Queue.values:
        for _job in Job.objects.filter(status=Job.Status.QUEUED, queue=queue).values("id")[: idle[queue]]:
            wake_worker(queue)


def run_periodically(action: Callable[[], None], every_s: float) -> None:
    """Call `action` repeatedly in its own thread, where no long job or dead broker can delay it."""

    def repeat() -> None:
        while True:
            try:
                close_old_connections()
                action()
            except Exception as error:  # such as a database that is restarting
                logger.warning("%s failed, and will be tried again: %r", action.__name__, error)
            time.sleep(every_s)

    threading.Thread(target=repeat, daemon=True).start()


def start_process_heartbeat(role: str) -> None:
    """Show that this process is alive, by repeatedly touching a file in a folder that all share."""

    def touch_alive_file() -> None:
        (settings.HOME / "alive" / f"{role}@{socket.gethostname()}@{os.getpid()}").touch()

    run_periodically(touch_alive_file, settings.HEARTBEAT_S)


def create_broker() -> None:
    """Create the SQLite broker's file. Call it first, or the workers race to do so."""
    if not settings.REDIS_URL:
        broker.connect().close()


def record_backup_time() -> None:
    """Record that a complete backup has just been made."""
    (settings.HOME / "last-backup").touch()
