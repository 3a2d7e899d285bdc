"""A worker or the scheduler, as the embedded server runs it."""

import os
import sys
import threading
import warnings
from typing import Any

from celery.exceptions import SecurityWarning
from celery.signals import worker_init, worker_process_init

from grainqc.celery import app
from grainqc.cli.supervisor import WARMED_ROLE, YIELDING_ROLE


def main(role: str) -> None:
    _end_with_parent()
    warnings.simplefilter("ignore", SecurityWarning)  # it advises an option that `serve` does not have
    if role == "beat":
        app.start(["--quiet", "beat", "--loglevel=WARNING"])
        return
    if role == WARMED_ROLE:
        _report_when_ready()
    if role == YIELDING_ROLE and sys.platform != "win32":  # there, the parent has set the priority
        os.nice(10)
    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.start(["--quiet", "worker", "--pool=solo", f"--queues={role}", f"--hostname={role}@%h", *alone])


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
