"""Keep the embedded server's workers and scheduler running. `child.py` is their side of it."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

ROLES = ("analysis", "training", "beat")
WARMED_ROLE = "analysis"
RESTART_AFTER_S, QUIET_WAIT_S = 1, 5

Process = subprocess.Popen[bytes]


@contextmanager
def supervised() -> Iterator[dict[str, Process]]:
    """Keep a process running for each role."""
    processes = {role: _start(role) for role in ROLES}
    stopping = threading.Event()

    def restart_ended() -> None:
        while not stopping.wait(RESTART_AFTER_S):
            for role, process in processes.items():
                if process.poll() is not None:
                    print(
                        f"The {role} process ended ({process.returncode}); starting another.", file=sys.stderr
                    )
                    processes[role] = _start(role)

    watcher = threading.Thread(target=restart_ended, daemon=True)
    watcher.start()
    try:
        yield processes
    finally:
        stopping.set()
        watcher.join()
        for process in processes.values():
            process.kill()  # a job that is cut short has committed nothing, and the sweep queues it again
            process.wait()


def await_warm_up(worker: Process) -> None:
    """Wait until the worker has compiled its code, so that the first upload does not wait for that.

    The worker writes a line when it is ready. It cannot close the pipe instead: on Windows, the virtual
    environment's launcher keeps it open.
    """
    assert worker.stdout
    reader = threading.Thread(target=worker.stdout.readline, daemon=True)
    reader.start()
    reader.join(QUIET_WAIT_S)
    if reader.is_alive():
        print("Preparing the analysis, which is slow at first.", file=sys.stderr)
    while reader.is_alive():
        time.sleep(0.05)  # on Windows, Ctrl-C interrupts a sleep, but not a read or a join


def _start(role: str) -> Process:
    """Start a child in its own process group, so that Ctrl-C does not reach it."""
    options: dict[str, Any]
    if sys.platform == "win32":
        options = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    else:  # not `setsid`: Linux would then give it an equal share of the CPU whatever its `nice`
        options = {"process_group": 0}
    packages = os.pathsep.join(filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")]))
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "grainqc.cli.child", role],
        stdin=subprocess.PIPE,  # it closes when this process ends in any way, and the child then ends too
        stdout=subprocess.PIPE if role == WARMED_ROLE else None,
        env={**os.environ, "PYTHONPATH": packages, "PYTHONIOENCODING": "utf-8"},
        **options,
    )
