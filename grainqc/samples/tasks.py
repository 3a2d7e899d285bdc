from grainqc.jobs.models import Task
from grainqc.jobs.services.worker import job_task
from grainqc.samples.services.imports import run_sheet_job

preview_sheet = job_task(Task.PREVIEW_SHEET)(run_sheet_job)
import_sheet = job_task(Task.IMPORT_SHEET)(run_sheet_job)
