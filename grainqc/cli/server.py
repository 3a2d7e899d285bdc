"""The embedded server: one command that runs the web server, two workers and the scheduler."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from analysis.errors import BadInputError

ROLES = ("analysis", "training", "beat")
WARMED_ROLE = "analysis"
RESTART_AFTER_S, QUIET_WAIT_S = 1, 5


class Listener(NamedTuple):
    socket: socket.socket
    url: str


def add_address_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=8000, help="default 8000; 0 takes any free one")
    parser.add_argument(
        "--host", default="127.0.0.1", help="the address to listen on; default: this computer only"
    )


def bind_port(arguments: Namespace) -> Listener:
    """Bind the port. Call it before any slow set-up, so that a port in use is reported at once."""
    try:
        claimed = socket.socket()
        claimed.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name != "nt")
        claimed.bind((arguments.host, arguments.port))
    except (OSError, OverflowError) as error:
        raise BadInputError(
            f"Cannot listen on {arguments.host}:{arguments.port}: {error}. Try --port."
        ) from error
    host = socket.gethostname() if arguments.host == "0.0.0.0" else arguments.host
    os.environ["GRAINQC_HOSTS"] = ",".join(filter(None, [os.environ.get("GRAINQC_HOSTS"), host]))
    return Listener(claimed, f"http://{host}:{claimed.getsockname()[1]}")


def run_server(listener: Listener, notes: Sequence[str]) -> None:
    """Run the web server, workers and scheduler until Ctrl-C or SIGTERM. Print `notes` at the start."""
    from django.conf import settings
    from django.urls import get_resolver
    from waitress import create_server

    from grainqc.jobs.services.maintenance import create_broker
    from grainqc.wsgi import application

    for stop_signal in (signal.SIGINT, signal.SIGTERM):  # a script's background job ignores SIGINT
        signal.signal(stop_signal, signal.default_int_handler)
    # waitress spools each upload there, and the system's own folder may be small, or in memory.
    tempfile.tempdir = str(settings.FILE_UPLOAD_TEMP_DIR)
    create_broker()
    with _supervised(ROLES) as processes:
        get_resolver().check()  # imports every page now, and not during the first request
        _await_warm_up(processes[WARMED_ROLE])
        server = create_server(
            application,
            sockets=[listener.socket],
            threads=8,
            recv_bytes=2**20,  # at the default 8 kB, receiving a cube takes longer than measuring it
            max_request_body_size=settings.MAX_UPLOAD_BYTES,
            clear_untrusted_proxy_headers=not settings.BEHIND_TLS,
        )
        print(
            f"GrainQC is at {listener.url}",
            *notes,
            f"Its data is in {settings.HOME}. Ctrl-C stops it.",
            sep="\n",
            flush=True,
        )
        server.run()


def _await_warm_up(worker: subprocess.Popen[bytes]) -> None:
    """Wait until the worker has compiled its code, so that the first upload does not wait for that.

    The worker closes its pipe when it is ready, or has ended.
    """
    assert worker.stdout
    notice = threading.Timer(
        QUIET_WAIT_S, sys.stderr.write, ["Preparing the analysis, which is slow at first.\n"]
    )
    notice.start()
    try:
        worker.stdout.read()
    finally:
        notice.cancel()


@contextmanager
def _supervised(roles: Sequence[str]) -> Iterator[dict[str, subprocess.Popen[bytes]]]:
    """Keep a process running for each role."""
    processes = {role: _start(role) for role in roles}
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


def _start(role: str) -> subprocess.Popen[bytes]:
    packages = os.pathsep.join(filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")]))
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "grainqc.cli.child", role],
        stdin=subprocess.PIPE,  # it closes when this process ends in any way, and the child then ends too
        stdout=subprocess.PIPE if role == WARMED_ROLE else None,
        env={**os.environ, "PYTHONPATH": packages},
        # Its own process group, so that Ctrl-C does not reach it. Not `setsid`: Linux would then give it
        # an equal share of the CPU whatever its `nice`.
        process_group=0,
    )
