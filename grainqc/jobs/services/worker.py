"""A worker's side of a job: claim it, send heartbeats, and commit only while the claim holds."""

import logging
import os
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import DatabaseError, InterfaceError, OperationalError, connection, transaction
from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext as _
from filelock import BaseFileLock, FileLock, Timeout

from analysis.errors import BadInputError
from grainqc.celery import app
from grainqc.common.damage import DamagedFileError
from grainqc.common.storage import DISK_FULL, is_disk_full
from grainqc.jobs.models import Job

PROGRESS_EVERY_S = 0.3

logger = logging.getLogger(__name__)


class ClaimLostError(Exception):
    """The job was cancelled, or given to another worker."""


class JobRun:
    """One attempt at a job. Its updates raise ClaimLostError once the worker has lost its claim."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self._reported = 0.0

    def progress(self, fraction: float, step: str = "") -> None:
        """Record progress from 0 to 1, at most once in PROGRESS_EVERY_S."""
        if time.monotonic() - self._reported > PROGRESS_EVERY_S:
            self._reported = time.monotonic()
            self._update(progress=fraction, step=step[:200])

    @contextmanager
    def commit(self) -> Iterator[None]:
        """Open the transaction that stores the results and marks the job done, both or neither."""
        with transaction.atomic():
            self._update(status=Job.Status.DONE, progress=1, step="", finished_at=timezone.now())
            yield

    @contextmanager
    def commit_part(self, fraction: float, step: str) -> Iterator[None]:
        """Open a transaction that stores a part of the results. The task must be able to take it back."""
        with transaction.atomic():
            self._update(progress=fraction, step=step)
            yield

    def fail(self, error: str) -> None:
        with suppress(ClaimLostError):
            self._update(status=Job.Status.FAILED, error=error, step="", finished_at=timezone.now())

    @contextmanager
    def heartbeat(self) -> Iterator[None]:
        """Hold the claim's file lock, and update `heard_at` from a thread, until the block ends."""
        ended = threading.Event()

        def beat() -> None:
            while not ended.wait(settings.HEARTBEAT_S):
                try:
                    with suppress(DatabaseError), closing(connection):
                        self._update()
                except ClaimLostError:
                    if not ended.wait(settings.SILENCE_S):
                        logger.error("Job %s does not stop, so its worker ends.", self.job.pk)
                        os._exit(1)  # the only way to stop the job's thread; the worker is restarted

        threading.Thread(target=beat, daemon=True).start()
        try:
            with _claim_lock(self.job):
                yield
        finally:
            ended.set()
            with suppress(OSError):  # on Windows, the sweep may have it open
                _lock_path(self.job).unlink()

    def _update(self, **fields: Any) -> None:
        held = Job.objects.filter(pk=self.job.pk, claim=self.job.claim, status=Job.Status.RUNNING)
        if not held.update(heard_at=timezone.now(), **fields):
            raise ClaimLostError


Work = Callable[[JobRun], None]
_WORK: dict[str, Work] = {}


def job_task(name: str) -> Callable[[Work], Work]:
    """Register a function as the task `name`. It must end in `run.commit()`.

    Workers find these by importing each app's `tasks`.
    """
    return lambda work: _WORK.setdefault(name, work)


def run_next_job(*queues: str) -> bool:
    """Run the oldest queued job of these queues. Return False if there is none."""
    waiting = Job.objects.filter(status=Job.Status.QUEUED, queue__in=queues).order_by("id")
    while job := waiting.first():
        if run := claim_job(job):
            _execute(run)
            return True
    return False


def run_queued_jobs() -> None:
    """Run every queued job in this process, including the jobs that those queue."""
    _import_task_modules()
    while run_next_job(*Job.Queue.values):
        pass


def run_job(job: Job) -> None:
    """Run `job` in this process, if it is still queued."""
    _import_task_modules()
    if run := claim_job(job):
        _execute(run)


@cache
def _import_task_modules() -> None:
    app.loader.import_default_modules()  # each call runs all of Django's checks


def claim_job(job: Job) -> JobRun | None:
    """Mark a queued job as running for this worker. Return None if another worker claimed it first."""
    claim_id = uuid.uuid4()
    queued = Job.objects.filter(pk=job.pk, status=Job.Status.QUEUED)
    queued.update(
        status=Job.Status.RUNNING, claim=claim_id, attempts=F("attempts") + 1, heard_at=timezone.now()
    )
    claimed = Job.objects.filter(pk=job.pk, claim=claim_id).first()
    return JobRun(claimed) if claimed else None


def has_live_worker(job: Job) -> bool:
    """Whether a running job's file lock is held. The OS releases it as soon as the worker dies."""
    try:
        with _claim_lock(job).acquire(blocking=False):
            return False
    except Timeout:
        return True


def _claim_lock(job: Job) -> BaseFileLock:
    return FileLock(_lock_path(job))


def _lock_path(job: Job) -> Path:
    return settings.HOME / "tmp" / f"claim-{job.claim}"


def _execute(run: JobRun) -> None:
    try:
        with run.heartbeat():
            _WORK[run.job.task](run)
    except ClaimLostError:
        logger.info("Job %s was taken from this worker.", run.job.pk)
    except (BadInputError, DamagedFileError) as error:
        run.fail(str(error))
    except Exception as error:
        logger.exception("Job %s stopped.", run.job.pk)
        if is_disk_full(error):
            run.fail(str(DISK_FULL))
        elif not isinstance(error, OperationalError | InterfaceError):  # the sweep requeues these
            cause = getattr(error, "strerror", None) or type(error).__name__
            run.fail(
                _("%(job)s stopped unexpectedly (%(cause)s). Try again, or tell your administrator.")
                % {"job": run.job, "cause": cause}
            )
