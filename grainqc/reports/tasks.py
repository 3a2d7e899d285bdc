from grainqc.celery import app
from grainqc.jobs.models import Task
from grainqc.jobs.services.worker import job_task
from grainqc.reports.services.blocks import store_certificate_blocks
from grainqc.reports.services.sending import build_and_mail_report, queue_due_reports

BLOCKS_AT_ONCE = 50  # a few seconds, so that scans do not wait while an upgraded lab catches up

send_report = job_task(Task.SEND_REPORT)(build_and_mail_report)


@app.task(name="reports.queue_due")
def keep_up() -> None:
    queue_due_reports()
    store_certificate_blocks(BLOCKS_AT_ONCE)
