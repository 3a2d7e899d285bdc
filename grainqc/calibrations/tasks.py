from grainqc.calibrations.services.comparisons import compare_versions
from grainqc.calibrations.services.corrections import correct_model
from grainqc.calibrations.services.first_model import train_first_models
from grainqc.calibrations.services.retraining import retrain
from grainqc.calibrations.services.revalidation import revalidate
from grainqc.calibrations.services.schedules import fire_schedules
from grainqc.calibrations.services.training import train_models
from grainqc.calibrations.services.transfers import transfer_model
from grainqc.celery import app
from grainqc.jobs.models import Task
from grainqc.jobs.services.worker import JobRun, job_task


@job_task(Task.TRAIN)
def train(attempt: JobRun) -> None:
    (transfer_model if attempt.job.subject.transfer_id else train_models)(attempt)


retraining = job_task(Task.RETRAIN)(retrain)
revalidation = job_task(Task.REVALIDATE)(revalidate)
compare = job_task(Task.COMPARE)(compare_versions)
correct = job_task(Task.CORRECT)(correct_model)
fire = app.task(fire_schedules, name="calibrations.fire_schedules")
train_first = app.task(train_first_models, name="calibrations.train_first")
