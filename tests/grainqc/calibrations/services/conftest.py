import pytest


@pytest.fixture
def analyser(analyser, manager):
    manager.user.email = "manager@lab.example"
    manager.user.save()
    return analyser
