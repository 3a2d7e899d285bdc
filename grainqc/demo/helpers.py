"""What the demo's sections share: its users, and uploads and training that run at once in this process."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.db.models.signals import post_save

from analysis.extraction import File
from grainqc.accounts.models import User
from grainqc.calibrations.models import ModelVersion
from grainqc.calibrations.services.training import start_training
from grainqc.captures.models import Capture
from grainqc.captures.services.upload_planning import Upload
from grainqc.captures.services.uploads import upload_capture
from grainqc.common.roles import Role
from grainqc.home import read_or_create_secret
from grainqc.jobs.models import Job
from grainqc.jobs.services.worker import run_job
from grainqc.samples.models import Sample

DEMO_USERNAMES = (Role.TECHNICIAN.value, Role.MANAGER.value, Role.ADMINISTRATOR.value)


def demo_password() -> str:
    return read_or_create_secret(settings.HOME / "demo-password", 9)


def create_demo_users() -> None:
    """Create a user for each of DEMO_USERNAMES, all with the demo's password."""
    password = make_password(demo_password())
    for role in DEMO_USERNAMES:
        User.objects.create(username=role, name=f"Demo {role}", role=role, password=password)


def demo_logins() -> list[str]:
    """Return the lines that say how to log in. A restored demo keeps the password that it had."""
    user = User.objects.filter(username__in=DEMO_USERNAMES).first()
    known = user and user.check_password(demo_password())
    password = demo_password() if known else "(the password that it had before)"
    return [f"  {username} / {password}" for username in DEMO_USERNAMES]


def demo_user(role: Role) -> User:
    return User.objects.get(username=role)


_own_jobs: deque[Job] = deque()


@contextmanager
def collect_own_jobs() -> Iterator[None]:
    """Remember the jobs that this process queues during the block, for `run_own_jobs`."""

    def remember(instance: Job, **_: Any) -> None:
        _own_jobs.append(instance)

    post_save.connect(remember, sender=Job)
    try:
        yield
    finally:
        post_save.disconnect(remember, sender=Job)
        _own_jobs.clear()


def upload_and_measure(pipeline: str, sample: Sample, paths: list[Path], **details: Any) -> Capture:
    """Upload files to a sample, run the jobs that follow, and return the measured capture."""
    upload = Upload(pipeline, [File(path.name, path) for path in paths], sample, **details)
    taken = upload_capture(upload, demo_user(Role.TECHNICIAN)).capture
    assert taken
    run_own_jobs()
    return Capture.objects.get(pk=taken.pk)


def train_now(pipeline: str, **wanted: Any) -> list[ModelVersion]:
    """Start a training run, run it now, and return its model versions."""
    run = start_training(demo_user(Role.TECHNICIAN), pipeline, **wanted)
    run_own_jobs()
    return list(run.versions.order_by("id"))


def run_own_jobs() -> None:
    """Run the jobs that this process queued, but not those of the demo's other process."""
    while _own_jobs:
        run_job(_own_jobs.popleft())
    if failed := Job.objects.filter(status=Job.Status.FAILED).first():
        raise RuntimeError(f"The demo could not be set up. {failed}: {failed.error}")
