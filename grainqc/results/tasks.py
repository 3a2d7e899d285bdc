from grainqc.calibrations.registry import PREDICT_BACKLOG
from grainqc.captures.revising import PREDICT
from grainqc.jobs.running import job_task
from grainqc.results.predicting import predict_backlog, predict_sample

sample = job_task(PREDICT)(predict_sample)
backlog = job_task(PREDICT_BACKLOG)(predict_backlog)
