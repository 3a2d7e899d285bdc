"""Opening the database, for the commands that need it."""

from collections.abc import Iterator
from contextlib import contextmanager

import django
from django.core.management import call_command
from django.db import OperationalError

from analysis.errors import BadInputError


def open_database() -> None:
    """Start Django, and create or upgrade the database. Models can be imported afterwards."""
    django.setup()
    from grainqc.common.apps import has_unapplied_migrations
    from grainqc.samples.models import Lab

    with database_errors():
        if has_unapplied_migrations() or not Lab.objects.exists():
            call_command("migrate", verbosity=0)


@contextmanager
def database_errors() -> Iterator[None]:
    """Turn a database that cannot be reached or used into a one-line error."""
    try:
        yield
    except OperationalError as error:
        raise BadInputError(f"The database cannot be used: {str(error).splitlines()[0]}") from error
