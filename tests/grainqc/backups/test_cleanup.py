import os
import time
from datetime import timedelta
from pathlib import Path
from zipfile import ZipFile

import pytest
from axes.models import AccessLog
from django.apps import apps
from django.contrib.sessions.models import Session
from django.db import connection, models
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from grainqc.backups.services import cleanup, writing
from grainqc.backups.services.cleanup import delete_old_jobs, delete_old_logins, remove_unused_files
from grainqc.common.storage import store_bytes, store_file, stored_hashes, stored_path, unchecked_path
from grainqc.jobs.models import Job, Letter, Task
from grainqc.jobs.services.queueing import enqueue
from grainqc.samples.models import Lab, SheetImport, Supplier
from tests.support.writes import upload_sheet

DAY_S = 24 * 3600


@pytest.fixture(autouse=True)
def old_lab(db, home):
    Lab.objects.update(created_at=timezone.now() - timedelta(days=1000))


@pytest.fixture
def later(home):
    """`later(days)` makes every file that much older."""

    def age(days):
        for path in [*home.glob("files/*/*"), *home.glob("unused/*")]:
            os.utime(path, (path.stat().st_mtime - days * DAY_S,) * 2)

    return age


@pytest.fixture
def a_month_passes(later):
    def sweep():
        for _ in range(3):
            later(10)
            remove_unused_files()

    return sweep


def test_a_discarded_preview_is_set_aside_after_a_day_and_deleted_after_a_week(technician, later, home):
    sheet = upload_sheet(technician, "Sample,Protein\nA,11")
    technician.delete(f"/api/imports/{sheet}/")
    counts = []
    for days in (0.9, 0.2, 6.9, 0.2):
        later(days)
        remove_unused_files()
        counts.append((len(stored_hashes()), len(list(home.glob("unused/*")))))
    assert counts == [(1, 0), (0, 1), (0, 1), (0, 0)]


def test_a_working_lab_loses_only_what_nothing_refers_to(kernel_model, scans, sample, a_month_passes):
    scans.add(sample, {"good": 16, "halves": 4})
    needed = stored_hashes()
    store_bytes(b"%PDF of a signature that lost the race for its number")
    a_month_passes()
    assert kernel_model.sha256 in needed
    assert stored_hashes() == needed


def test_a_hash_counts_wherever_it_stands(a_month_passes):
    in_json, as_key, in_text, in_history = (store_bytes(bytes([number])) for number in range(4))
    Letter.objects.create(addresses=[{as_key: 1}], attachments={"a.pdf": in_json}, body=f"See {in_text}.")
    Supplier.objects.create(name=in_history).delete()
    a_month_passes()
    assert stored_hashes() == {in_json, as_key, in_text, in_history}


def test_no_table_can_hold_a_hash_where_the_cleanup_does_not_look():
    known = apps.get_models(include_auto_created=True)
    # Bytes can hide a hash by packing it. These hold numbers only.
    binary = {f.name for model in known for f in model._meta.fields if isinstance(f, models.BinaryField)}
    assert binary == {"decisions", "results", "shares"}
    tables = set(connection.introspection.table_names()) - {model._meta.db_table for model in known}
    assert {table for table in tables if "_search" not in table} == {"django_migrations"}


@pytest.mark.parametrize("store", [store_bytes, "a file"])
def test_an_unused_file_that_is_uploaded_during_the_sweep_stays(store, later, monkeypatch, tmp_path):
    (path := tmp_path / "scan").write_bytes(b"scan")
    sha256 = store_bytes(b"scan")
    later(5)

    def upload_after_the_snapshot():
        store_bytes(b"scan") if callable(store) else store_file(path)
        return stored_hashes()

    monkeypatch.setattr(cleanup, "stored_hashes", upload_after_the_snapshot)
    remove_unused_files()
    assert unchecked_path(sha256).exists()


@pytest.mark.parametrize("is_read", [True, False])
def test_a_file_that_gets_its_record_as_it_is_set_aside_comes_back(
    is_read, keep, later, a_month_passes, monkeypatch
):
    sha256, replace = store_bytes(b"scan"), Path.replace
    later(5)

    def upload_at_the_last_moment(path, target):
        keep(b"scan")
        return replace(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", upload_at_the_last_moment)
        remove_unused_files()
    assert not unchecked_path(sha256).exists()
    if is_read:
        assert stored_path(sha256).read_bytes() == b"scan"
    a_month_passes()
    assert unchecked_path(sha256).read_bytes() == b"scan"


def test_a_running_backup_gets_a_file_that_was_discarded_and_swept_meanwhile(
    keep, later, monkeypatch, tmp_path
):
    sheet, write_files = keep(b"sheet"), writing._write_files

    def sweep_first(*arguments):
        SheetImport.objects.all().delete()
        later(5)
        remove_unused_files()
        assert not stored_hashes()
        return write_files(*arguments)

    monkeypatch.setattr(writing, "_write_files", sweep_first)
    assert writing.write_backup(tmp_path / "lab.backup").lost == []
    with ZipFile(tmp_path / "lab.backup") as archive:
        assert archive.read(f"files/{sheet.sha256}") == b"sheet"


def test_a_file_with_an_old_date_counts_as_new_when_it_is_stored(home):
    (path := home / "tmp" / "unpacked").write_bytes(b"from a zip")
    os.utime(path, (time.time() - 100 * DAY_S,) * 2)
    sha256 = store_file(path)
    remove_unused_files()
    assert stored_hashes() == {sha256}


def test_a_new_database_leaves_the_files_of_the_old_one(a_month_passes):
    sha256 = store_bytes(b"of the lab in PostgreSQL")
    Lab.objects.update(created_at=timezone.now())
    a_month_passes()
    assert stored_hashes() == {sha256}


def test_an_old_database_leaves_the_files_of_the_one_that_replaced_it(a_month_passes, monkeypatch):
    cleanup.sweepable_since()
    sha256 = store_bytes(b"of the lab in PostgreSQL")
    monkeypatch.setitem(connection.settings_dict, "HOST", "another")
    a_month_passes()
    assert stored_hashes() == {sha256}


def test_nothing_is_removed_once_a_later_release_has_used_the_database(a_month_passes):
    sha256 = store_bytes(b"of a table from the future")
    MigrationRecorder(connection).record_applied("samples", "9999_from_the_future")
    a_month_passes()
    assert stored_hashes() == {sha256}


def test_old_jobs_go_unless_something_refers_to_them(keep):
    def job(task=Task.PREDICT_SAMPLE, subject=1, days=40, status="done"):
        made = enqueue(task, subject, "A job", None)
        Job.objects.filter(pk=made.pk).update(status=status, finished_at=timezone.now() - timedelta(days))
        return made.pk

    old_letter, new_letter = (Letter.objects.create(addresses=[], attachments={}) for _ in range(2))
    job(), job(Task.MAIL, old_letter.pk, status="failed")
    of_sheet, of_job = job(), job()
    SheetImport.objects.filter(pk=keep(b"sheet").pk).update(job=of_sheet)
    kept = {of_sheet, of_job, job(days=20), job(status="queued")}
    kept |= {job(Task.PREDICT_MEASURED, of_job, days=1), job(Task.MAIL, new_letter.pk, 1, "failed")}
    delete_old_jobs()
    assert set(Job.objects.values_list("pk", flat=True)) == kept
    assert list(Letter.objects.all()) == [new_letter]


def test_old_logins_go_and_present_ones_stay(viewer):
    Session.objects.create(session_key="expired", expire_date=timezone.now() - timedelta(1))
    for name, days in (("old", 100), ("recent", 80)):
        logged = AccessLog.objects.filter(pk=AccessLog.objects.create(username=name).pk)
        logged.update(attempt_time=timezone.now() - timedelta(days))
    delete_old_logins()
    assert not Session.objects.filter(pk="expired").exists()
    assert set(AccessLog.objects.values_list("username", flat=True)) - {"viewer"} == {"recent"}
    assert viewer.get("/").status_code == 200
