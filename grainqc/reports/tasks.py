from grainqc.celery import app
from grainqc.jobs.running import job_task
from grainqc.reports.sending import make_and_mail, queue_due_reports

send_report = job_task("reports.send")(make_and_mail)
queue_due = app.task(queue_due_reports, name="reports.queue_due")
