from grainqc.calibrations.services.comparisons import COMPARE, compare_versions
from grainqc.calibrations.services.corrections import CORRECT, correct_model
from grainqc.calibrations.services.retraining import retrain
from grainqc.calibrations.services.schedules import RETRAIN, fire_schedules
from grainqc.calibrations.services.training import TRAIN, train_models
from grainqc.celery import app
from grainqc.jobs.services.worker import job_task

train = job_task(TRAIN)(train_models)
retraining = job_task(RETRAIN)(retrain)
compare = job_task(COMPARE)(compare_versions)
correct = job_task(CORRECT)(correct_model)
fire = app.task(fire_schedules, name="calibrations.fire_schedules")
