#!/usr/bin/env python3
"""Install GrainQC into .venv if needed, then run it: `python3 run.py demo`, `serve` or `test`.

Keep to the syntax of Python 3.6, so that an old Python gets as far as the message that it is too old.
"""

import ctypes.util
import importlib.util
import os
import platform
import re
import signal
import sqlite3
import subprocess
import sys
import sysconfig
import venv
from contextlib import closing
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
PIP = [str(PYTHON), "-X", "utf8", "-m", "pip", "--disable-pip-version-check"]
PRODUCT_LOCK, DEV_LOCK = ROOT / "requirements.lock", ROOT / "requirements-dev.lock"
TORCH_INDEX_URL = os.environ.get("TORCH_INDEX_URL") or "https://download.pytorch.org/whl/cpu"

# What the locked packages have builds for.
OLDEST_PYTHON, NEWEST_PYTHON = (3, 11), (3, 14)
OLDEST_GLIBC, OLDEST_MACOS = (2, 28), (15,)
SUPPORTED = (
    "GrainQC needs 64-bit Python 3.11 to 3.14, on Windows (x64), Linux (x86-64 or Arm, with glibc 2.28 or "
    "later) or macOS 15 or later (Apple silicon). See docs/install.md."
)


def main() -> None:
    is_test = sys.argv[1:2] == ["test"]
    try:
        install([PRODUCT_LOCK, DEV_LOCK] if is_test else [PRODUCT_LOCK])
    except KeyboardInterrupt:
        sys.exit("The installation was stopped. The same command continues it.")
    except (OSError, sqlite3.OperationalError) as error:
        sys.exit(f"Cannot install into {VENV}: {error}. Stop GrainQC, and check that you can write there.")
    if is_test:
        os.chdir(ROOT)
        command = [str(PYTHON), "-m", "pytest", "--numprocesses=auto", "--dist=loadfile", *sys.argv[2:]]
    else:
        command = [str(PYTHON), "-P", "-m", "grainqc", *sys.argv[1:]]
    if os.name == "nt":  # it has no exec
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the command gets Ctrl-C too, and stops by itself
        sys.exit(subprocess.call(command))
    os.execv(PYTHON, command)


def install(locks: "list[Path]") -> None:
    """Bring .venv up to date with these lock files. A failed or stopped attempt can be repeated."""
    if all(map(is_installed, locks)):
        return
    # An SQLite transaction is the standard library's only file lock for every system.
    with closing(sqlite3.connect(str(ROOT / ".venv.lock"), timeout=24 * 3600)) as turn:
        turn.execute("BEGIN EXCLUSIVE")  # a second start waits here for the first one's installation
        if not is_usable_venv():
            create_venv()
        if not is_installed(PRODUCT_LOCK):
            say("Installing GrainQC into .venv. This takes a few minutes, once.")
            if sys.platform == "linux":  # elsewhere the usual build is for the CPU
                install_cpu_torch()
            pip_install("--requirement", str(PRODUCT_LOCK))
            install_this_folder()
            receipt(PRODUCT_LOCK).write_bytes(fingerprint(PRODUCT_LOCK))
        if DEV_LOCK in locks and not is_installed(DEV_LOCK):
            say("Installing the tools for tests into .venv.")
            pip_install("--requirement", str(DEV_LOCK), "--constraint", str(PRODUCT_LOCK))
            receipt(DEV_LOCK).write_bytes(fingerprint(DEV_LOCK))


def is_installed(lock: Path) -> bool:
    return has_python() and receipt(lock).exists() and receipt(lock).read_bytes() == fingerprint(lock)


def has_python() -> bool:
    """Whether .venv is there, and the Python from which it was made is still installed."""
    settings = VENV / "pyvenv.cfg"
    home = settings.exists() and re.search("^home = (.*)", settings.read_text("utf-8"), re.MULTILINE)
    return bool(home and Path(home[1]).is_dir() and PYTHON.exists())


def receipt(lock: Path) -> Path:
    return VENV / f"installed-{lock.name}"


def fingerprint(lock: Path) -> bytes:
    """Return what an installation depends on. It must be redone if the folder has moved."""
    return f"# {str(ROOT)!a}\n".encode() + lock.read_bytes()


def is_usable_venv() -> bool:
    """Whether .venv has a working pip, and a Python that is supported."""
    probes = [*PIP, "--version"], [str(PYTHON), "-B", "-c", "import run; run.check_support()"]
    return has_python() and all(
        subprocess.run(probe, cwd=ROOT, capture_output=True, check=False).returncode == 0 for probe in probes
    )


def create_venv() -> None:
    check_support()
    if not importlib.util.find_spec("ensurepip"):
        sys.exit("This Python cannot make a .venv. On Debian and Ubuntu: sudo apt install python3-venv")
    try:
        venv.create(VENV, clear=True, with_pip=True, symlinks=os.name != "nt")
    except subprocess.CalledProcessError as error:
        sys.exit(f"pip could not be put into .venv:\n{error.output.decode(errors='replace')}")


def check_support() -> None:
    """Exit with the reason if the locked packages have no builds for this Python or this computer."""
    found = unsupported_part()
    if found:
        sys.exit(f"This is {found}. {SUPPORTED}")
    if os.name == "nt" and not ctypes.util.find_library("msvcp140"):
        sys.exit(
            "GrainQC needs the Microsoft Visual C++ Redistributable. "
            "Install it from https://aka.ms/vs/17/release/vc_redist.x64.exe, then start again."
        )


def unsupported_part() -> str:
    """Name what is not supported, or return "" if all is."""
    system, machine = platform.system(), platform.machine()
    if not OLDEST_PYTHON <= sys.version_info[:2] <= NEWEST_PYTHON:
        return f"Python {sys.version_info[0]}.{sys.version_info[1]}"
    if sys.maxsize < 2**32:
        return "32-bit Python"
    if platform.python_implementation() != "CPython" or sysconfig.get_config_var("Py_GIL_DISABLED"):
        return "not the standard build of Python"
    if system == "Windows":
        return "" if sysconfig.get_platform() == "win-amd64" else "Python for Windows on Arm"
    if system == "Darwin":
        if machine != "arm64":
            return "Python for Intel Macs"
        release = platform.mac_ver()[0]
        return "" if numbers(release) >= OLDEST_MACOS else f"macOS {release}"
    if system == "Linux" and machine in ("x86_64", "aarch64"):
        library, release = platform.libc_ver()
        if library != "glibc":
            return "Linux without glibc"
        return "" if numbers(release) >= OLDEST_GLIBC else f"Linux with glibc {release}"
    return f"{system} on {machine}"


def numbers(release: str) -> "tuple[int, ...]":
    return tuple(int(part) for part in release.split(".") if part.isdigit())


def install_cpu_torch() -> None:
    """Install torch's CPU build if pip has it on disk, or reaches PyTorch's index.

    Otherwise the lock file brings the usual build, which on Linux comes with gigabytes of CUDA.
    """
    pin = next(line for line in PRODUCT_LOCK.read_text().splitlines() if line.startswith("torch=="))
    for source in (["--no-index"], ["--index-url", TORCH_INDEX_URL, "--retries", "2", "--timeout", "15"]):
        command = [*PIP, "install", "--quiet", "--no-deps", *source, f"{pin}+cpu"]
        ended = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", check=False)
        if ended.returncode == 0:
            return
        if "No matching distribution" not in ended.stderr:  # it was found, so try again rather than take CUDA
            say(ended.stderr)
            fail()
    say(
        f"The CPU build of torch was not found at {TORCH_INDEX_URL}, so the usual build is installed, which "
        "is several gigabytes larger. To use a mirror instead, press Ctrl-C and set TORCH_INDEX_URL."
    )


def install_this_folder() -> None:
    pip_install("--no-deps", "--editable", str(ROOT))
    # As pip does for the other packages. Where Python may not write bytecode, each start would compile it.
    subprocess.call([str(PYTHON), "-m", "compileall", "-qq", "analysis", "grainqc"], cwd=ROOT)
    # On Windows this file is written as UTF-8, but Python before 3.13 reads it in the system's code page.
    for path_file in VENV.glob("Lib/site-packages/*grainqc.pth"):
        path_file.write_text(f"import sys; sys.path.append({str(ROOT)!a})\n")


def pip_install(*arguments: str) -> None:
    # Standard output is kept for the command's own results.
    if subprocess.call([*PIP, "install", "--quiet", *arguments], stdout=sys.stderr):
        fail()


def fail() -> None:
    sys.exit("The installation failed; pip's message is above. The same command tries again.")


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


if __name__ == "__main__":
    main()
