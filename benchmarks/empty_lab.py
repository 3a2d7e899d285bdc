"""New labs for the benchmarks: a database to call the services on, or a running server."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import django
from django.conf import settings
from django.db import connection
from django.test import Client

from tests.support.live import LiveLab, live_lab


@contextmanager
def empty_lab() -> Iterator[Path]:
    """In a temporary folder; with DATABASE_URL, in a test database of its own on that server."""
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"GRAINQC_HOME": home, "DJANGO_SETTINGS_MODULE": "grainqc.settings"}
        django.setup()
        if connection.vendor == "sqlite":
            connection.settings_dict["TEST"]["NAME"] = f"{home}/benchmark.sqlite3"
        real_name = connection.settings_dict["NAME"]
        connection.creation.create_test_db(verbosity=0, serialize=False)
        try:
            yield Path(home)
        finally:
            connection.creation.destroy_test_db(real_name, verbosity=0)


@contextmanager
def serving_lab() -> Iterator[LiveLab]:
    """With real workers, and a user in each role. It has only just said that it is serving."""
    settings.configure()  # for Django's multipart encoder
    with tempfile.TemporaryDirectory() as home, live_lab(Path(home)) as lab:
        lab.succeed("prepare")
        lab.add_users()
        with lab.serving():
            yield lab


def logged_in(user: Any) -> Client:
    client = Client(headers={"host": "localhost"})
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return client
