from grainqc.calibrations.registry import PREDICT_BACKLOG
from grainqc.captures.revising import PREDICT, PREDICT_MEASURED
from grainqc.jobs.running import job_task
from grainqc.results.predicting import predict_backlog, predict_measured, predict_sample

sample = job_task(PREDICT)(predict_sample)
measured = job_task(PREDICT_MEASURED)(predict_measured)
backlog = job_task(PREDICT_BACKLOG)(predict_backlog)
