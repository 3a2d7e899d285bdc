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
    role: str  # a queue's name, or SCHEDULER
    host: str
    pid: int
    heard_at: datetime


def keep_doing(chore: Callable[[], None], every_s: float) -> None:
    """In a thread of its own, so that neither a long job nor a broker that is down holds it up."""

    def repeat() -> None:
        while True:
            try:
                chore()
            except Exception as error:  # such as a database that is restarting
                logger.warning("%s failed, and will be tried again: %r", chore.__name__, error)
            time.sleep(every_s)

    threading.Thread(target=repeat, daemon=True).start()


def stay_present(role: str) -> None:
    def show_life() -> None:
        (settings.HOME / "alive" / f"{role}@{socket.gethostname()}@{os.getpid()}").touch()

    keep_doing(show_life, settings.HEARTBEAT_S)


def present() -> list[Process]:
    """Those heard from lately. The others' files are removed."""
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
