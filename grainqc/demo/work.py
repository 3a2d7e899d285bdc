"""Doing the demo's work at once, in this process."""

from collections import deque
from pathlib import Path
from typing import Any

from django.db.models.signals import post_save
from django.dispatch import receiver

from analysis.extraction import File
from grainqc.calibrations.models import ModelVersion
from grainqc.calibrations.runs import start_training
from grainqc.captures.intake import take_one
from grainqc.captures.models import Capture
from grainqc.captures.uploads import Upload
from grainqc.common.roles import Role
from grainqc.demo.people import person
from grainqc.jobs.models import Job
from grainqc.jobs.running import run_job
from grainqc.samples.models import Sample

_own_jobs: deque[Job] = deque()


@receiver(post_save, sender=Job)
def _remember_job(instance: Job, **_: Any) -> None:
    _own_jobs.append(instance)


def capture(pipeline: str, sample: Sample, paths: list[Path], **details: Any) -> Capture:
    """Upload files to a sample, run the jobs that follow, and return the measured capture."""
    upload = Upload(pipeline, [File(path.name, path) for path in paths], sample, **details)
    taken = take_one(upload, person(Role.TECHNICIAN)).capture
    assert taken
    finish_jobs()
    return Capture.objects.get(pk=taken.pk)


def train(pipeline: str, **wanted: Any) -> list[ModelVersion]:
    """Start a training run, run it now, and return its model versions."""
    run = start_training(person(Role.TECHNICIAN), pipeline, **wanted)
    finish_jobs()
    return list(run.versions.order_by("id"))


def finish_jobs() -> None:
    """Run the jobs that this process queued, but not those of the demo's other process."""
    while _own_jobs:
        run_job(_own_jobs.popleft())
    if failed := Job.objects.filter(status=Job.Status.FAILED).first():
        raise RuntimeError(f"The demo could not be set up. {failed}: {failed.error}")
