from grainqc.celery import app
from grainqc.jobs.models import Task
from grainqc.jobs.services.worker import job_task
from grainqc.reports.services import build_and_mail_report, queue_due_reports

send_report = job_task(Task.SEND_REPORT)(build_and_mail_report)
queue_due = app.task(queue_due_reports, name="reports.queue_due")
