from grainqc.calibrations.runs import TRAIN
from grainqc.calibrations.training import train_models
from grainqc.calibrations.upkeep.comparing import COMPARE, compare_versions
from grainqc.calibrations.upkeep.correcting import CORRECT, correct_model
from grainqc.calibrations.upkeep.retraining import retrain
from grainqc.calibrations.upkeep.schedules import RETRAIN, fire_schedules
from grainqc.celery import app
from grainqc.jobs.running import job_task

train = job_task(TRAIN)(train_models)
retraining = job_task(RETRAIN)(retrain)
compare = job_task(COMPARE)(compare_versions)
correct = job_task(CORRECT)(correct_model)
fire = app.task(fire_schedules, name="calibrations.fire_schedules")
