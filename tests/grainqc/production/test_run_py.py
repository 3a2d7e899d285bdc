"""`run.py` with the real pip and venv, on a tiny project whose packages come from two indexes of our own."""

import os
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from zipfile import ZipFile

import pytest

from tests.support.live import ROOT, free_port

pytestmark = pytest.mark.slow

PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
BACKEND = """
import pathlib, shutil
def build_editable(folder, *_, **__):
    return pathlib.Path(shutil.copy(next(pathlib.Path().glob("*.whl")), folder)).name
"""
LIST_PACKAGES = """
from importlib.metadata import distributions
print(*sorted(f"{d.name}=={d.version}" for d in distributions() if d.name not in ("pip", "setuptools")))
"""
WITH_CPU_TORCH = "grainqc==1 torch==2.13.0+cpu\n"


def write_wheel(folder, name, version, requires=""):
    """A package that lists the installed ones when it is run."""
    folder.mkdir(parents=True, exist_ok=True)
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    with ZipFile(path := folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}/__main__.py", LIST_PACKAGES)
        info = f"{name}-{version}.dist-info"
        wheel.writestr(f"{info}/METADATA", metadata + (requires and f"Requires-Dist: {requires}\n"))
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")
    return path


class Project:
    def __init__(self, folder, indexes, url):
        self.folder, self.indexes = folder, indexes
        write_wheel(indexes / "usual/torch", "torch", "2.13.0", requires="cuda")
        write_wheel(indexes / "usual/cuda", "cuda", "1")
        write_wheel(indexes / "usual/pytest", "pytest", "1")
        self.cpu_torch = write_wheel(indexes / "cpu/torch", "torch", "2.13.0+cpu")
        write_wheel(folder, "grainqc", "1")
        shutil.copy(ROOT / "run.py", folder)
        (folder / "pyproject.toml").write_text(PYPROJECT)
        (folder / "backend.py").write_text(BACKEND)
        (folder / "requirements.lock").write_text("torch==2.13.0\n")
        (folder / "requirements-dev.lock").write_text("pytest==1\n")
        self.environment = {
            "PATH": os.environ["PATH"],
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_NO_CACHE_DIR": "1",
            "PIP_INDEX_URL": f"{url}/usual",
            "TORCH_INDEX_URL": f"{url}/cpu",
        }

    def start(self, command="serve"):
        words, pipe = [sys.executable, self.folder / "run.py", command], subprocess.PIPE
        return subprocess.Popen(words, env=self.environment, stdout=pipe, stderr=pipe, text=True)

    def run(self, command="serve"):
        """What it printed to stdout and stderr."""
        return self.start(command).communicate()


@pytest.fixture
def project(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "indexes")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield Project(tmp_path / "project", tmp_path / "indexes", f"http://127.0.0.1:{server.server_port}")
        server.shutdown()


def test_two_starts_install_the_cpu_build_once_and_only_test_adds_its_tools(project):
    ended = [process.communicate() for process in [project.start(), project.start()]]
    assert [printed for printed, _ in ended] == [WITH_CPU_TORCH] * 2
    assert sum("Installing" in said for _, said in ended) == 1
    assert project.run("test")[0] == "grainqc==1 pytest==1 torch==2.13.0+cpu\n"
    shutil.rmtree(project.indexes)
    assert [project.run(command)[1] for command in ("serve", "test")] == ["", ""]


def test_a_cpu_build_on_disk_needs_no_index(project, capsys):
    project.environment["PIP_FIND_LINKS"] = str(project.cpu_torch.parent)
    assert project.run()[0] == WITH_CPU_TORCH
    assert "GET /cpu" not in capsys.readouterr().err


def test_the_usual_build_is_taken_with_a_notice_if_pytorch_s_index_is_out_of_reach(project):
    project.environment["TORCH_INDEX_URL"] = f"http://127.0.0.1:{free_port()}/cpu"
    printed, said = project.run()
    assert printed == "cuda==1 grainqc==1 torch==2.13.0\n"
    assert "several gigabytes larger" in said


def test_a_broken_download_is_tried_again_and_not_replaced_by_cuda(project):
    whole = project.cpu_torch.read_bytes()
    project.cpu_torch.write_bytes(whole[:100])
    printed, said = project.run()
    assert (printed, "The same command tries again" in said) == ("", True)
    project.cpu_torch.write_bytes(whole)
    assert project.run()[0] == WITH_CPU_TORCH


def test_a_venv_without_pip_is_made_again(project):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project.folder / ".venv"], check=True)
    assert project.run()[0] == WITH_CPU_TORCH
