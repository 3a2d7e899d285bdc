"""Restore a backup into an empty installation."""

from pathlib import Path
from zipfile import ZipFile

from django.conf import settings
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import DataError, IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.models import Func, UniqueConstraint

from analysis.errors import BadInputError
from grainqc.accounts.models import User
from grainqc.backups.archive import (
    BackupManifest,
    ModelClass,
    fields_by_column,
    has_shared_file,
    historical_models,
    load_rows,
    open_verified_backup,
    set_last_id,
    shared_hashes,
    shared_path,
    stored_files,
    table_member,
)
from grainqc.backups.models import BackupRun
from grainqc.backups.services.cleanup import exempt_present_files
from grainqc.backups.services.folder import leave_own_folders
from grainqc.backups.services.writing import Backup
from grainqc.common.damage import damage_note
from grainqc.common.models import caseless_fields
from grainqc.common.storage import is_intact, scratch_folder, store_file
from grainqc.jobs.models import Job, Task
from grainqc.samples.models import Sample


def restore_backup(path: Path) -> Backup:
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
        lost = _store_shared_files(path, shared_hashes(archive))
        # GRAINQC_HOME may be the lab's old one, whose files and daily backups are newer than this backup.
        exempt_present_files()
        leave_own_folders()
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
    # The job that made this backup was running at the time.
    own = Job.objects.filter(task=Task.BACK_UP, status__in=Job.UNFINISHED)
    BackupRun.objects.filter(job__in=own).delete()
    own.delete()
    BackupRun.objects.update(kept=False)  # the restored lab writes to a folder of its own
    for sha256 in lost:
        damage_note(sha256).touch()
    return Backup(path, manifest, [shared_path(path.parent, sha256) for sha256 in lost])


def _store_shared_files(path: Path, hashes: list[str]) -> list[str]:
    """Store a daily backup's files, and return those that are lost.

    All daily backups share one copy of a file, so refusing a bad one would leave nothing to restore.
    """
    if hashes and not any(shared_path(path.parent, sha256).exists() for sha256 in hashes):
        raise BadInputError(f"{path}: a daily backup needs the folder `files` beside it.")
    lost = []
    for sha256 in hashes:
        if has_shared_file(path.parent, sha256):
            store_file(shared_path(path.parent, sha256), sha256)
        elif not is_intact(sha256):
            lost.append(sha256)
    return lost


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
