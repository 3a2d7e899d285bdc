from typing import Any

from celery.signals import beat_init

from grainqc.jobs.models import Task
from grainqc.jobs.services.maintenance import run_periodically
from grainqc.jobs.services.worker import job_task
from grainqc.samples.services.imports import run_sheet_job
from grainqc.samples.services.large_imports import revert_abandoned_imports, run_revert_job

preview_sheet = job_task(Task.PREVIEW_SHEET)(run_sheet_job)
import_sheet = job_task(Task.IMPORT_SHEET)(run_sheet_job)
revert_sheet = job_task(Task.REVERT_SHEET)(run_revert_job)


@beat_init.connect
def start_watching_imports(**_: Any) -> None:
    run_periodically(revert_abandoned_imports, 30)
