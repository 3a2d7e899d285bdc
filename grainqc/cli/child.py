"""A worker or the scheduler, as the embedded server runs it."""

import os
import sys
import threading
import warnings

from celery.exceptions import SecurityWarning

from grainqc.celery import app


def main(role: str) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    warnings.simplefilter("ignore", SecurityWarning)  # it advises an option that `serve` does not have
    if role == "beat":
        app.start(["--quiet", "beat", "--loglevel=WARNING"])
        return
    if role == "training" and hasattr(os, "nice"):
        os.nice(5)  # training gives way to a waiting truck
    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.start(["--quiet", "worker", "--pool=solo", f"--queues={role}", f"--hostname={role}@%h", *alone])


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1])
