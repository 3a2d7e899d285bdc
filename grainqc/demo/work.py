"""Doing the demo's work at once, in this process."""

from pathlib import Path
from typing import Any

from analysis.extraction import File
from grainqc.calibrations.models import ModelVersion
from grainqc.calibrations.runs import start_training
from grainqc.captures.intake import take_one
from grainqc.captures.models import Capture
from grainqc.captures.uploads import Upload
from grainqc.common.roles import Role
from grainqc.demo.people import person
from grainqc.jobs.models import Job
from grainqc.jobs.running import run_queued_jobs
from grainqc.samples.models import Sample


def capture(pipeline: str, sample: Sample, paths: list[Path], **details: Any) -> Capture:
    upload = Upload(pipeline, [File(path.name, path) for path in paths], sample, **details)
    taken = take_one(upload, person(Role.TECHNICIAN)).capture
    assert taken
    finish_jobs()
    return Capture.objects.get(pk=taken.pk)


def train(pipeline: str, **wanted: Any) -> list[ModelVersion]:
    run = start_training(person(Role.TECHNICIAN), pipeline, **wanted)
    finish_jobs()
    return list(run.versions.order_by("id"))


def finish_jobs() -> None:
    run_queued_jobs()
    if failed := Job.objects.filter(status=Job.Status.FAILED).first():
        raise RuntimeError(f"The demo could not be set up. {failed}: {failed.error}")
