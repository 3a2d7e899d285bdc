"""Write `fixture.tar.xz` with the code of release 0.1.0, taken from git's history.

    DATABASE_URL=postgres://... python tests/grainqc/upgrade/release_0_1_0/write_fixture.py

It needs `pg_dump`, and a PostgreSQL server on which it may create a database and drop it again.
Run it only to make the fixture hold more. If the upgrade test fails, it is today's code that has changed.

| in the archive | what the release wrote |
|---|---|
| `home/` | its SQLite file and stored files |
| `lab.backup` | its backup of that lab |
| `postgresql.sql` | its tables and rows on PostgreSQL, after it had restored that backup |
| `questions.json`, `answers.json` | the input and output of `read_lab.py` |
| `datasets.json`, `migrations.json` | the digests of its datasets' contents and of its migration files |
| `models/` | a model file of every recipe, rows for each pipeline, and each model's answers |
"""

import hashlib
import io
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
import uuid
import zipfile
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

COMMIT = "9529e20"
HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[3]
LIMIT_BYTES = 3_000_000


def write_fixture(folder, server_url):
    code, output, home = folder / "code", folder / "output", folder / "home"
    code.mkdir()
    output.mkdir()
    subprocess.run(["tar", "-x"], input=run("git", "archive", COMMIT, cwd=ROOT), cwd=code, check=True)

    def release(home, *words, **settings):
        # PYTHONPATH comes before an editable install of today's code.
        environment = {"PATH": os.environ["PATH"], "PYTHONPATH": code, "GRAINQC_HOME": home, **settings}
        environment["DJANGO_SETTINGS_MODULE"] = "grainqc.settings"
        return run(sys.executable, *words, cwd=code, env=environment)

    release(home, "manage.py", "migrate")
    release(home, HERE / "build_lab.py", output)
    release(home, "manage.py", "backup", output / "lab.backup")
    with closing(sqlite3.connect(home / "lab.sqlite3")) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    shutil.copytree(home / "files", output / "home" / "files")
    shutil.copy(home / "lab.sqlite3", output / "home")
    (output / "answers.json").write_bytes(
        release(home, HERE.parent / "read_lab.py", output / "questions.json")
    )

    name = f"fixture_{uuid.uuid4().hex}"
    url = urlsplit(server_url)._replace(path=f"/{name}").geturl()
    with psycopg.connect(server_url, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name}")
        try:
            release(folder / "restored", "manage.py", "restore", output / "lab.backup", DATABASE_URL=url)
            dump = run(
                "pg_dump", "--rows-per-insert=1000", "--no-owner", "--no-privileges", "--no-comments", url
            )
        finally:
            server.execute(f"DROP DATABASE {name} WITH (FORCE)")
    for_psql_only = (b"\\restrict", b"\\unrestrict")
    statements = (line for line in dump.splitlines(keepends=True) if not line.startswith(for_psql_only))
    (output / "postgresql.sql").write_bytes(b"".join(statements))

    migrations = {
        path.relative_to(code).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in sorted(code.glob("grainqc/*/migrations/0*.py"))
    }
    (output / "migrations.json").write_text(json.dumps(migrations))
    private = (
        str(folder),
        str(ROOT),
        sys.prefix,
        tempfile.gettempdir() + "/",
        (home / "secret-key").read_text(),
    )
    pack(output, [text.encode() for text in private])


def pack(output, private):
    """One solid archive, so that a file which is in the lab and in its backup takes room once."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:xz", preset=9) as archive:
        for path in sorted(path for path in output.rglob("*") if path.is_file()):
            content = path.read_bytes()
            assert not any(text in part for part in unzipped(content) for text in private), path
            member = tarfile.TarInfo(path.relative_to(output).as_posix())
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    assert packed.tell() < LIMIT_BYTES, f"{packed.tell():,} bytes"
    (HERE / "fixture.tar.xz").write_bytes(packed.getvalue())


def unzipped(content):
    """A file's bytes, and those of all that is zipped inside it."""
    yield content
    if content.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for name in archive.namelist():
                yield from unzipped(archive.read(name))


def run(*words, **options):
    return subprocess.run(words, stdout=subprocess.PIPE, check=True, **options).stdout


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_fixture(Path(scratch), os.environ["DATABASE_URL"])
