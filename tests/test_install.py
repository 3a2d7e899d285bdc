"""What `run.py` accepts, and what the lock files hold. `production/test_run_py.py` runs its installations."""

import ast
import re
import tomllib
from importlib.metadata import requires

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import run

PROJECT = tomllib.loads((run.ROOT / "pyproject.toml").read_text("utf-8"))["project"]


def pins(lock):
    """The packages that the lock file installs on this system, and their versions."""
    listed = [Requirement(line) for line in lock.read_text().splitlines() if not line.startswith("#")]
    return {one.name: str(one.specifier)[2:] for one in listed if not one.marker or one.marker.evaluate()}


def needed_by(requirements, extras=("",)):
    for one in map(Requirement, requirements):
        if not one.marker or any(one.marker.evaluate({"extra": extra}) for extra in extras):
            yield one
            if one.name != "torch":  # what it needs differs by build
                yield from needed_by(requires(one.name) or [], ["", *one.extras])


def test_the_product_s_lock_holds_what_the_product_needs_and_no_more():
    locked, needed = pins(run.PRODUCT_LOCK), list(needed_by(PROJECT["dependencies"]))
    versions = [(one, locked.get(canonicalize_name(one.name))) for one in needed]
    assert [one for one, version in versions if not version or version not in one.specifier] == []
    for_torch = [line for line in requires("torch") if canonicalize_name(Requirement(line).name) in locked]
    assert locked.keys() == {canonicalize_name(one.name) for one in [*needed, *needed_by(for_torch)]}
    assert locked.keys().isdisjoint({"mypy", "pandas", "playwright", "shap", *pins(run.DEV_LOCK)})


def test_the_other_lock_holds_the_test_and_lint_tools():
    tools = {Requirement(line).name for extra in PROJECT["optional-dependencies"].values() for line in extra}
    assert tools <= pins(run.DEV_LOCK).keys() | pins(run.PRODUCT_LOCK).keys()


@pytest.mark.parametrize(
    ("python", "system", "machine", "release", "refused"),
    [
        ((3, 11), "Linux", "x86_64", "2.28", ""),
        ((3, 14), "Linux", "aarch64", "2.41", ""),
        ((3, 13), "Darwin", "arm64", "26.0.1", ""),
        ((3, 13), "Windows", "win-amd64", "", ""),
        ((3, 10), "Linux", "x86_64", "2.36", "Python 3.10"),
        ((3, 15), "Windows", "win-amd64", "", "Python 3.15"),
        ((3, 13), "Windows", "win-arm64", "", "Python for Windows on Arm"),
        ((3, 13), "Darwin", "x86_64", "15.1", "Python for Intel Macs"),
        ((3, 13), "Darwin", "arm64", "14.7", "macOS 14.7"),
        ((3, 13), "Linux", "x86_64", "2.17", "Linux with glibc 2.17"),
        ((3, 13), "Linux", "x86_64", "", "Linux without glibc"),
        ((3, 13), "Linux", "ppc64le", "2.36", "Linux on ppc64le"),
    ],
)
def test_what_is_supported(monkeypatch, python, system, machine, release, refused):
    with monkeypatch.context() as patched:
        patched.setattr("platform.system", lambda: system)
        patched.setattr("platform.machine", lambda: machine)
        patched.setattr("sysconfig.get_platform", lambda: machine)
        patched.setattr("platform.mac_ver", lambda: (release, (), machine))
        patched.setattr("platform.libc_ver", lambda: (release and "glibc", release))
        patched.setattr("sys.version_info", python)
        found = run.unsupported_part()
    assert found == refused


def test_an_unsupported_python_is_told_before_anything_is_made(monkeypatch, tmp_path):
    monkeypatch.setattr(run, "VENV", tmp_path / ".venv")
    monkeypatch.setattr(run, "NEWEST_PYTHON", (3, 0))
    with pytest.raises(SystemExit, match=r"This is Python 3\.\d+\. GrainQC needs 64-bit Python 3\.11 to"):
        run.create_venv()
    assert list(tmp_path.iterdir()) == []


def test_an_old_python_can_read_run_py():
    assert ast.parse((run.ROOT / "run.py").read_text("utf-8"), feature_version=(3, 6))


def test_windows_looks_for_each_supported_python():
    tried = re.search(r"for %%v in \((.*)\)", (run.ROOT / "windows/grainqc.cmd").read_text())[1].split()
    assert tried == [f"3.{minor}" for minor in range(run.NEWEST_PYTHON[1], run.OLDEST_PYTHON[1] - 1, -1)]
