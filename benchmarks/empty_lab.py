"""A new lab's database, for benchmarks that call the services."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import django
from django.db import connection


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
