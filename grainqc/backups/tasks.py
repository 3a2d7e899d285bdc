"""The backup job, and the scheduler's threads for backups and the clean-up."""

from typing import Any

from celery.signals import beat_init

from grainqc.backups.services.cleanup import keep_house
from grainqc.backups.services.schedules import queue_due_backups, run_backup_job
from grainqc.jobs.models import Task
from grainqc.jobs.services.maintenance import run_periodically
from grainqc.jobs.services.worker import job_task

back_up = job_task(Task.BACK_UP)(run_backup_job)


@beat_init.connect
def start_backups_and_cleanup(**_: Any) -> None:
    run_periodically(queue_due_backups, 20)
    run_periodically(keep_house, 3600)
