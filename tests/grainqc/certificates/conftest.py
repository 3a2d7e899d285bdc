import pytest

from tests.support.deliveries import Deliveries


@pytest.fixture
def lab(technician, manager):
    return Deliveries(technician, manager)
