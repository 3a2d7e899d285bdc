"""A lab as it runs on a Windows PC: in a console of its own, started by `run.py` or by a double click."""

import re
import subprocess
import sys
import uuid
from contextlib import contextmanager, suppress

import psutil
import pytest
from django.conf import settings

from tests.support.live import ROOT, LiveLab, embedded_environment, is_alive, wait_for

if not settings.configured:
    settings.configure()  # Django encodes the uploads

PRESS_CTRL_C = """
import ctypes, sys
console = ctypes.windll.kernel32
console.FreeConsole()
assert console.AttachConsole(int(sys.argv[1]))
console.SetConsoleCtrlHandler(None, True)
assert console.GenerateConsoleCtrlEvent(0, 0)
"""


class WindowsLab(LiveLab):
    def __init__(self, folder):
        home = folder / "Dane słodowni 大麦"  # no code page has all these letters
        super().__init__(home, embedded_environment(home))
        self.program = [sys._base_executable, ROOT / "run.py"]
        self.folder = folder

    @contextmanager
    def started(self, *words):
        """Run the command in a new console, and wait until the lab is served."""
        self.log = self.folder / f"{uuid.uuid4().hex}.log"
        with self.log.open("wb") as output:
            self.process = psutil.Popen(
                words,
                env=self.environment,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                creationflags=subprocess.CREATE_NO_WINDOW,
            )
        try:
            wait_for(lambda: "Ctrl-C" in self.printed or self.process.poll() is not None, 1800, every_s=1)
            assert self.process.poll() is None, self.printed
            self.url = re.search(r"GrainQC is at (\S+)", self.printed)[1]
            yield self
        finally:
            for process in self.processes():
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            print(self.printed)

    def serving(self, command="serve"):
        return self.started(*self.program, command, "--port", "0")

    @property
    def printed(self):
        return self.log.read_text("utf-8", "replace")

    def processes(self):
        return (
            [] if self.process.poll() is not None else [self.process, *self.process.children(recursive=True)]
        )

    def press_ctrl_c(self):
        subprocess.run([sys._base_executable, "-c", PRESS_CTRL_C, str(self.process.pid)], check=True)

    @contextmanager
    def leaving_no_process(self):
        processes = self.processes()
        assert len(processes) > 4
        yield
        wait_for(lambda: not any(is_alive(process.pid) for process in processes), 60)


@pytest.fixture
def lab(tmp_path):
    return WindowsLab(tmp_path)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with WindowsLab(tmp_path_factory.mktemp("demo")).serving("demo") as serving:
        serving.use_demo_users()
        yield serving
