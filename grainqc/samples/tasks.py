from grainqc.jobs.services.worker import job_task
from grainqc.samples.services.imports import IMPORT_SHEET_TASK, PREVIEW_SHEET_TASK, run_sheet_job

preview_sheet = job_task(PREVIEW_SHEET_TASK)(run_sheet_job)
import_sheet = job_task(IMPORT_SHEET_TASK)(run_sheet_job)
