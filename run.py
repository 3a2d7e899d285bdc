#!/usr/bin/env python3
"""Install GrainQC into .venv if needed, then run it: `python3 run.py demo`, `serve` or `test`."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
LOCK = ROOT / "requirements.lock"
INSTALLED = VENV / "installed.lock"


def install() -> None:
    if INSTALLED.exists() and INSTALLED.read_bytes() == LOCK.read_bytes():
        return
    print("Installing GrainQC into .venv; this takes a few minutes, once.", file=sys.stderr)
    if not PYTHON.exists():
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    pip = [str(PYTHON), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    for arguments in (["-r", str(LOCK)], ["--no-deps", "--no-build-isolation", "--editable", str(ROOT)]):
        # Standard output is kept for the command's own results.
        if subprocess.call([*pip, *arguments], stdout=sys.stderr):
            sys.exit("The installation failed; pip's message is above.")
    INSTALLED.write_bytes(LOCK.read_bytes())


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("GrainQC needs Python 3.11 or later.")
    install()
    if sys.argv[1:2] == ["test"]:
        os.chdir(ROOT)
        command = [str(PYTHON), "-m", "pytest", "--numprocesses=auto", "--dist=loadfile", *sys.argv[2:]]
    else:
        command = [str(PYTHON), "-P", "-m", "grainqc", *sys.argv[1:]]
    if os.name == "nt":
        sys.exit(subprocess.call(command))
    os.execv(PYTHON, command)


if __name__ == "__main__":
    main()
