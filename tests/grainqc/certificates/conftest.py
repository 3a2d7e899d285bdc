import pytest

from grainqc.calibrations.models import ModelVersion
from tests.support.deliveries import Deliveries


@pytest.fixture
def lab(technician, manager):
    return Deliveries(technician, manager)


@pytest.fixture
def kernel_model(technician, manager, scans, new_sample, work):
    """An active model of good kernels and halves."""
    for number in range(3):
        scans.label(scans.add(new_sample(f"reference-{number}"), {"good": 25, "halves": 12}))
    technician.send("/api/training-runs/", {"pipeline": "kernels"})
    work()
    manager.send(f"/api/models/{(model := ModelVersion.objects.get()).pk}/activate/")
    return model
