from django.db import transaction

from grainqc.accounts.models import User
from grainqc.captures.revising import queue_prediction
from grainqc.jobs.models import Job
from grainqc.samples.lock import hold_sample
from grainqc.samples.models import Sample


@transaction.atomic
def predict_again(sample: Sample, by: User) -> Job:
    """Queue a job that predicts the sample with the models that are active now."""
    return queue_prediction(hold_sample(sample.pk), by)
