"""Whole labs, embedded and as docker-compose.yml runs them, for the slow tests."""

import shutil
import subprocess
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest

from analysis.simulate.barley import simulate_scan
from tests.support.live import LiveLab, embedded_environment
from tests.support.stack import compose_up

QUICK = {"GRAINQC_HEARTBEAT_S": "0.5", "GRAINQC_SILENCE_S": "15"}
FRAGILE = QUICK | {"PYTHONPATH": str(Path(__file__).with_name("poison"))}
seeds = count()


@contextmanager
def small_disk(folder):
    """Where this user may mount one. Elsewhere the folder stays as it is."""
    mount = ["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", folder]
    mounted = (
        shutil.which("mount") and subprocess.run(mount, capture_output=True, check=False).returncode == 0
    )
    try:
        yield folder
    finally:
        if mounted:
            subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    home = tmp_path_factory.mktemp("embedded")
    with small_disk(home), LiveLab(home, embedded_environment(home) | FRAGILE).serving() as lab:
        lab.add_users()
        yield lab


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with small_disk(tmp_path_factory.mktemp("stack")) as home, compose_up(home, **FRAGILE) as lab:
        lab.add_users()
        yield lab
        print(lab.logs())


@pytest.fixture(params=["embedded", "stack"])
def lab(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def demo(demo_home, tmp_path_factory):
    """The demo, which has records of every kind. It is set up, and not serving."""
    home = shutil.copytree(demo_home, tmp_path_factory.mktemp("demo") / "home")
    lab = LiveLab(home, embedded_environment(home))
    lab.use_demo_users()
    lab.succeed("backup", home / "demo.backup")
    return lab


@pytest.fixture
def new_scan(tmp_path):
    """Each call makes another scan of twelve kernels."""

    def simulate(kind="good"):
        path = tmp_path / f"scan-{(seed := next(seeds))}.png"
        simulate_scan({kind: 12}, dpi=200, size_mm=(50, 50), touching=0, seed=seed).save(path)
        return path

    return simulate
