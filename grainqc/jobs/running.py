"""A worker's side of a job: claim it, show signs of life, and commit only while the claim holds."""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.db import DatabaseError, InterfaceError, OperationalError, connection, transaction
from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from grainqc.celery import app
from grainqc.jobs.models import Job

HEARTBEAT_S = 5
PROGRESS_EVERY_S = 0.3

logger = logging.getLogger(__name__)


class ClaimLostError(Exception):
    """The job was cancelled, or given to another worker."""


class Run:
    """One attempt at a job."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self._reported = 0.0

    def progress(self, fraction: float, step: str = "") -> None:
        if time.monotonic() - self._reported > PROGRESS_EVERY_S:
            self._reported = time.monotonic()
            self._update(progress=fraction, step=step[:200])

    @contextmanager
    def commit(self) -> Iterator[None]:
        """The transaction that stores the results. They and the job's end are kept together or not at all."""
        with transaction.atomic():
            self._update(status=Job.Status.DONE, progress=1, step="", finished_at=timezone.now())
            yield

    def fail(self, error: str) -> None:
        with suppress(ClaimLostError):
            self._update(status=Job.Status.FAILED, error=error, step="", finished_at=timezone.now())

    @contextmanager
    def heartbeat(self) -> Iterator[None]:
        ended = threading.Event()

        def beat() -> None:
            while not ended.wait(HEARTBEAT_S):
                with suppress(ClaimLostError, DatabaseError):
                    self._update()
                connection.close()

        threading.Thread(target=beat, daemon=True).start()
        try:
            yield
        finally:
            ended.set()

    def _update(self, **fields: Any) -> None:
        held = Job.objects.filter(pk=self.job.pk, claim=self.job.claim, status=Job.Status.RUNNING)
        if not held.update(heard_at=timezone.now(), **fields):
            raise ClaimLostError


def job_task(name: str) -> Callable[[Callable[[Run], None]], Any]:
    """Make a Celery task of a function that does a job and ends in `run.commit()`."""

    def register(work: Callable[[Run], None]) -> Any:
        def task(job_id: int) -> None:
            if run := _claim(job_id):
                _attempt(work, run)

        return app.task(task, name=name)

    return register


def run_queued_jobs() -> None:
    """Do in this process all the work that waits, and whatever that work asks for."""
    app.loader.import_default_modules()
    while job := Job.objects.filter(status=Job.Status.QUEUED).order_by("id").first():
        app.tasks[job.task].run(job.pk)


def _claim(job_id: int) -> Run | None:
    claim = uuid.uuid4()
    queued = Job.objects.filter(pk=job_id, status=Job.Status.QUEUED)
    queued.update(status=Job.Status.RUNNING, claim=claim, attempts=F("attempts") + 1, heard_at=timezone.now())
    job = Job.objects.filter(pk=job_id, claim=claim).first()
    return Run(job) if job else None


def _attempt(work: Callable[[Run], None], run: Run) -> None:
    try:
        with run.heartbeat():
            work(run)
    except ClaimLostError:
        logger.info("Job %s was taken from this worker.", run.job.pk)
    except BadInputError as error:
        run.fail(str(error))
    except (OperationalError, InterfaceError):
        logger.exception("Job %s lost the database; the sweep will queue it again.", run.job.pk)
    except Exception as error:
        logger.exception("Job %s failed.", run.job.pk)
        cause = error.strerror if isinstance(error, OSError) else type(error).__name__
        run.fail(
            _("%(job)s stopped unexpectedly (%(cause)s). The log has details.")
            % {"job": run.job, "cause": cause}
        )
