"""The Celery task that runs jobs, and the background threads of the workers and the scheduler."""

from typing import Any

from celery.signals import beat_init, worker_process_init
from django.conf import settings

from grainqc.celery import app
from grainqc.common.storage import clear_stale_scratch
from grainqc.jobs.models import Job, Task
from grainqc.jobs.selectors import SCHEDULER
from grainqc.jobs.services.mail import run_mail_job
from grainqc.jobs.services.maintenance import (
    run_periodically,
    start_process_heartbeat,
    sweep_jobs,
)
from grainqc.jobs.services.queueing import WORK_TASK, wake_worker
from grainqc.jobs.services.worker import job_task, run_next_job

deliver_mail = job_task(Task.MAIL)(run_mail_job)


@app.task(
    name=WORK_TASK, acks_late=True
)  # a busy worker then reserves no message that an idle one could take
def work(queue: str) -> None:
    """Run the oldest job of `queue`."""
    if run_next_job(queue) and Job.objects.filter(status=Job.Status.QUEUED, queue=queue).exists():
        wake_worker(queue)  # so one message empties the queue, even if all the others were lost


def served_queues() -> list[str]:
    return list(app.amqp.queues.consume_from)


@worker_process_init.connect
def start_worker_heartbeats(**_: Any) -> None:
    for queue in served_queues():
        start_process_heartbeat(queue)


@beat_init.connect
def start_maintenance(**_: Any) -> None:
    """Start the scheduler's maintenance threads.

    As a task, the sweep would wait behind the very job that is stuck or kills its worker.
    """
    start_process_heartbeat(SCHEDULER)
    run_periodically(sweep_jobs, settings.HEARTBEAT_S)
    run_periodically(clear_stale_scratch, 3600)
