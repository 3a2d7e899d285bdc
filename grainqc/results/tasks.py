from grainqc.calibrations.registry import PREDICT_BACKLOG
from grainqc.captures.revising import PREDICT, PREDICT_MEASURED
from grainqc.celery import app
from grainqc.jobs.running import job_task
from grainqc.results.monitoring.lookout import monitor_models
from grainqc.results.monitoring.shortlists import SHORTLIST, choose_samples
from grainqc.results.predicting import predict_backlog, predict_measured, predict_sample

sample = job_task(PREDICT)(predict_sample)
measured = job_task(PREDICT_MEASURED)(predict_measured)
backlog = job_task(PREDICT_BACKLOG)(predict_backlog)
shortlist = job_task(SHORTLIST)(choose_samples)
monitor = app.task(monitor_models, name="results.monitor")
