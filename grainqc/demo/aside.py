"""Building some of the demo's sections in a second process, which halves the wait on two cores."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

import django


def say(step: str) -> None:
    sys.stderr.write(f"{step}\n")  # in one piece, since both processes speak


@contextmanager
def building_aside(*sections: str) -> Iterator[None]:
    """These modules of the demo are built during the block, whose end waits for them."""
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
    for section in sections:
        import_module(f"grainqc.demo.{section}").build(say)


def _end_with_parent() -> None:
    """Or it would write into the next attempt at the set-up."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
