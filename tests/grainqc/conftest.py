"""A real database with the presets, a fixed cast of users, and jobs that run when a test says so."""

import atexit
import os
import shutil
import tempfile

import django
import pytest
from django.core.management.color import no_style
from django.db import connection
from filelock import FileLock

os.environ["DJANGO_SETTINGS_MODULE"] = "grainqc.settings"
os.environ["EMAIL_URL"] = ""  # no test may write to a real lab's server
os.environ["GRAINQC_HOME"] = tempfile.mkdtemp(prefix="grainqc-test-")
atexit.register(shutil.rmtree, os.environ["GRAINQC_HOME"], ignore_errors=True)
django.setup()

from grainqc.accounts.models import User
from grainqc.calibrations.models import ModelVersion
from grainqc.captures.models import Capture, Extraction
from grainqc.celery import app
from grainqc.common.records import save_record
from grainqc.jobs.services.worker import run_queued_jobs
from grainqc.samples.models import Crop, Lot, Sample
from tests.support.analyser import Analyser
from tests.support.live import LiveLab, embedded_environment
from tests.support.mail import mail_server
from tests.support.people import Person
from tests.support.scans import Scans

app.loader.import_default_modules()  # as a worker does, so that no test depends on an earlier one for it


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    # Test processes that inherited it would load the settings before this file, and so share one home.
    del os.environ["DJANGO_SETTINGS_MODULE"]


@pytest.fixture(autouse=True)
def same_ids_in_every_run(request):
    """Audit picks are drawn from ids, so a test must not get other ids after other tests."""
    if "db" not in request.fixturenames:
        return
    request.getfixturevalue("db")
    models, ops = (Lot, Sample, Capture, Extraction), connection.ops
    if connection.vendor == "sqlite":
        statements = ops.sequence_reset_by_name_sql(no_style(), [{"table": m._meta.db_table} for m in models])
    else:
        statements = ops.sequence_reset_sql(no_style(), models)
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)


@pytest.fixture
def person(db, settings):
    """`person("manager")` is a logged-in client, whose `user` has that role."""
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    return lambda role, name="": Person(
        User.objects.get_or_create(username=name or role, role=role, password="!")[0]
    )


@pytest.fixture
def viewer(person):
    return person("viewer")


@pytest.fixture
def technician(person):
    return person("technician")


@pytest.fixture
def manager(person):
    return person("manager")


@pytest.fixture
def administrator(person):
    return person("administrator")


@pytest.fixture
def work(db):
    """Call it to do what the workers would."""
    return run_queued_jobs


@pytest.fixture
def mailbox(settings):
    """The lab's mail server. After `work()`, its `messages` are what was sent."""
    with mail_server() as server:
        settings.EMAIL_URL, settings.EMAIL_HOST, settings.EMAIL_PORT = server.url, "127.0.0.1", server.port
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        yield server


@pytest.fixture
def new_sample(db):
    return lambda code, **fields: save_record(Sample(code=code, **fields))


@pytest.fixture
def sample(new_sample):
    return new_sample("S-1")


@pytest.fixture
def classes(db):
    """The id of each of barley's defect classes, by name."""
    return dict(Crop.objects.get(name="Barley").defect_classes.values_list("name", "id"))


@pytest.fixture
def scans(technician, classes, tmp_path):
    return Scans(technician, classes, tmp_path)


@pytest.fixture
def analyser(manager, tmp_path):
    return Analyser(manager, tmp_path)


@pytest.fixture
def kernel_model(technician, manager, scans, new_sample, work):
    """An active model of good kernels and halves."""
    for number in range(3):
        scans.label(scans.add(new_sample(f"reference-{number}"), {"good": 25, "halves": 12}))
    technician.send("/api/training-runs/", {"pipeline": "kernels"})
    work()
    manager.send(f"/api/models/{(model := ModelVersion.objects.get()).pk}/activate/")
    return model


@pytest.fixture(scope="session")
def demo_home(tmp_path_factory):
    """As `grainqc demo` leaves it. It is set up once, however many processes run the tests."""
    own = tmp_path_factory.getbasetemp()
    home = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "demo"
    home.mkdir(exist_ok=True)
    with FileLock(home.with_suffix(".lock")):
        if not (home / "tour.json").exists():
            with LiveLab(home, embedded_environment(home)).serving("demo"):
                pass
    return home
