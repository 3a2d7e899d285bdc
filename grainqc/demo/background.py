"""Building some of the demo's sections in a second process, which halves the wait on two cores."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import django
from django.utils.module_loading import import_string


def print_step(step: str) -> None:
    sys.stderr.write(f"{step}\n")  # one write, so that the two processes' lines do not mix


@contextmanager
def build_in_background(*sections: str) -> Iterator[None]:
    """Build `sections` in a second process during the block, and wait for it at the end.

    Each is the dotted path of a function, since it can be imported only after Django is set up.
    """
    # Not a fork, which would share this process's database connections.
    builder = multiprocessing.get_context("spawn").Process(target=_build, args=sections, daemon=True)
    builder.start()
    yield
    builder.join()
    if builder.exitcode:
        raise RuntimeError("The demo could not be set up. The cause is above.")


def _build(*sections: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_end_with_parent, daemon=True).start()
    django.setup()
    from grainqc.demo.helpers import collect_own_jobs  # needs Django to be set up

    with collect_own_jobs():
        for section in sections:
            import_string(section)(print_step)


def _end_with_parent() -> None:
    """Exit when the parent does. Otherwise this process would write into the next set-up."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
