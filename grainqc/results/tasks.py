from grainqc.celery import app
from grainqc.jobs.models import Task
from grainqc.jobs.services.worker import job_task
from grainqc.results.services.poller import monitor_models
from grainqc.results.services.predictions import predict_backlog, predict_measured, predict_sample
from grainqc.results.services.shortlists import build_shortlist

sample = job_task(Task.PREDICT_SAMPLE)(predict_sample)
measured = job_task(Task.PREDICT_MEASURED)(predict_measured)
backlog = job_task(Task.PREDICT_BACKLOG)(predict_backlog)
shortlist = job_task(Task.SHORTLIST)(build_shortlist)
monitor = app.task(monitor_models, name="results.monitor")
