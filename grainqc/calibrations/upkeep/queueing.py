from typing import Any, TypeVar

from django.db import transaction

from grainqc.accounts.models import User
from grainqc.jobs.models import Job
from grainqc.jobs.services import enqueue

Request = TypeVar("Request", bound=Any)


@transaction.atomic
def queue_request(request: Request, task: str, by: User | None) -> Request:
    """Store a record that has a `job`, and give it one on the training queue."""
    request.save()
    request.job = enqueue(task, request.pk, str(request), by, Job.Queue.TRAINING)
    request.save()
    return request
