import errno
import os
import shutil
from datetime import date, timedelta
from pathlib import Path

import pytest
from django.utils import timezone

from analysis.errors import BadInputError
from grainqc.backups.archive import open_verified_backup, shared_hashes, shared_path
from grainqc.backups.models import BackupRun, BackupSchedule
from grainqc.backups.services import folder as folders
from grainqc.backups.services.folder import own_folder, thin_backups
from grainqc.backups.services.restoring import restore_backup
from grainqc.backups.services.schedules import queue_due_backups
from grainqc.backups.services.writing import write_backup
from grainqc.common.storage import store_bytes, stored_hashes, unchecked_path
from grainqc.jobs.models import Job, Letter
from tests.support.live import live_lab


@pytest.fixture
def disk(home, tmp_path):
    (tmp_path / "usb").mkdir()
    return tmp_path / "usb"


@pytest.fixture
def schedule(administrator, disk):
    return BackupSchedule.objects.get(pk=administrator.send("/api/backups/", {"folder": str(disk)})["id"])


@pytest.fixture
def next_day(schedule, work):
    """`next_day()` lets the scheduler and a worker do what is due a day later, and returns the run."""

    def back_up():
        BackupRun.objects.update(created_at=timezone.now() - timedelta(hours=25))
        for _ in range(2):
            queue_due_backups()
            work()
        return schedule.runs_here.first()

    return back_up


def contents(run):
    path = Path(run.path)
    with open_verified_backup(path) as (archive, _manifest):
        return {shared_path(path.parent, sha256).read_bytes() for sha256 in shared_hashes(archive)}


def names(disk):
    return sorted(path.name for path in own_folder(disk).iterdir())


def test_it_is_set_up_on_a_page_and_then_copies_only_new_files(administrator, disk, keep, work):
    keep(b"first")
    Letter.objects.create(addresses=[], attachments={"report.pdf": store_bytes(b"report")})
    store_bytes(b"unused")
    url = administrator.post("/backups/new/", {"folder": f'"{disk}"', "at": "18:00"}).url
    assert "starts in a moment" in administrator.page(url)
    for _ in range(2):
        queue_due_backups()
        work()
    keep(b"second")
    for _double_click in range(2):
        administrator.send(f"/api{url}run/", expect=202)
    work()
    second, first = BackupRun.objects.all()
    assert (first.copied_count, second.copied_count, second.copied_bytes) == (2, 1, 6)
    assert (contents(first), contents(second)) == ({b"first", b"report"}, {b"first", b"report", b"second"})
    page = administrator.page(url)
    assert second.path in page
    assert "same disk" in page
    assert administrator.read("/api/status/")["last_backup_at"]


@pytest.mark.parametrize(
    ("folder", "message"),
    [
        ("backups", "full path"),
        ("{disk}/typo", "no such folder"),
        ("{home}/tmp", "own data"),
        ("{disk}/", "already"),
    ],
)
def test_an_unfit_folder_is_refused(administrator, schedule, disk, home, folder, message):
    answer = administrator.send("/api/backups/", {"folder": folder.format(disk=disk, home=home)}, expect=400)
    assert message in answer["folder"][0]


def test_a_missing_disk_raises_one_alarm_which_ends_when_it_is_back(
    next_day, disk, technician, administrator, mailbox, work
):
    administrator.user.email = "it@example.org"
    administrator.user.save()
    next_day()
    away = disk.rename(disk.with_name("away"))

    def an_hour_later():
        Job.objects.update(heard_at=timezone.now() - timedelta(minutes=61))
        queue_due_backups()
        work()

    next_day()
    an_hour_later()
    alarm = f"The last backup failed. The folder {disk} is missing."
    assert all(alarm in technician.page(page) for page in ("/", "/jobs/status/"))
    away.rename(disk)
    an_hour_later()
    assert "backup failed" not in technician.page("/")
    assert len(mailbox.messages) == 1


def test_an_empty_mount_point_is_filled_only_when_a_person_says_so(next_day, disk, administrator, work):
    next_day()
    shutil.rmtree(own_folder(disk))
    run = next_day()
    assert "Connect the right disk" in run.job.error
    assert not list(disk.iterdir())
    administrator.send(f"/api/backups/{run.schedule_id}/run/", expect=202)
    work()
    assert run.schedule.problem == ""


def test_a_full_disk_is_named_and_leaves_the_earlier_backups_and_no_draft(next_day, keep, disk, monkeypatch):
    first, before = next_day(), names(disk)
    keep(b"x" * 2000)

    def no_space(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(shutil, "copyfileobj", no_space)
    assert f"The disk of {disk} is full" in next_day().job.error
    usage = shutil.disk_usage(disk)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    assert "needs 2.0\xa0KB, and 1000\xa0bytes is free" in next_day().job.error
    assert names(disk) == before
    assert contents(first) == set()


def test_a_disk_that_changes_what_is_written_gives_no_backup(next_day, keep, disk, monkeypatch):
    keep(b"scan")
    monkeypatch.setattr(shutil, "copyfileobj", lambda _stored, copy, _size: copy.write(b"scam"))
    assert "Use another disk" in next_day().job.error
    assert names(disk) == []


def test_a_copy_that_rots_is_replaced_when_its_turn_comes(next_day, keep, disk, monkeypatch):
    monkeypatch.setattr(folders, "RECHECK_BYTES", 2)
    sheet, first = keep(b"scan"), next_day()
    copy = shared_path(own_folder(disk), sheet.sha256)
    copy.write_bytes(b"scam")
    os.utime(copy, (1e9, 1e9))
    assert next_day().copied_count + next_day().copied_count == 1
    assert contents(first) == {b"scan"}


def test_a_file_that_the_lab_has_lost_comes_back_from_the_backup(next_day, keep):
    stored = unchecked_path(keep(b"scan").sha256)
    next_day()
    stored.unlink()
    assert contents(next_day()) == {b"scan"}
    assert stored.read_bytes() == b"scan"


def test_nothing_is_thinned_until_a_backup_is_complete(next_day, keep, disk):
    old = [Path(next_day().path)]
    old += [shutil.copy(old[0], old[0].with_name(f"2020-01-01_00000{n}.backup")) for n in range(5)]
    unchecked_path(keep(b"scan").sha256).write_bytes(b"scam")
    assert "incomplete" in next_day().job.error
    assert all(path.exists() for path in old)
    store_bytes(b"scan")
    next_day()
    assert [path.exists() for path in old] == [True, False, False, False, False, True]
    assert not [name for name in names(disk) if "incomplete" in name]


def test_a_file_that_is_lost_for_good_fails_one_backup_and_the_next_are_thinned(next_day, keep, disk, viewer):
    keep(b"kept")
    unchecked_path(keep(b"lost").sha256).unlink()
    assert "incomplete" in next_day().job.error
    runs = [next_day() for _ in range(5)]
    assert [run.job.error for run in runs] == [""] * 5
    assert len(list(own_folder(disk).glob("*.backup*"))) == 3
    assert contents(runs[-1]) == {b"kept"}
    assert "damaged or missing" in " ".join(viewer.read("/api/status/")["problems"])
    unchecked_path(keep(b"lost later").sha256).unlink()
    assert "incomplete" in next_day().job.error


def test_the_bad_copy_of_a_lost_file_is_neither_trusted_nor_deleted(next_day, keep, disk, monkeypatch):
    monkeypatch.setattr(folders, "RECHECK_BYTES", 2)
    sheet, _first = keep(b"scan"), next_day()
    for copy in (unchecked_path(sheet.sha256), shared := shared_path(own_folder(disk), sheet.sha256)):
        copy.write_bytes(b"scam")
        os.utime(copy, (1e9, 1e9))
    runs = [next_day() for _ in range(7)]
    assert sum(bool(run.job.error) for run in runs) == 1
    assert [contents(run) for run in runs[-3:]] == [set()] * 3
    assert shared.exists()
    shared.write_bytes(b"scan")  # the fault was in the cable
    assert contents(next_day()) == {b"scan"}
    assert unchecked_path(sheet.sha256).read_bytes() == b"scan"


def test_a_file_that_the_lab_cannot_read_does_not_stop_the_others(next_day, keep, tmp_path, monkeypatch):
    keep(b"kept")
    unreadable, open_path = unchecked_path(keep(b"on a bad sector").sha256), Path.open

    def fail_on_it(path, *arguments, **options):
        if path == unreadable:
            raise OSError(errno.EIO, "Input/output error")
        return open_path(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", fail_on_it)
    assert "1 stored file is damaged" in next_day().job.error
    assert contents(next_day()) == {b"kept"}
    backup = write_backup(tmp_path / "lab.backup")
    assert (backup.manifest.file_count, backup.lost) == (1, [unreadable])


def test_thinning_keeps_days_weeks_and_months(next_day):
    newest = Path(next_day().path)
    for days in range(500):
        shutil.copy(newest, newest.with_name(f"{date(2021, 6, 30) - timedelta(days)}_180000.backup"))
    newest.unlink()
    thin_backups(newest.with_name("2021-06-30_180000.backup"))
    kept = sorted(path.name[5:10] for path in newest.parent.glob("*.backup"))
    month_ends = [
        "01-31",
        "02-28",
        "03-31",
        "04-30",
        "05-31",
        "07-31",
        "08-31",
        "09-30",
        "10-31",
        "11-30",
        "12-31",
    ]
    assert kept == sorted([*month_ends, "06-13", "06-20", *(f"06-{day}" for day in range(24, 31))])


@pytest.mark.parametrize("saved_as", [None, "before the upgrade.zip", "unreadable.backup"])
def test_a_shared_file_goes_with_the_last_backup_that_needs_it(next_day, keep, disk, saved_as):
    sheet, _other, first = keep(b"discarded"), keep(b"kept"), Path(next_day().path)
    if saved_as:
        first.with_name(saved_as).write_bytes(b"" if "unreadable" in saved_as else first.read_bytes())
    sheet.delete()
    runs = [next_day() for _ in range(3)]
    assert not first.exists()
    assert list(BackupRun.objects.filter(kept=True)) == runs[::-1]
    assert [contents(run) for run in runs] == [{b"kept"}] * 3
    assert shared_path(own_folder(disk), sheet.sha256).exists() == bool(saved_as)


def test_a_backup_without_its_files_is_refused(next_day, keep, tmp_path, monkeypatch):
    keep(b"scan")
    alone = shutil.copy(next_day().path, tmp_path / "alone.backup")
    monkeypatch.setattr("grainqc.accounts.models.User.objects.exists", lambda: False)
    with pytest.raises(BadInputError, match="needs the folder `files` beside it"):
        restore_backup(alone)
    with pytest.raises(BadInputError, match=r"this is a folder.*such as"):
        restore_backup(tmp_path / "usb")


@pytest.mark.slow
def test_a_backup_restores_without_the_others_and_the_restored_lab_leaves_them_alone(
    next_day, keep, disk, tmp_path
):
    keep(b"first")
    first = next_day()
    keep(b"second")
    second, needed = next_day(), stored_hashes()
    keep(b"third")
    for other in (first, next_day()):
        Path(other.path).unlink()
    (home := tmp_path / "new").mkdir()
    with live_lab(home) as new:
        new.succeed("restore", second.path)
        assert {path.name for path in home.glob("files/*/*")} == needed
        assert {sha256 for (sha256,) in new.rows("SELECT sha256 FROM samples_sheetimport")} == needed
        assert new.rows("SELECT status FROM jobs_job") == [("done",)]
        code = f"from grainqc.backups.services.folder import *; print(own_folder(Path({str(disk)!r})))"
        assert not Path(new.succeed("shell", "--no-imports", "-c", code).strip()).exists()


@pytest.mark.slow
def test_one_bad_copy_does_not_keep_the_rest_from_being_restored(next_day, keep, disk, tmp_path):
    good, bad, run = keep(b"good"), keep(b"bad"), next_day()
    shared_path(own_folder(disk), bad.sha256).write_bytes(b"bat")
    (home := tmp_path / "new").mkdir()
    with live_lab(home) as new:
        ended = new.command("restore", run.path)
        assert ended.returncode == 1
        assert "Restored" in ended.stderr
        assert bad.sha256 in ended.stderr
        assert new.rows("SELECT count(*) FROM samples_sheetimport") == [(2,)]
    assert [path.name for path in home.glob("files/*/*")] == [good.sha256]
    assert [path.name for path in home.glob("damaged/*")] == [bad.sha256]
