"""The two ways to install without a checkout. The one from git takes the last commit."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support.live import ROOT, LiveLab, embedded_environment

pytestmark = pytest.mark.slow


def install(folder, *arguments):
    venv.create(folder, symlinks=True)
    pip = [
        sys.executable,
        "-m",
        "pip",
        "--python",
        folder / "bin/python",
        "install",
        "--quiet",
        "--no-compile",
    ]
    subprocess.run([*pip, *arguments], check=True, cwd=folder)
    return folder


def packages_of(environment):
    return Path(sysconfig.get_path("purelib", "venv", {"base": environment}))


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    """With the dependencies that the wheel declares, and no others."""
    built = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", built, ROOT], check=True)
    environment = tmp_path_factory.mktemp("wheel")
    yield install(environment, "--constraint", ROOT / "requirements.lock", *built.glob("*.whl"))
    shutil.rmtree(environment)  # it is gigabytes


@pytest.fixture
def from_git(from_wheel, tmp_path_factory):
    """Its own GrainQC, which borrows the other installation's dependencies."""
    environment = install(tmp_path_factory.mktemp("git"), "--no-deps", f"git+{ROOT.as_uri()}")
    (packages_of(environment) / "borrowed.pth").write_text(str(packages_of(from_wheel)))
    return environment


@pytest.mark.parametrize("way", ["from_wheel", "from_git"])
def test_the_demo_runs_beside_a_user_s_own_analysis_py(way, request, tmp_path, new_scan):
    installed = request.getfixturevalue(way)
    (tmp_path / "analysis.py").write_text("raise SystemExit('the wrong analysis')")
    lab = LiveLab(home := tmp_path / "home", embedded_environment(home) | {"PYTHONPATH": ""})
    lab.program, lab.folder = [installed / "bin/grainqc"], tmp_path
    home.mkdir()
    with lab.serving("demo"):
        lab.use_demo_users()
        where = "import analysis, grainqc; print(analysis.__file__, grainqc.__file__)"
        files = lab.succeed("shell", "--no-imports", "-c", where).split()
        assert [Path(file).is_relative_to(installed) for file in files] == [True, True]
        assert b"Log in" in lab.fetch("/login/")
        manual = (
            "from grainqc.workbench.manual.chapters import *; contents(); print(*chapters(), *pictures())"
        )
        served = set(lab.succeed("shell", "--no-imports", "-c", manual).split())
        assert {"intake", "changelog", *(path.name for path in ROOT.glob("docs/**/*.png"))} <= served
        assert lab.fetch("/static/grainqc/css/base.css")
        assert lab.api("/api/models/?status=active")["count"]
        sample = lab.api("/api/samples/", {"code": "installed"})["id"]
        assert lab.finished(lab.upload(new_scan(), sample))["object_count"] == 12
