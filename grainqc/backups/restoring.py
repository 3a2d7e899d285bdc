"""Putting a backup into an empty installation: as its tables were then, and upgraded from there."""

from pathlib import Path
from zipfile import ZipFile

from django.conf import settings
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import DataError, IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from analysis.errors import BadInputError
from grainqc.accounts.models import User
from grainqc.backups.archive import Manifest, open_verified, stored_files, table_member
from grainqc.backups.tables import Model, fields_of, load_rows, models_after, set_last_id
from grainqc.common.store import keep, scratch
from grainqc.samples.models import Sample


def restore_backup(path: Path) -> Manifest:
    """Restore a backup into an empty installation, in its original schema, and then migrate it.

    Call `open_database` first. If this stops half way, the installation is still empty.
    """
    if User.objects.exists() or Sample.objects.exists():
        raise BadInputError(
            f"The lab in {settings.HOME} has users or samples, and a backup is restored only into an empty "
            "one. Point GRAINQC_HOME at a new folder, and DATABASE_URL, if it is set, at a new database."
        )
    with open_verified(path) as (archive, manifest):
        models = _checked_models(manifest, path)
        for name, sha256 in stored_files(archive).items():
            with scratch() as folder:
                keep(Path(archive.extract(name, folder)), sha256)
        _rebuild_schema(manifest)
        try:
            _replace_rows(archive, manifest, models)
        except (DataError, IntegrityError) as error:
            cause = str(error).splitlines()[0]
            raise BadInputError(f"{path}: this database refuses one of its rows ({cause}).") from error
    call_command("migrate", verbosity=0)
    return manifest


def _checked_models(manifest: Manifest, path: Path) -> dict[str, Model]:
    known = MigrationLoader(None, replace_migrations=False).graph
    if any(migration not in known for migration in manifest.migrations):
        raise BadInputError(f"{path}: a later release of GrainQC made this backup. Upgrade first.")
    models = models_after(manifest.migrations)
    expected = {name: set(fields_of(model)) for name, model in models.items()}
    if expected != {name: set(table.columns) for name, table in manifest.tables.items()}:
        raise BadInputError(f"{path}: its tables are not those of any release of GrainQC.")
    return models


def _rebuild_schema(manifest: Manifest) -> None:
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


@transaction.atomic
def _replace_rows(archive: ZipFile, manifest: Manifest, models: dict[str, Model]) -> None:
    """Replace all rows, presets included. Foreign keys are checked at the commit, so any order works."""
    connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), list(models), allow_cascade=True))
    for name, table in manifest.tables.items():
        with archive.open(table_member(name)) as lines:
            load_rows(models[name], table.columns, iter(lines))
        set_last_id(models[name], table.last_id)
