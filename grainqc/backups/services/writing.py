"""Write a whole lab into one file."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from django.conf import settings
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from analysis.errors import BadInputError
from grainqc.backups.archive import (
    BackupManifest,
    ModelClass,
    TableDump,
    dump_rows,
    fields_by_column,
    historical_models,
    is_backup,
    last_id,
    referenced_hashes,
    table_member,
)
from grainqc.backups.selectors import mentioned_hashes, snapshot
from grainqc.backups.services.drafts import draft_folder
from grainqc.common.damage import damage_note
from grainqc.common.storage import (
    STRIDE_BYTES,
    is_intact,
    is_stored,
    open_stored,
    stored_hashes,
    unchecked_path,
)
from grainqc.jobs.services.maintenance import record_backup_time


class Backup(NamedTuple):
    path: Path
    manifest: BackupManifest
    lost: list[Path]  # stored files that are missing, or no longer match their hash


class DatabaseDump(NamedTuple):
    manifest: BackupManifest  # of the tables, with no files yet
    required: set[str]  # the hashes in columns named `sha256`: a backup without one of these is incomplete
    mentioned: set[str]  # all hashes, also in JSON and text. Not each is a file's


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
    with draft_folder(path.parent) as folder:
        with new_archive(draft := folder / "draft") as archive:
            dump = dump_database(archive)
            manifest, lost = _write_files(archive, dump)
        written = draft.replace(incomplete if lost and path.exists() else path)
    if not lost:
        record_backup_time()
    return Backup(written, manifest, lost)


@contextmanager
def new_archive(path: Path) -> Iterator[ZipFile]:
    """Yield a new zip that only its owner can read, and sync it to the disk afterwards."""
    path.touch(mode=0o600)
    with path.open("r+b") as output:
        with ZipFile(output, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            yield archive
        output.flush()
        os.fsync(output.fileno())


def dump_database(archive: ZipFile) -> DatabaseDump:
    """Write every table as of one moment.

    A file is stored before the row that names it and never changes, so its files can be copied afterwards.
    """
    made_at = timezone.now().isoformat(" ", "seconds")
    with snapshot():
        loader = MigrationLoader(connection, replace_migrations=False)
        migrations = sorted(loader.applied_migrations)
        if not migrations:
            raise BadInputError(f"There is no lab in {settings.HOME}. GRAINQC_HOME names another folder.")
        if any(migration not in loader.graph for migration in migrations):
            raise BadInputError("A later release of GrainQC has used this database. Back it up with that.")
        models = historical_models(migrations)
        tables = {name: _write_table(archive, name, model) for name, model in models.items()}
        return DatabaseDump(
            BackupManifest(made_at, migrations, tables, file_count=0),
            required={sha256 for model in models.values() for sha256 in referenced_hashes(model)},
            mentioned=mentioned_hashes(models.values()),
        )


def _write_files(archive: ZipFile, dump: DatabaseDump) -> tuple[BackupManifest, list[Path]]:
    found = stored_hashes()
    found |= set(filter(is_stored, dump.mentioned - found))
    copied = set(filter(partial(_write_file, archive), sorted(found)))
    manifest = replace(dump.manifest, file_count=len(copied))
    manifest.write(archive)
    for sha256 in dump.required - copied:
        damage_note(sha256).touch()
    return manifest, [unchecked_path(sha256) for sha256 in sorted((dump.required | found) - copied)]


def _write_file(archive: ZipFile, sha256: str) -> bool:
    """Copy a stored file into the archive if it can be read and matches its hash. Return whether it was."""
    if not is_intact(sha256):
        return False
    with open_stored(sha256) as stored:
        member = ZipInfo(f"files/{sha256}")
        member.file_size = os.fstat(stored.fileno()).st_size
        with archive.open(member, "w") as copy:
            shutil.copyfileobj(stored, copy, STRIDE_BYTES)
    return True


def _write_table(archive: ZipFile, name: str, model: ModelClass) -> TableDump:
    digest, rows = hashlib.sha256(), 0
    with archive.open(table_member(name), "w", force_zip64=True) as member:
        for line in dump_rows(model):
            member.write(line)
            digest.update(line)
            rows += 1
    return TableDump(list(fields_by_column(model)), rows, last_id(model), digest.hexdigest())
