"""A lab moves from SQLite to PostgreSQL and back, by backup and restore."""

import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit
from zipfile import ZipFile

import pytest

from tests.support.live import LiveLab, embedded_environment
from tests.support.stack import servers

pytestmark = pytest.mark.slow


def issued(lab):
    """The predictions and certificates, by id, and each certificate's PDF."""
    found = {}
    for kind in ("predictions", "certificates"):
        listed = json.loads(lab.fetch(f"/api/{kind}/?page_size=1000").replace(lab.url.encode(), b""))[
            "results"
        ]
        assert listed
        found |= {(kind, record["id"]): record for record in listed}
    return found | {
        pdf: lab.fetch(urlsplit(pdf).path) for record in found.values() if (pdf := record.get("pdf"))
    }


def contents(backup):
    with ZipFile(backup) as archive:
        tables = {
            name: (table["last_id"], [json.loads(row) for row in archive.open(f"tables/{name}.jsonl")])
            for name, table in json.loads(archive.read("manifest.json"))["tables"].items()
        }
        return tables | {"files": [name for name in archive.namelist() if name.startswith("files/")]}


def back_up_during_uploads(lab, backup, new_scan):
    sample = lab.api("/api/samples/", {"code": f"during {backup.name}"})["id"]
    with ThreadPoolExecutor(1) as background:
        backing_up = background.submit(lab.succeed, "backup", backup)
        while not backing_up.done():
            lab.upload(new_scan(), sample)
        backing_up.result()
    assert lab.api("/api/status/")["last_backup_at"]
    return sample


def assert_whole(lab, before, sample):
    after = issued(lab)
    assert {key: after[key] for key in before} == before
    caught = lab.api(f"/api/captures/?sample={sample}&page_size=1000")["results"]
    assert {lab.finished(f"/api/captures/{capture['id']}/")["object_count"] for capture in caught} == {12}


def test_there_and_back_while_the_lab_works(demo, tmp_path, new_scan):
    first, copy, second = (tmp_path / name for name in ("first", "copy", "second"))
    with demo.serving():
        before = issued(demo)
        sample = back_up_during_uploads(demo, first, new_scan)

    with servers(tmp_path / "postgresql") as stack:
        stack.run("prepare")
        stack.succeed("restore", first)
        stack.succeed("backup", copy)
        assert contents(copy) == contents(first)
        stack.tokens = demo.tokens
        stack.start("web", "analysis", "beat")
        assert_whole(stack, before, sample)
        sample = back_up_during_uploads(stack, second, new_scan)

    back = LiveLab(tmp_path / "sqlite", embedded_environment(tmp_path / "sqlite"))
    back.succeed("restore", second)
    back.tokens = demo.tokens
    with back.serving():
        assert_whole(back, before, sample)
