"""Code that is named in a string, where no linter would notice a rename."""

import ast
import pkgutil
from pathlib import Path

import pytest
from django.apps import apps

from grainqc.celery import app
from grainqc.demo.build import BACKGROUND_SECTIONS
from grainqc.jobs.models import Task
from grainqc.jobs.services.queueing import WORK_TASK
from grainqc.jobs.services.worker import _WORK

ROOT = Path(__file__).parents[2]


def lazy_paths():
    for source in [*ROOT.glob("analysis/**/*.py"), *ROOT.glob("grainqc/**/*.py")]:
        for node in ast.walk(ast.parse(source.read_bytes())):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Lazy":
                yield ast.literal_eval(node.args[0])


def test_every_lazy_path_names_something_callable():
    paths = set(lazy_paths())
    assert len(paths) > 30
    assert [path for path in (*paths, *BACKGROUND_SECTIONS) if not callable(pkgutil.resolve_name(path))] == []


def test_every_task_has_a_function_and_every_function_a_task():
    assert set(_WORK) == set(Task)


@pytest.mark.parametrize("task", Task)
def test_every_task_names_the_model_of_its_subject(task):
    assert apps.get_model(task.subject_model)._meta.label == task.subject_model


def test_every_task_that_celery_is_sent_exists():
    assert {WORK_TASK, *(entry["task"] for entry in app.conf.beat_schedule.values())} <= set(app.tasks)
