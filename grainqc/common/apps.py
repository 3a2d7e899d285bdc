"""App configurations that act after `migrate`: they restore ids and search indexes, and install presets."""

from importlib import import_module
from typing import Any

from django.apps import AppConfig
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.models.signals import post_migrate, pre_migrate

from grainqc.common.indexes import ensure_fts_tables


def has_unapplied_migrations() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


class CommonConfig(AppConfig):
    name = "grainqc.common"
    last_ids: list[tuple[int, str]] = []

    def ready(self) -> None:
        pre_migrate.connect(self.note_last_ids, sender=self)
        post_migrate.connect(self.restore_last_ids, sender=self)
        post_migrate.connect(self.restore_search_indexes, sender=self)

    def note_last_ids(self, **_: Any) -> None:
        """Note each table's last id. SQLite forgets it when a migration rebuilds the table.

        A new record would then get the id of a deleted one, and with it that one's history and label.
        """
        if connection.vendor == "sqlite" and connection.introspection.table_names():
            with connection.cursor() as cursor:
                cursor.execute("SELECT seq, name FROM sqlite_sequence")
                self.last_ids = cursor.fetchall()

    def restore_last_ids(self, **_: Any) -> None:
        with connection.cursor() as cursor:
            while self.last_ids:
                cursor.execute(
                    "UPDATE sqlite_sequence SET seq = max(seq, %s) WHERE name = %s", self.last_ids.pop()
                )

    def restore_search_indexes(self, **_: Any) -> None:
        if not has_unapplied_migrations():
            ensure_fts_tables()


class AppWithPresets(AppConfig):
    """An app whose `presets.install_presets` gives a new database its starting records."""

    default = False

    def ready(self) -> None:
        post_migrate.connect(self.install_presets, sender=self)

    def install_presets(self, **_: Any) -> None:
        if not has_unapplied_migrations():  # presets use the current models, not a migration's
            import_module(f"{self.name}.presets").install_presets()
