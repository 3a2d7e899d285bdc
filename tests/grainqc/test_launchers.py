"""However a process is started, it finds our `analysis`, and its thread pools are capped."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.live import embedded_environment

PROGRAMS = Path(sys.executable).parent


@pytest.mark.parametrize(
    "command",
    [
        [sys.executable, "-m", "grainqc", "--help"],
        [PROGRAMS / "gunicorn", "--config", "python:grainqc.gunicorn", "--print-config"],
        [PROGRAMS / "celery", "--app", "grainqc", "worker", "--help"],
    ],
    ids=["python", "gunicorn", "celery"],
)
def test_a_user_s_own_analysis_py_is_never_imported(command, tmp_path):
    (tmp_path / "analysis.py").write_text("raise SystemExit('the wrong analysis')")
    environment = embedded_environment(tmp_path / "home")
    ended = subprocess.run(
        command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
    )
    assert ended.returncode == 0, ended.stderr


def test_thread_pools_are_capped_before_numpy_is_loaded():
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    ask = "import grainqc, os, sys; print(os.environ['OPENBLAS_NUM_THREADS'], 'numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", ask], env=environment, text=True) == "1 False\n"
