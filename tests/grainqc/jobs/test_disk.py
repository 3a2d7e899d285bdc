import shutil
from types import SimpleNamespace

import pytest

from grainqc.jobs import disk
from grainqc.jobs.disk import DAY_S, disk_space, record_disk_space

GB = 10**9


@pytest.fixture
def use(settings, tmp_path, monkeypatch):
    """`use(25, 0)` lets two days pass, on which so many gigabytes are stored."""
    settings.HOME = tmp_path
    (tmp_path / "tmp").mkdir()
    usage, clock = SimpleNamespace(total=1000 * GB, free=500 * GB), SimpleNamespace(now=100 * DAY_S)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    monkeypatch.setattr(disk, "time", SimpleNamespace(time=lambda: clock.now))

    def store(*days_gb):
        for gb in days_gb:
            assert record_disk_space()
            assert not record_disk_space()
            usage.free -= gb * GB
            clock.now += DAY_S

    return store


def test_an_unused_disk_has_no_forecast(use):
    use(0, 0)
    assert (disk_space().days_left, disk_space().problem) == (None, "")


def test_the_forecast_follows_the_last_days_and_warns_two_weeks_ahead(use, viewer):
    use(*[1] * 20, *[25] * 5)
    assert disk_space().problem == ""
    use(25, 25, 25)
    status = viewer.read("/api/status/")
    assert (status["disk_bytes_per_day"], status["disk_days_left"]) == (25 * GB, 11)
    assert "The disk has room for 11 more days." in " ".join(status["problems"])
    assert "11 days, at 23.3\xa0GB a day" in viewer.page("/jobs/status/")


def test_freeing_space_does_not_hide_the_rate(use):
    use(20, 20, -300, 20)
    assert disk_space().bytes_per_day == 15 * GB


def test_the_months_between_two_seasons_do_not_lower_the_rate(use):
    use(1, 1)
    disk.time.time = lambda now=disk.time.time: now() + 270 * DAY_S  # the computer was off
    use(25)
    assert disk_space().bytes_per_day == 25 * GB
