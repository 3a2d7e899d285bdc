"""Which workers and schedulers are alive. Each keeps touching a file in the folder that they all share."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from django.conf import settings

SCHEDULER = "scheduler"

logger = logging.getLogger(__name__)


@dataclass(frozen=True, order=True)
class Process:
    """A live worker or scheduler."""

    role: str  # a queue's name, or SCHEDULER
    host: str
    pid: int
    heard_at: datetime


def keep_doing(action: Callable[[], None], every_s: float) -> None:
    """Call `action` repeatedly in its own thread, where no long job or dead broker can delay it."""

    def repeat() -> None:
        while True:
            try:
                action()
            except Exception as error:  # such as a database that is restarting
                logger.warning("%s failed, and will be tried again: %r", action.__name__, error)
            time.sleep(every_s)

    threading.Thread(target=repeat, daemon=True).start()


def stay_present(role: str) -> None:
    """Show that this process is alive, by repeatedly touching a file in a folder that all share."""

    def touch_alive_file() -> None:
        (settings.HOME / "alive" / f"{role}@{socket.gethostname()}@{os.getpid()}").touch()

    keep_doing(touch_alive_file, settings.HEARTBEAT_S)


def present() -> list[Process]:
    """Return the processes with a recent heartbeat, and remove the files of the others."""
    processes = []
    for path in (settings.HOME / "alive").glob("*@*@*"):
        with suppress(FileNotFoundError):
            heard = path.stat().st_mtime
            if time.time() - heard > settings.SILENCE_S:
                path.unlink()
                continue
            role, host, pid = path.name.split("@")
            processes.append(Process(role, host, int(pid), datetime.fromtimestamp(heard, UTC)))
    return sorted(processes)
