"""The broker's health, and the upkeep that the embedded one, a SQLite file, needs."""

import sqlite3
from contextlib import closing

from django.conf import settings

from grainqc.celery import app
from grainqc.jobs.models import Job


def broker_answers() -> bool:
    try:
        with app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
    except Exception:  # each broker has errors of its own
        return False
    return True


def create_broker() -> None:
    """Create the SQLite broker's tables and queues. Call it first, or the workers race to do so."""
    if not settings.REDIS_URL:
        _execute_on_broker("PRAGMA journal_mode=WAL")
        with app.connection_for_write() as connection:
            for queue in Job.Queue.values:
                connection.default_channel.queue_declare(queue)


def prune_broker() -> None:
    """Delete delivered messages from the SQLite broker, which only marks them."""
    if not settings.REDIS_URL:
        _execute_on_broker("DELETE FROM kombu_message WHERE NOT visible")


def _execute_on_broker(statement: str) -> None:
    with closing(sqlite3.connect(settings.BROKER_FILE, timeout=30)) as broker, broker:
        broker.execute(statement)
