"""A worker or the scheduler, as the embedded server runs it."""

import os
import sys
import threading
import warnings
from typing import Any

from celery.exceptions import SecurityWarning
from celery.signals import worker_init, worker_process_init

from grainqc.celery import app


def main(role: str) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    warnings.simplefilter("ignore", SecurityWarning)  # it advises an option that `serve` does not have
    if role == "beat":
        app.start(["--quiet", "beat", "--loglevel=WARNING"])
        return
    # Connected only once the tasks are imported, so that it comes after their warm-up.
    worker_init.connect(lambda **_: worker_process_init.connect(_report_ready), weak=False)
    if role == "training" and hasattr(os, "nice"):
        os.nice(10)  # measuring a delivery's scans takes priority over training
    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.start(["--quiet", "worker", "--pool=solo", f"--queues={role}", f"--hostname={role}@%h", *alone])


def _report_ready(**_: Any) -> None:
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # closes the pipe that the server waits on


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1])
