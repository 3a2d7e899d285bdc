"""On a lab's import path. Opening FILE crashes if FILE.poison exists, and hangs if FILE.stall exists."""

import resource
import signal
import sys
import threading
from pathlib import Path


def fail_like_a_bad_decoder(event, arguments):
    if event != "open":
        return
    if Path(f"{arguments[0]}.poison").exists():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.raise_signal(signal.SIGSEGV)
    if Path(f"{arguments[0]}.stall").exists():
        threading.Event().wait()


sys.addaudithook(fail_like_a_bad_decoder)
