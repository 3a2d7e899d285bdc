"""The files in `windows/`, and the commands in a Windows shell."""

import subprocess
import sys
import winreg
from pathlib import Path

import pytest

from analysis.simulate import barley
from grainqc.cli.supervisor import ROLES
from grainqc.home import is_on_network_share
from tests.support.live import ROOT, wait_for

STARTED_AT_LOGON = r"Software\Microsoft\Windows\CurrentVersion\Run"


def double_click(name, *words):
    return ["cmd", "/c", ROOT / "windows" / name, *words]


def startup_command():
    try:
        with winreg.OpenKey(winreg.HKEY_CURRENT_USER, STARTED_AT_LOGON) as key:
            return winreg.QueryValueEx(key, "GrainQC")[0]
    except FileNotFoundError:
        return None


def test_a_double_click_opens_the_browser_and_a_second_starts_nothing_more(lab):
    visits, browser = lab.folder / "visits", lab.folder / "browser.py"
    browser.write_text(f"import sys; print(sys.argv[1], file=open({str(visits)!a}, 'a'))")
    lab.environment["BROWSER"] = f'"{Path(sys._base_executable).as_posix()}" "{browser.as_posix()}" %s'
    with lab.started(*double_click("start.cmd", "--port", "0")):
        wait_for(visits.exists)
        again = subprocess.run(
            double_click("start.cmd"), env=lab.environment, input=b"\n", capture_output=True
        )
        assert f"already running at {lab.url}" in again.stdout.decode()
        first, second = visits.read_text().split()
        assert first == second
        assert f"Create the administrator at {first}" in lab.printed

        (server,) = (process for process in lab.processes() if len(process.children()) == len(ROLES))
        with lab.leaving_no_process():
            server.kill()  # as the Task Manager does


def test_starting_at_logon_is_turned_on_and_off():
    if startup_command():
        pytest.skip("this computer starts a real lab")
    subprocess.run(double_click("autostart-on.cmd", "--port", "8123"), input=b"\n", check=True)
    command = startup_command()
    subprocess.run(double_click("autostart-off.cmd"), input=b"\n", check=True)
    assert (command, startup_command()) == (f'"{ROOT / "windows/start.cmd"}" --port 8123', None)


def test_measure_takes_wildcards_and_writes_utf_8(lab):
    barley.write_example(lab.folder)
    (lab.folder / "example.jpg").rename(lab.folder / "Żółć 大麦.jpg")
    rows = lab.succeed("measure", "kernels", "*.jpg").splitlines()[1:]
    assert [row.split(",")[0] for row in rows] == ["Żółć 大麦.jpg"] * 12
    assert "brak ż.jpg" in lab.command("measure", "kernels", "brak ż.jpg").stderr


def test_a_share_is_told_from_a_local_disk(tmp_path):
    assert is_on_network_share(Path(r"\\localhost\share\lab"))
    assert not is_on_network_share(tmp_path)
