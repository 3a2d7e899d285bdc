"""Taking a backup while the lab works."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from django.conf import settings
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from analysis.errors import BadInputError
from grainqc.backups.archive import Manifest, Table, is_backup, table_member
from grainqc.backups.tables import Model, dump_rows, fields_of, files_named_in, last_id, models_after
from grainqc.common.store import sha256_of, stored_path
from grainqc.jobs.status import note_backup


class Backup(NamedTuple):
    path: Path
    manifest: Manifest
    lost: list[Path]  # stored files that are missing, or no longer match their hash


def write_backup(path: Path) -> Backup:
    """Write a backup to `path`, while the lab goes on working.

    If stored files are lost and `path` exists, write `<path>.incomplete` instead: the earlier backup may hold
    their last copy.
    """
    incomplete = path.parent / f"{path.name}.incomplete"
    for target in (path, incomplete):
        if target.exists() and not is_backup(target):
            raise BadInputError(f"{target}: this file is not a backup, so it is not replaced.")
    if not path.parent.is_dir():
        raise BadInputError(f"{path}: there is no such folder.")
    with tempfile.TemporaryDirectory(prefix=".backup-", dir=path.parent) as folder:
        draft = Path(folder) / path.name
        draft.touch(mode=0o600)
        with draft.open("r+b") as output:
            with ZipFile(output, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
                manifest, lost = _write_contents(archive)
            output.flush()
            os.fsync(output.fileno())
        written = draft.replace(incomplete if lost and path.exists() else path)
    if not lost:
        note_backup()
    return Backup(written, manifest, lost)


def _write_contents(archive: ZipFile) -> tuple[Manifest, list[Path]]:
    made_at = timezone.now().isoformat(" ", "seconds")
    with _snapshot():
        loader = MigrationLoader(connection, replace_migrations=False)
        migrations = sorted(loader.applied_migrations)
        if not migrations:
            raise BadInputError(f"There is no lab in {settings.HOME}. GRAINQC_HOME names another folder.")
        if any(migration not in loader.graph for migration in migrations):
            raise BadInputError("A later release of GrainQC has used this database. Back it up with that.")
        models = models_after(migrations)
        tables = {name: _write_table(archive, name, model) for name, model in models.items()}
        named = {sha256 for model in models.values() for sha256 in files_named_in(model)}
    # A file is stored before the record that names it and never changes, so all of the snapshot's are here.
    found, copied = sorted((settings.HOME / "files").glob(f"??/{'?' * 64}")), set()
    for file in found:
        if sha256_of(file) == file.name:
            archive.write(file, f"files/{file.name}", ZIP_STORED)
            copied.add(file.name)
    manifest = Manifest(made_at, migrations, tables, len(copied))
    manifest.write(archive)
    lost = named.union(file.name for file in found) - copied
    return manifest, [stored_path(sha256) for sha256 in sorted(lost)]


@contextmanager
def _snapshot() -> Iterator[None]:
    """Read every table as of one moment. `transaction.atomic` would block SQLite's writers."""
    begin = "BEGIN" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
    with connection.cursor() as cursor:
        cursor.execute(begin)
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _write_table(archive: ZipFile, name: str, model: Model) -> Table:
    digest, rows = hashlib.sha256(), 0
    with archive.open(table_member(name), "w", force_zip64=True) as member:
        for line in dump_rows(model):
            member.write(line)
            digest.update(line)
            rows += 1
    return Table(list(fields_of(model)), rows, last_id(model), digest.hexdigest())
