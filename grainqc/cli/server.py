"""The embedded server: one command that runs the web server, two workers and the scheduler."""

import os
import signal
import socket
import sys
import tempfile
import threading
import webbrowser
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from analysis.errors import BadInputError
from grainqc.cli.supervisor import WARMED_ROLE, await_warm_up, supervised
from grainqc.home import ensure_home, is_on_network_share

# A script's background job ignores SIGINT until it is handled. SIGBREAK is Windows' Ctrl-Break.
STOP_SIGNALS = signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGBREAK", signal.SIGTERM)
NETWORK_SHARE = """\
{path} is on a network share, where SQLite can lose or damage records. Move the lab to this computer's disk:
  1. grainqc backup lab.backup
  2. Set GRAINQC_HOME to an empty folder on this computer.{unset}
  3. grainqc restore lab.backup
A new lab needs only step 2. Other computers use the lab through their browsers, and need no share."""


class Listener(NamedTuple):
    socket: socket.socket
    url: str
    opens_browser: bool


def add_server_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=8000, help="default 8000; 0 takes any free one")
    parser.add_argument(
        "--host", default="127.0.0.1", help="the address to listen on; default: this computer only"
    )
    parser.add_argument(
        "--open", action="store_true", help="show the lab in the browser; if it is running, do only that"
    )


@contextmanager
def claim_lab(arguments: Namespace) -> Iterator[Listener]:
    """Bind the port, and check the lab's disk. Do it before any slow set-up, to report a problem at once."""
    home = ensure_home()
    with ExitStack() as held:
        try:
            held.enter_context(FileLock(home / "server.lock", blocking=False))
        except Timeout:
            if arguments.open:  # a second double click
                _show_running_lab(home / "server-url")
                sys.exit()
        else:
            (home / "server-url").unlink(missing_ok=True)
        listener = _bind_port(arguments)
        _refuse_network_share()
        yield listener


def _show_running_lab(url_file: Path) -> None:
    if url_file.exists():
        url = url_file.read_text("utf-8")
        print(f"GrainQC is already running at {url}")
        webbrowser.open(_first_page(url))
    else:
        print("GrainQC is already starting, in another window.")


def _first_page(url: str) -> str:
    """Return the link that creates the administrator while there is none, and else the home page's."""
    import django

    django.setup()
    from grainqc.cli.prepare import setup_link

    return setup_link(url) or url


def _bind_port(arguments: Namespace) -> Listener:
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
    return Listener(claimed, f"http://{host}:{claimed.getsockname()[1]}", arguments.open)


def _refuse_network_share() -> None:
    """SQLite's write-ahead log needs shared memory, which a share does not keep in step."""
    from django.conf import settings

    database = settings.DATABASES["default"]
    paths = [Path(str(database["NAME"]))] if str(database["ENGINE"]).endswith("sqlite3") else []
    if not settings.REDIS_URL:
        paths.append(settings.BROKER_FILE)
    if path := next(filter(is_on_network_share, paths), None):
        unset = " Unset DATABASE_URL." if os.environ.get("DATABASE_URL") else ""
        raise BadInputError(NETWORK_SHARE.format(path=path.parent, unset=unset))


def run_server(listener: Listener, notes: Sequence[str]) -> None:
    """Run the web server, workers and scheduler until Ctrl-C or SIGTERM. Print `notes` at the start."""
    from django.conf import settings
    from django.urls import get_resolver
    from waitress import create_server

    from grainqc.jobs.services.maintenance import create_broker
    from grainqc.wsgi import application

    for stop_signal in STOP_SIGNALS:
        signal.signal(stop_signal, signal.default_int_handler)
    # waitress spools each upload there, and the system's own folder may be small, or in memory.
    tempfile.tempdir = str(settings.FILE_UPLOAD_TEMP_DIR)
    create_broker()
    with supervised() as processes:
        get_resolver().check()  # imports every page now, and not during the first request
        await_warm_up(processes[WARMED_ROLE])
        server = create_server(
            application,
            sockets=[listener.socket],
            threads=8,
            recv_bytes=2**20,  # at the default 8 kB, receiving a cube takes longer than measuring it
            max_request_body_size=settings.MAX_UPLOAD_BYTES,
            clear_untrusted_proxy_headers=not settings.BEHIND_TLS,
        )
        (settings.HOME / "server-url").write_text(listener.url, "utf-8")
        print(
            f"GrainQC is at {listener.url}",
            *notes,
            f"Its data is in {settings.HOME}. Ctrl-C stops it.",
            sep="\n",
            flush=True,
        )
        if listener.opens_browser:  # in a thread, since opening some browsers returns only when they close
            threading.Thread(target=webbrowser.open, args=[_first_page(listener.url)], daemon=True).start()
        server.run()
