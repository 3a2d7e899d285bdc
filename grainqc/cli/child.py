"""A worker or the scheduler, as the embedded server runs it."""

import os
import sys
import threading
import warnings
from typing import Any

import psutil
from celery.exceptions import SecurityWarning
from celery.signals import worker_init, worker_process_init

from grainqc.celery import app
from grainqc.cli.supervisor import WARMED_ROLE


def main(role: str) -> None:
    _end_with_parent()
    warnings.simplefilter("ignore", SecurityWarning)  # it advises an option that `serve` does not have
    if role == "beat":
        app.start(["--quiet", "beat", "--loglevel=WARNING"])
        return
    if role == WARMED_ROLE:
        _report_when_ready()
    if role == "training":
        _lower_priority()  # a delivery's scans come first
    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.start(["--quiet", "worker", "--pool=solo", f"--queues={role}", f"--hostname={role}@%h", *alone])


def _lower_priority() -> None:
    if sys.platform == "win32":
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(10)


def _report_when_ready() -> None:
    """Write one line to the server's pipe after the warm-up. Any other output goes to stderr."""
    pipe = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def report(**_: Any) -> None:
        os.write(pipe, b"ready\n")

    # Connected only once the tasks are imported, so that it comes after their warm-up.
    worker_init.connect(lambda **_: worker_process_init.connect(report, weak=False), weak=False)


def _end_with_parent() -> None:
    """Exit when the pipe on stdin closes.

    The pipe is first moved off stdin. On Windows, NumPy's and SciPy's libraries look at stdin as they load,
    and would wait for the read to end (https://github.com/numpy/numpy/issues/24290).
    """
    pipe = os.dup(sys.stdin.fileno())
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())

    def wait() -> None:
        os.read(pipe, 1)
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()


if __name__ == "__main__":
    main(sys.argv[1])
