from grainqc.jobs.running import job_task
from grainqc.samples.imports.services import COMMIT, PREVIEW, work_on_sheet

preview_sheet = job_task(PREVIEW)(work_on_sheet)
import_sheet = job_task(COMMIT)(work_on_sheet)
