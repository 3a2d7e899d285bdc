"""Write a backup, and restore one."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from django.conf import settings
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import DataError, IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.models import Func, UniqueConstraint
from django.utils import timezone

from analysis.errors import BadInputError
from grainqc.accounts.models import User
from grainqc.backups.archive import (
    BackupManifest,
    ModelClass,
    TableDump,
    dump_rows,
    fields_by_column,
    historical_models,
    is_backup,
    last_id,
    load_rows,
    open_verified_backup,
    referenced_hashes,
    set_last_id,
    stored_files,
    table_member,
)
from grainqc.common.damage import damage_note
from grainqc.common.models import caseless_fields
from grainqc.common.storage import scratch_folder, sha256_of, store_file, unchecked_path
from grainqc.jobs.services.maintenance import record_backup_time
from grainqc.samples.models import Sample


class Backup(NamedTuple):
    path: Path
    manifest: BackupManifest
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
        record_backup_time()
    return Backup(written, manifest, lost)


def _write_contents(archive: ZipFile) -> tuple[BackupManifest, list[Path]]:
    made_at = timezone.now().isoformat(" ", "seconds")
    with _snapshot():
        loader = MigrationLoader(connection, replace_migrations=False)
        migrations = sorted(loader.applied_migrations)
        if not migrations:
            raise BadInputError(f"There is no lab in {settings.HOME}. GRAINQC_HOME names another folder.")
        if any(migration not in loader.graph for migration in migrations):
            raise BadInputError("A later release of GrainQC has used this database. Back it up with that.")
        models = historical_models(migrations)
        tables = {name: _write_table(archive, name, model) for name, model in models.items()}
        named = {sha256 for model in models.values() for sha256 in referenced_hashes(model)}
    # A file is stored before the record that names it and never changes, so all of the snapshot's are here.
    found, copied = sorted((settings.HOME / "files").glob(f"??/{'?' * 64}")), set()
    for file in found:
        if sha256_of(file) == file.name:
            archive.write(file, f"files/{file.name}", ZIP_STORED)
            copied.add(file.name)
    manifest = BackupManifest(made_at, migrations, tables, len(copied))
    manifest.write(archive)
    lost = named.union(file.name for file in found) - copied
    for sha256 in named - copied:
        damage_note(sha256).touch()
    return manifest, [unchecked_path(sha256) for sha256 in sorted(lost)]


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


def _write_table(archive: ZipFile, name: str, model: ModelClass) -> TableDump:
    digest, rows = hashlib.sha256(), 0
    with archive.open(table_member(name), "w", force_zip64=True) as member:
        for line in dump_rows(model):
            member.write(line)
            digest.update(line)
            rows += 1
    return TableDump(list(fields_by_column(model)), rows, last_id(model), digest.hexdigest())


def restore_backup(path: Path) -> BackupManifest:
    """Restore a backup into an empty installation, in its original schema, and then migrate it.

    Call `open_database` first. If this stops half way, the installation is still empty.
    """
    if User.objects.exists() or Sample.objects.exists():
        raise BadInputError(
            f"The lab in {settings.HOME} has users or samples, and a backup is restored only into an empty "
            "one. Point GRAINQC_HOME at a new folder, and DATABASE_URL, if it is set, at a new database."
        )
    with open_verified_backup(path) as (archive, manifest):
        models = _checked_models(manifest, path)
        for name, sha256 in stored_files(archive).items():
            with scratch_folder() as folder:
                store_file(Path(archive.extract(name, folder)), sha256)
        _rebuild_schema(manifest)
        _allow_twins(models)
        try:
            _replace_rows(archive, manifest, models)
        except (DataError, IntegrityError) as error:
            cause = str(error).splitlines()[0]
            raise BadInputError(f"{path}: this database refuses one of its rows ({cause}).") from error
    call_command("migrate", verbosity=0)
    return manifest


def _checked_models(manifest: BackupManifest, path: Path) -> dict[str, ModelClass]:
    known = MigrationLoader(None, replace_migrations=False).graph
    if any(migration not in known for migration in manifest.migrations):
        raise BadInputError(f"{path}: a later release of GrainQC made this backup. Upgrade first.")
    models = historical_models(manifest.migrations)
    expected = {name: set(fields_by_column(model)) for name, model in models.items()}
    if expected != {name: set(table.columns) for name, table in manifest.tables.items()}:
        raise BadInputError(f"{path}: its tables are not those of any release of GrainQC.")
    return models


def _rebuild_schema(manifest: BackupManifest) -> None:
    """Give the database the backup's schema. It starts empty, since some migrations are irreversible."""
    if set(manifest.migrations) == set(MigrationLoader(connection).applied_migrations):
        return
    ours = connection.introspection.django_table_names(only_existing=True)
    with connection.schema_editor() as editor:
        for table in [*ours, "django_migrations"]:
            editor.execute(editor.sql_delete_table % {"table": editor.quote_name(table)})
    executor = MigrationExecutor(connection)
    executor.loader = MigrationLoader(connection, replace_migrations=False)
    # An explicit plan: Django's own would migrate backwards to a target that an earlier target has passed.
    graph = executor.loader.graph
    order = dict.fromkeys(node for target in manifest.migrations for node in graph.forwards_plan(target))
    executor.migrate(list(order), plan=[(graph.nodes[node], False) for node in order])


def _allow_twins(models: dict[str, ModelClass]) -> None:
    """Make PostgreSQL's unique names fold only ASCII, as SQLite's do, so that it takes SQLite's rows.

    `Record` refuses new names that differ only in case, in any script.
    """
    if connection.vendor != "postgresql":
        return
    with connection.schema_editor() as editor:
        for model in models.values():
            for constraint in filter(caseless_fields, model._meta.constraints):
                field, *within = caseless_fields(constraint)
                lower = Func(field, template='LOWER(%(expressions)s COLLATE "C")')
                editor.remove_constraint(model, constraint)
                ascii_only = UniqueConstraint(lower, *within, name=constraint.name)
                editor.add_constraint(model, ascii_only)


@transaction.atomic
def _replace_rows(archive: ZipFile, manifest: BackupManifest, models: dict[str, ModelClass]) -> None:
    """Replace all rows, presets included. Foreign keys are checked at the commit, so any order works."""
    connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), list(models), allow_cascade=True))
    for name, table in manifest.tables.items():
        with archive.open(table_member(name)) as lines:
            load_rows(models[name], table.columns, iter(lines))
        set_last_id(models[name], table.last_id)
