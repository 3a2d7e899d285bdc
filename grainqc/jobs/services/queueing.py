"""Queue, cancel and retry jobs, and wake the workers."""

import logging
import time
from functools import partial
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from grainqc.accounts.models import User
from grainqc.celery import app
from grainqc.common.errors import ConflictError
from grainqc.jobs.models import Job, Task

Requested = TypeVar("Requested", bound=Any)

WORK_TASK = "jobs.work"
BROKER_BACKOFF_S = 5

logger = logging.getLogger(__name__)
_broker_backoff_until = 0.0


def enqueue(task: str, subject_id: int, title: str, by: User | None, queue: str = Job.Queue.ANALYSIS) -> Job:
    """Queue a `Task` on the record with id `subject_id`, and wake a worker once the transaction commits."""
    job = Job.objects.create(
        task=task,
        subject_id=subject_id,
        title=title[:400],
        queue=queue,
        requested_by=by,
        heard_at=timezone.now(),
    )
    transaction.on_commit(partial(wake_worker, queue))
    return job


@transaction.atomic
def save_and_enqueue(request: Requested, task: Task, by: User | None) -> Requested:
    """Save a record that has a `job` field, and give it a new job on the training queue."""
    request.save()
    request.job = enqueue(task, request.pk, str(request), by, Job.Queue.TRAINING)
    request.save()
    return request


def wake_worker(queue: str) -> None:
    """Send a wake-up message to `queue`. It names no job, so losing or repeating it does no harm."""
    global _broker_backoff_until
    if time.monotonic() < _broker_backoff_until:
        return  # or a batch would wait for a dead broker once for each of its captures
    try:
        app.send_task(WORK_TASK, [str(queue)], queue=queue)
    except Exception as error:  # each broker has errors of its own, and none may fail a committed request
        _broker_backoff_until = time.monotonic() + BROKER_BACKOFF_S
        logger.warning("The broker took no message (%s); the sweep will send another.", error)


def cancel_job(job: Job, by: User) -> None:
    job.cancelling_role.require(by)
    if not cancel_jobs(Job.objects.filter(pk=job.pk), by):
        raise ConflictError(_("This job has already ended."))
    job.refresh_from_db()


def cancel_jobs(jobs: QuerySet[Job], by: User) -> int:
    """Cancel those of the jobs that are unfinished, and return how many there were."""
    ended = {"claim": None, "error": _("Cancelled by %s.") % by, "finished_at": timezone.now()}
    return jobs.filter(status__in=Job.UNFINISHED).update(status=Job.Status.FAILED, **ended)


def retry_job(job: Job) -> None:
    failed = Job.objects.filter(pk=job.pk, status=Job.Status.FAILED)
    fresh = {"attempts": 0, "progress": 0, "step": "", "error": "", "finished_at": None}
    if not failed.update(status=Job.Status.QUEUED, heard_at=timezone.now(), **fresh):
        raise ConflictError(_("Only a failed job can be tried again."))
    job.refresh_from_db()
    transaction.on_commit(partial(wake_worker, job.queue))
