"""What release 0.1.0 stored comes back the same from today's code.

`release_0_1_0/write_fixture.py` describes the fixture. Tables, columns, rows and API fields may be added;
none may be lost or changed. Predictions are made from stored features, so the way that pictures are measured
may change.
"""

import hashlib
import json
import math
import re
import shutil
import subprocess
import sys
import tarfile
from dataclasses import asdict
from pathlib import Path

import numpy as np
import psycopg
import pytest

from analysis.features import FeatureColumn, Features
from analysis.learning.dataset import Dataset
from analysis.learning.model import Model
from tests.support.live import ROOT, live_lab

HERE = Path(__file__).parent
RECIPES = {"kernels": 2, "spectra": 9, "flour": 13}
TOLERANCE = 1e-5  # for what is computed, which varies a little between processors and libraries
CHANGED_ON_PURPOSE = (
    r"\[review\]\[(audited|audit_size)\]",  # they count a model's picks; a sample no longer has its own 300
    r"/lots/3/verdict/\]\[stamp\]",  # the hash of an unsigned verdict, whose statement now says more
    # A computed interval by mass now allows for a heavy defect that the portion did not hold.
    r"/contamination/\]\[cells\]\[\d+\]\[share\]\[(low|high)\]",
    r"/reports/figures/[^\]]*\]\[models\] is gone",  # each model's `health/` has it
    # Labels in a history use the pages' words.
    r"/history/.*\[record\] was 'Capture (?P<id>\d+)', and is 'Scan (?P=id)'",
    r"/lots/\d+/history/.*\[field\] was 'Governing sample', and is 'Sample for the verdict'",
    r"/cultivars/\d+/history/.*\[record\] was 'Cultivar \d+', and is 'Variety \d+'",
    r"/analytes/\d+/history/.*\[field\] was .Defaults to the cultivar's type",
    # Reworded prose: a model's health, a new job's error, and the label of a schedule's frequency.
    r"^work\[jobs\]\[\d+\]\[error\] was 'Not sent: this worker has no EMAIL_URL.', and is .*EMAIL_URL",
    r"/health/\]\[targets\]\[[^\]]+\]\[summary\] was",
    r"/report-schedules/\d+/history/.* was '(Each Monday|On the 1st), on the \w+ before'",
)
# A model's name is computed, and now ends with its instrument.
MODEL_NAME = re.compile(r"api\[.*\[(?:name|after)\] was '(.+ v\d+)', and is '\1 on .+'")


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(HERE / "release_0_1_0" / "fixture.tar.xz") as archive:
        for member in archive:
            (path := folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(archive.extractfile(member).read())
    return folder


def upgrade_database(lab, release):
    shutil.copytree(release / "home" / "files", lab.home / "files")
    if url := lab.environment.get("DATABASE_URL"):
        with psycopg.connect(url) as database:
            database.execute((release / "postgresql.sql").read_bytes())
    else:
        shutil.copy(release / "home" / "lab.sqlite3", lab.home)
    lab.succeed("migrate")


def restore_backup_file(lab, release):
    lab.succeed("restore", release / "lab.backup")


@pytest.mark.parametrize(
    "install", [upgrade_database, pytest.param(restore_backup_file, marks=pytest.mark.slow)]
)
def test_the_lab_comes_back_the_same(install, release, tmp_path):
    with live_lab(tmp_path) as lab:
        install(lab, release)
        command = [sys.executable, HERE / "read_lab.py", release / "questions.json"]
        environment = lab.environment | {"PYTHONPATH": str(ROOT)}
        ended = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert ended.returncode == 0, ended.stderr
    then, now = read_json(release / "answers.json"), json.loads(ended.stdout)

    assert now["next_id"] >= then["next_id"]
    changes = []
    for part in ("records", "files", "downloads", "pages"):
        changes += differences(then[part], now[part], part)
    for part in ("api", "work"):
        changes += differences(then[part], now[part], part, TOLERANCE)
    changes = [change for change in changes if not re.search("|".join(CHANGED_ON_PURPOSE), change)]
    assert_none([change for change in changes if not MODEL_NAME.fullmatch(change)], ended.stderr)


@pytest.mark.parametrize(("pipeline", "count"), RECIPES.items())
def test_a_model_of_every_recipe_predicts_the_same(pipeline, count, release):
    given = read_json(release / "models" / f"{pipeline}.json")
    columns = tuple(FeatureColumn(**column) for column in given["columns"])
    features = Features(np.array(given["values"], np.float32), columns, given["mm_per_px"])
    paths = sorted(release.glob(f"models/{pipeline}.*.model"))
    assert len(paths) == count

    changes = []
    for path in paths:
        model, then = Model.load(path), read_json(path.with_suffix(".json"))
        predicted = model.predict(features, [str(row) for row in range(len(features))])
        now = asdict(predicted) | {"targets": [asdict(target) for target in model.targets]}
        now["findings"] = [finding.code for finding in predicted.findings]
        if "shap" in then:
            now["shap"] = asdict(model.explain(features.take([0])))
        changes += differences(
            then, json.loads(json.dumps(now, default=np.ndarray.tolist)), path.name, TOLERANCE
        )
    assert_none(changes)


def test_frozen_datasets_hold_the_same(release):
    for sha256, then in read_json(release / "datasets.json").items():
        dataset = Dataset.load(release / "home" / "files" / sha256[:2] / sha256)
        assert dataset.digest() == then["digest"]
        assert dataset.excluded.tolist() == then["excluded"]


def test_released_migrations_are_unedited(release):
    then = read_json(release / "migrations.json")
    # Read as text, since git may give a checkout other line endings.
    now = {name: hashlib.sha256((ROOT / name).read_text("utf-8").encode()).hexdigest() for name in then}
    assert now == then, "Labs have already run these. Add a new migration instead."


@pytest.mark.parametrize(
    ("now", "count"),
    [
        ({"rows": [{"id": 1, "mass": 2.5}], "codes": ["a"]}, 0),
        ({"rows": [{"id": 2}, {"id": 1, "mass": 2.5, "new": 0}], "codes": ["a"], "new": 0}, 0),
        ({"rows": [{"id": 1, "mass": 2.6}], "codes": ["a"]}, 1),
        ({"rows": [{"id": 1}], "codes": ["a", "b"]}, 2),
        ({"rows": []}, 2),
    ],
)
def test_additions_pass_but_losses_and_changes_do_not(now, count):
    assert len(list(differences({"rows": [{"id": 1, "mass": 2.5}], "codes": ["a"]}, now, ""))) == count


def differences(then, now, place, tolerance=0):
    """Describe each value of `then` that `now` has lost or changed. Records in a list are matched by id."""
    for key in ("id", "supplier_id"):  # a report's suppliers come in no fixed order
        if is_records(then, key) and is_records(now, key):
            then, now = ({record[key]: record for record in records} for records in (then, now))
    if isinstance(then, dict) and isinstance(now, dict):
        for key, value in then.items():
            if key in now:
                yield from differences(value, now[key], f"{place}[{key}]", tolerance)
            else:
                yield f"{place}[{key}] is gone"
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for index, pair in enumerate(zip(then, now, strict=True)):
            yield from differences(*pair, f"{place}[{index}]", tolerance)
    elif not is_same(then, now, tolerance):
        yield f"{place} was {then!r:.150}, and is {now!r:.150}"


def is_records(value, key):
    if not isinstance(value, list) or not all(isinstance(item, dict) and key in item for item in value):
        return False
    return len({item[key] for item in value}) == len(value)


def is_same(then, now, tolerance):
    if isinstance(then, float) and isinstance(now, float):
        both_nan = math.isnan(then) and math.isnan(now)
        return both_nan or math.isclose(then, now, rel_tol=tolerance, abs_tol=tolerance)
    return then == now


def assert_none(changes, log=""):
    if changes:
        pytest.fail("\n".join([f"{len(changes)} differences from 0.1.0:", *changes[:40], log]), pytrace=False)


def read_json(path):
    return json.loads(path.read_text("utf-8"))
