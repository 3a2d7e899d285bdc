"""The Celery task that runs jobs, and the background threads of the workers and the scheduler."""

from typing import Any

from celery.signals import beat_init, worker_process_init
from django.conf import settings
from django.db import close_old_connections

from grainqc.celery import app
from grainqc.common.disk import clear_stale_scratch
from grainqc.jobs.broker import prune_broker
from grainqc.jobs.mail import deliver
from grainqc.jobs.models import Job
from grainqc.jobs.presence import SCHEDULER, keep_doing, stay_present
from grainqc.jobs.running import job_task, run_next_job
from grainqc.jobs.services import WORK, wake_worker
from grainqc.jobs.sweep import sweep

deliver_mail = job_task("jobs.mail")(deliver)


@app.task(name=WORK, acks_late=True)  # a busy worker then reserves no message that an idle one could take
def work(queue: str) -> None:
    """Run the oldest job of `queue`."""
    if run_next_job(queue) and Job.objects.filter(status=Job.Status.QUEUED, queue=queue).exists():
        wake_worker(queue)  # so one message empties the queue, even if all the others were lost


def served_queues() -> list[str]:
    return list(app.amqp.queues.consume_from)


@worker_process_init.connect
def start_worker_heartbeats(**_: Any) -> None:
    for queue in served_queues():
        stay_present(queue)


@beat_init.connect
def start_maintenance(**_: Any) -> None:
    """Start the scheduler's maintenance threads.

    As a task, the sweep would wait behind the very job that is stuck or kills its worker.
    """

    def run_sweep() -> None:
        close_old_connections()
        sweep()

    stay_present(SCHEDULER)
    keep_doing(run_sweep, settings.HEARTBEAT_S)
    keep_doing(prune_broker, 60)
    keep_doing(clear_stale_scratch, 3600)
