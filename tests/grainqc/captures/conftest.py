import pytest
from django.conf import settings

from grainqc.captures.models import Capture, CaptureFile, Extraction, Instrument
from grainqc.jobs.models import Job
from grainqc.samples.models import Crop, Sample


@pytest.fixture
def rice(db):
    return Crop.objects.get(name="Rice").pk


@pytest.fixture
def edit(technician, work):
    def edit_and_measure(capture, **fields):
        technician.send(f"/api/captures/{capture.pk}/", fields, "patch")
        work()
        return Capture.objects.get(pk=capture.pk)

    return edit_and_measure


@pytest.fixture
def fx17(db):
    return Instrument.objects.get(name="Specim FX17")


@pytest.fixture
def everything_stored(db):
    """Call it before and after, to show that a refusal left nothing behind."""
    return lambda: (
        [model.objects.count() for model in (Sample, Capture, CaptureFile, Extraction, Job)],
        sorted((settings.HOME / "files").glob("*/*")),
    )
