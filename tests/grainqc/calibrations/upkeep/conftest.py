import pytest

from tests.support.analyser import Analyser


@pytest.fixture
def analyser(manager, tmp_path):
    manager.user.email = "manager@lab.example"
    manager.user.save()
    return Analyser(manager, tmp_path)
