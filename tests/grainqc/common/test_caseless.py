import pytest
from django.contrib.auth import authenticate
from django.core.exceptions import ValidationError
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import IntegrityError

from grainqc.accounts.models import User
from grainqc.common.records import save_record
from grainqc.samples.models import Cultivar, Lot, Sample, Supplier
from tests.support.live import live_lab

PAIRS = [("Партия-1", "партия-1"), ("ΣΙΤΟΣ", "σιτος"), ("SIRA-İ", "sıra-i"), ("Blé", "BLE\u0301"), ("A", "a")]


@pytest.mark.parametrize(("first", "second"), PAIRS)
def test_a_code_or_name_is_taken_in_every_case(db, first, second):
    crop = save_record(Sample(code="S")).crop
    for model, field, more in (
        (Sample, "code", {}),
        (Lot, "code", {}),
        (Supplier, "name", {}),
        (Cultivar, "name", {"crop": crop}),
        (User, "username", {"password": "!"}),
    ):
        record = save_record(model(**{field: first}, **more))
        with pytest.raises(ValidationError, match="already in use"):
            save_record(model(**{field: second}, **more))
        if model is not User:  # whose names may not hold a combining accent
            setattr(record, field, second)
            save_record(record)


def test_the_database_refuses_a_twin_too(new_sample):
    with pytest.raises(IntegrityError):
        Sample.objects.create(code="партия-1", crop=new_sample("Партия-1").crop)


def test_sheets_and_search_find_a_sample_in_any_case(technician, new_sample):
    sample = new_sample("Партия-1")
    sent = SimpleUploadedFile("lab.csv", "Sample,Protein\nпартия-1,10\nПАРТИЯ-1,11\n".encode())
    counts = technician.post("/api/imports/", {"file": sent}).json()["preview"]["counts"]
    assert (counts["new_samples"], counts["new_values"]) == (0, 2)
    assert technician.get("/search/", {"q": "пАРТИЯ-1"}).url == sample.get_absolute_url()


def test_a_user_logs_in_and_is_locked_out_in_any_case(person, rf, settings):
    user, settings.AXES_FAILURE_LIMIT = User.objects.create_user("Tom", "barley"), 2
    assert authenticate(rf.post("/"), username="tOM", password="barley") == user
    for name in ("tom", "TOM"):
        authenticate(rf.post("/"), username=name, password="wrong")
    assert authenticate(rf.post("/"), username="Tom", password="barley") is None


# Written as on SQLite, whose index let such twins in.
TWINS = """
from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader
call_command("migrate", "samples", "0001", verbosity=0)
loader = MigrationLoader(connection)
apps = loader.project_state(list(loader.applied_migrations)).apps
crop = apps.get_model("samples", "Crop").objects.create(name="Emmer")
for code in ("Партия-1", "партия-1", "Deleted"):
    sample = apps.get_model("samples", "Sample").objects.create(code=code, crop=crop)
sample.delete()
for name in ("tom", "Tom"):
    apps.get_model("accounts", "User").objects.create(username=name, password="!")
"""
USE_TWINS = """
import tempfile, pathlib
from grainqc.accounts.models import User
from grainqc.common.records import save_record
from grainqc.samples.models import Sample
from grainqc.samples.services.imports import commit_import, correct_import, upload_sheet
assert [User.objects.get_by_natural_key(name).username for name in ("tom", "Tom")] == ["tom", "Tom"]
for record in (*Sample.objects.all(), *User.objects.all()):
    save_record(record)
with tempfile.TemporaryDirectory() as folder:
    path = pathlib.Path(folder, "lab.csv")
    path.write_text("Sample,Protein\\nПартия-1,10\\nпартия-1,11\\nПАРТИЯ-1,12\\nNew,13\\n", "utf-8")
    sheet = upload_sheet(path, path.name, None)[0]
assert "matches several" in sheet.preview["refusal"], sheet.preview
correct_import(sheet, None, left_out=[4])
commit_import(sheet, None)
"""


@pytest.mark.slow
@pytest.mark.parametrize("by_backup", [False, True])
def test_twins_from_before_the_rule_survive(tmp_path, by_backup):
    with live_lab(tmp_path / "new") as lab, live_lab(tmp_path / "old") as old:
        old.environment.pop("DATABASE_URL", None)
        old.succeed("shell", "--no-imports", "-c", TWINS)
        if by_backup:
            old.succeed("backup", tmp_path / "lab.backup")
            lab.succeed("restore", tmp_path / "lab.backup")
        else:
            (lab := old).succeed("migrate")
        lab.succeed("shell", "--no-imports", "-c", USE_TWINS)
        joined = "samples_labvalue v JOIN samples_sample s ON s.id = v.sample_id"
        assert lab.rows(f"SELECT s.id, code, replicate, number FROM {joined} ORDER BY s.id") == [
            (1, "Партия-1", 1, 10),
            (2, "партия-1", 1, 11),
            (4, "New", 1, 13),  # the deleted sample's id is not given again
        ]
