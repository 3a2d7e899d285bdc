"""What `serve` checks before it starts, and the lab's folder."""

import os
import sys
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from grainqc.cli import main
from grainqc.cli.server import claim_lab
from grainqc.cli.terminal import expand_wildcards
from grainqc.home import is_on_network_share, read_or_create_secret


@pytest.fixture
def mounts(monkeypatch):
    """The system's table of mounts, as {folder: type}."""
    table = {"/": "ext4"}

    def partitions(all):
        return [SimpleNamespace(mountpoint=str(folder), fstype=kind) for folder, kind in table.items()]

    monkeypatch.setattr("psutil.disk_partitions", partitions)
    monkeypatch.setenv("GRAINQC_HOSTS", "")
    return table


def test_the_nearest_mount_decides_what_is_a_share(mounts, tmp_path):
    mounts |= {tmp_path / "nas": "cifs", tmp_path / "nas/usb": "exfat", tmp_path / "ssh": "fuse.sshfs"}
    (tmp_path / "link").symlink_to(tmp_path / "nas")
    folders = ["nas", "nas/lab", "link/lab", "ssh/lab", "nas/usb/lab", "nas2"]
    assert [name for name in folders if is_on_network_share(tmp_path / name)] == folders[:4]


@pytest.mark.parametrize("command", ["serve", "demo"])
def test_sqlite_on_a_share_is_refused_with_the_way_to_move(command, mounts, settings, monkeypatch):
    settings.REDIS_URL, mounts[settings.HOME] = "", "nfs4"
    monkeypatch.setattr(sys, "argv", ["grainqc", command, "--port", "0"])
    with pytest.raises(SystemExit, match=r"(?s)on a network share.*grainqc backup.*GRAINQC_HOME.*restore"):
        main()


def test_only_stored_files_may_be_on_a_share(mounts, settings):
    settings.REDIS_URL, mounts[settings.HOME] = "redis://127.0.0.1/0", "nfs4"
    with claim_lab(Namespace(host="127.0.0.1", port=0, open=False)) as listener, listener.socket:
        assert listener.url.startswith("http://127.0.0.1:")


def test_a_second_start_shows_the_running_lab(db, mounts, settings, monkeypatch, capsys):
    monkeypatch.setattr("webbrowser.open", (opened := []).append)
    monkeypatch.setattr(sys, "argv", ["grainqc", "serve", "--open", "--port", "0"])
    (settings.HOME / "server-url").write_text("http://127.0.0.1:1")  # of an earlier run
    with claim_lab(Namespace(host="127.0.0.1", port=0, open=False)) as listener, listener.socket:
        with pytest.raises(SystemExit):
            main()
        assert ("already starting" in capsys.readouterr().out, opened) == (True, [])
        (settings.HOME / "server-url").write_text(listener.url)
        with pytest.raises(SystemExit):
            main()
    assert [url.startswith(listener.url) for url in opened] == [True]


def test_all_who_start_together_get_one_secret_without_hard_links(tmp_path, monkeypatch):
    monkeypatch.delattr(os, "link")
    (tmp_path / "tmp").mkdir()
    with ThreadPoolExecutor(8) as pool:
        (secret,) = set(pool.map(read_or_create_secret, [tmp_path / "key"] * 32))
    assert len(secret) == 64


def test_wildcards_that_the_shell_left_are_expanded(tmp_path):
    for name in ("b.jpg", "a.jpg", "c.png", "[1] x.tif"):
        (tmp_path / name).touch()
    found = expand_wildcards([tmp_path / name for name in ("*.jpg", "[1]*", "c.png", "*.bmp")])
    assert [path.name for path in found] == ["a.jpg", "b.jpg", "[1] x.tif", "c.png", "*.bmp"]
