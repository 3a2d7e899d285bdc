"""The broker of `grainqc serve`: a Kombu transport that keeps its messages in one SQLite table.

An idle worker polls it twenty times a second, so a poll is one read that takes no write lock.
"""

import sqlite3
from functools import cached_property
from queue import Empty
from typing import Any

from django.conf import settings
from kombu.transport import virtual
from kombu.utils import json


def connect() -> sqlite3.Connection:
    """Open the broker's file, and create it if it is missing."""
    # Kombu's pool lends a channel to one thread at a time.
    database = sqlite3.connect(
        settings.BROKER_FILE, timeout=30, isolation_level=None, check_same_thread=False
    )
    database.executescript("""
        PRAGMA journal_mode=WAL;
        PRAGMA synchronous=NORMAL;
        CREATE TABLE IF NOT EXISTS message (id INTEGER PRIMARY KEY AUTOINCREMENT, queue TEXT, payload TEXT);
    """)
    return database


class Channel(virtual.Channel):
    @cached_property
    def database(self) -> sqlite3.Connection:
        return connect()

    def _put(self, queue: str, message: Any, **_: Any) -> None:
        self.database.execute("INSERT INTO message VALUES (NULL, ?, ?)", [queue, json.dumps(message)])

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        oldest = "SELECT id, payload FROM message WHERE queue = ? ORDER BY id LIMIT 1"
        for pk, payload in self.database.execute(oldest, [queue]).fetchall():
            if self.database.execute("DELETE FROM message WHERE id = ?", [pk]).rowcount:
                return json.loads(payload)
        raise Empty

    def _purge(self, queue: str) -> int:
        return self.database.execute("DELETE FROM message WHERE queue = ?", [queue]).rowcount

    def close(self) -> None:
        super().close()
        if "database" in vars(self):
            vars(self).pop("database").close()


class Transport(virtual.Transport):
    Channel = Channel
    driver_type, driver_name = "sql", "sqlite3"
    polling_interval = 0.05
    connection_errors = (*virtual.Transport.connection_errors, sqlite3.OperationalError)  # type: ignore[assignment]
