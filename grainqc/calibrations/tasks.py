from grainqc.calibrations.runs import TRAIN
from grainqc.calibrations.training import train_models
from grainqc.jobs.running import job_task

train = job_task(TRAIN)(train_models)
