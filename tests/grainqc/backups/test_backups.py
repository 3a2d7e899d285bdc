"""The way from one database to the other is among the slow tests."""

import json
import os
import shutil
import stat
import sys
from subprocess import PIPE, Popen
from zipfile import ZipFile

import pytest

from analysis.errors import BadInputError
from grainqc.backups.archive import open_verified_backup
from grainqc.backups.services.drafts import clear_abandoned_drafts
from grainqc.backups.services.restoring import restore_backup
from grainqc.backups.services.writing import write_backup
from grainqc.samples.models import Lab
from tests.support.live import LiveLab, embedded_environment, live_lab, wait_for

WORK = """
from django.core.management import call_command
from grainqc.common.storage import store_bytes, stored_path
from grainqc.samples.models import Analyte, Sample, SheetImport, Supplier
call_command("migrate", verbosity=0)
Analyte.objects.filter(key="protein").update(name="Crude protein")
Sample.objects.create(code="Żółć 大麦", crop_id=1)
Supplier.objects.create(name="Deleted").delete()
SheetImport.objects.create(name="kept.csv", sha256=store_bytes(b"a scan"))
SheetImport.objects.create(name="gone.csv", sha256="0" * 64)
stored_path(store_bytes(b"another")).write_bytes(b"rotten")
call_command("migrate", "results", "zero", verbosity=0)  # as a release that had fewer migrations
"""
ROWS = [
    "SELECT * FROM samples_sample",
    "SELECT * FROM samples_analyte ORDER BY id",
    "SELECT * FROM samples_historicalsupplier ORDER BY history_id",
]


@pytest.fixture(scope="session")
def old(tmp_path_factory):
    with live_lab(tmp_path_factory.mktemp("old")) as lab:
        lab.succeed("shell", "--no-imports", "-c", WORK)
        lab.backup = lab.home / "lab.backup"
        lab.ended = lab.command("backup", lab.backup)
        yield lab


@pytest.mark.slow
def test_a_backup_from_an_earlier_release_comes_back_whole_and_upgraded(old, tmp_path):
    with live_lab(tmp_path) as new:
        new.succeed("restore", old.backup)
        assert [new.rows(query) for query in ROWS] == [old.rows(query) for query in ROWS]
        assert new.rows("SELECT count(*) FROM results_prediction") == [(0,)]
        assert [file.read_bytes() for file in tmp_path.glob("files/*/*")] == [b"a scan"]
        add = "from grainqc.samples.models import Supplier; print(Supplier.objects.create(name='New').pk)"
        assert new.succeed("shell", "--no-imports", "-c", add) == "2\n"  # 1 is in the deleted one's history


@pytest.mark.slow
def test_a_restore_in_the_same_place_leaves_the_later_files_and_backups(tmp_path):
    shell = """
import os, pathlib
from grainqc.backups.services import cleanup, folder
from grainqc.common.storage import store_bytes
cleanup.SET_ASIDE_AFTER_S = 0
cleanup.remove_unused_files()
store_bytes(os.urandom(8))  # a scan that the backup does not know
print(folder.own_folder(pathlib.Path()))
"""
    lab = LiveLab(tmp_path, embedded_environment(tmp_path))
    lab.succeed("migrate")
    lab.succeed("backup", tmp_path / "lab.backup")
    backups_before = lab.succeed("shell", "--no-imports", "-c", shell)
    for path in tmp_path.glob("lab.sqlite3*"):
        path.unlink()
    lab.succeed("restore", tmp_path / "lab.backup")
    backups_after = lab.succeed("shell", "--no-imports", "-c", shell)
    assert (len(list(tmp_path.glob("files/*/*"))), backups_after == backups_before) == (2, False)


def test_a_rotten_or_missing_file_is_named_but_does_not_prevent_the_backup(old):
    assert old.ended.returncode == 1
    assert "damaged or missing: 2" in old.ended.stderr
    assert not (old.home / "last-backup").exists()  # so the status page still asks for one


def test_a_backup_that_lacks_files_leaves_the_earlier_one(old, tmp_path):
    earlier = shutil.copy(old.backup, tmp_path / "nightly")
    assert "nightly.incomplete holds" in old.command("backup", earlier).stderr
    assert earlier.read_bytes() == old.backup.read_bytes()
    with open_verified_backup(tmp_path / "nightly.incomplete") as (_archive, manifest):
        assert manifest.file_count == 1


def test_a_backup_is_private_and_holds_no_key_and_no_session(old):
    assert stat.S_IMODE(old.backup.stat().st_mode) == 0o600
    with ZipFile(old.backup) as archive:
        assert "tables/django_session.jsonl" not in archive.namelist()
        key = (old.home / "secret-key").read_bytes()
        assert not any(key in archive.read(name) for name in archive.namelist())


def changed_manifest(**changes):
    def change(name, content):
        return json.dumps(json.loads(content) | changes) if name == "manifest.json" else content

    return change


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda name, content: content.replace(b"Barley", b"Barlay"), r"damaged \(tables/.* has changed"),
        (lambda name, content: content.replace(b"a scan", b"a scam"), r"damaged \(files/.* has changed"),
        (lambda name, content: None if name.startswith("files/") else content, "0 of 1 files"),
        (changed_manifest(version=3), "later release"),
        (changed_manifest(migrations=[["samples", "9999_from_the_future"]]), "later release"),
    ],
)
def test_a_backup_that_is_not_sound_changes_nothing(db, old, tmp_path, change, message):
    with ZipFile(old.backup) as sound, ZipFile(tmp_path / "changed", "w") as changed:
        changed.comment = sound.comment
        for name in sound.namelist():
            if (content := change(name, sound.read(name))) is not None:
                changed.writestr(name, content)
    with pytest.raises(BadInputError, match=message):
        restore_backup(tmp_path / "changed")
    assert Lab.objects.exists()


def test_a_backup_that_was_cut_short_is_refused(old, tmp_path):
    with shutil.copy(old.backup, tmp_path / "cut").open("r+b") as cut:
        cut.truncate(old.backup.stat().st_size - 100)
    with pytest.raises(BadInputError, match="is incomplete"), open_verified_backup(tmp_path / "cut"):
        pass


def test_a_lab_in_use_is_not_overwritten(old, sample):
    with pytest.raises(BadInputError, match="only into an empty one"):
        restore_backup(old.backup)


def test_only_a_backup_is_replaced_by_one(tmp_path):
    (tmp_path / "thesis.docx").write_text("years of work")
    with pytest.raises(BadInputError, match="not a backup"):
        write_backup(tmp_path / "thesis.docx")


def test_a_draft_is_left_alone_until_its_process_is_killed(home, tmp_path):
    (usb := tmp_path / "usb").mkdir()
    code = f"""
import pathlib, sys
from grainqc.backups.services.drafts import draft_folder
with draft_folder(pathlib.Path({str(usb)!r})) as folder:
    (folder / "draft").write_text("half")
    print(flush=True)
    sys.stdin.read()
"""
    environment = os.environ | {"GRAINQC_HOME": str(home), "DJANGO_SETTINGS_MODULE": "grainqc.settings"}
    setup = "import django; django.setup()"
    with Popen([sys.executable, "-c", setup + code], env=environment, stdin=PIPE, stdout=PIPE) as backup:
        backup.stdout.readline()
        clear_abandoned_drafts()
        assert len(list(usb.glob("*/draft"))) == 1
        backup.kill()
    usb.rename(unplugged := tmp_path / "unplugged")
    clear_abandoned_drafts()
    unplugged.rename(usb)
    clear_abandoned_drafts()
    assert not list(usb.iterdir())


@pytest.mark.slow
def test_a_backup_that_is_told_to_stop_leaves_no_draft(old, tmp_path):
    with Popen([*old.program, "backup", tmp_path / "lab.backup"], env=old.environment) as backup:
        wait_for(lambda: list(tmp_path.glob("*/draft")), every_s=0.005)
        backup.terminate()
    assert (backup.returncode, list(tmp_path.iterdir())) == (130, [])
