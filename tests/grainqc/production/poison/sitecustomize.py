"""On a lab's import path. If FILE.poison exists, opening FILE crashes the process, as a bad decoder would."""

import resource
import signal
import sys
from pathlib import Path


def crash_on_poison(event, arguments):
    if event == "open" and Path(f"{arguments[0]}.poison").exists():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.raise_signal(signal.SIGSEGV)


sys.addaudithook(crash_on_poison)
