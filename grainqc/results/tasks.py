from grainqc.calibrations.services.registry import PREDICT_BACKLOG
from grainqc.captures.services.captures import PREDICT_MEASURED_TASK, PREDICT_SAMPLE_TASK
from grainqc.celery import app
from grainqc.jobs.services.worker import job_task
from grainqc.results.services.poller import monitor_models
from grainqc.results.services.predictions import predict_backlog, predict_measured, predict_sample
from grainqc.results.services.shortlists import SHORTLIST, build_shortlist

sample = job_task(PREDICT_SAMPLE_TASK)(predict_sample)
measured = job_task(PREDICT_MEASURED_TASK)(predict_measured)
backlog = job_task(PREDICT_BACKLOG)(predict_backlog)
shortlist = job_task(SHORTLIST)(build_shortlist)
monitor = app.task(monitor_models, name="results.monitor")
