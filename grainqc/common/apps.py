"""App configurations that act after `migrate`: they restore search indexes and install presets."""

from importlib import import_module
from typing import Any

from django.apps import AppConfig
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.models.signals import post_migrate

from grainqc.common.indexes import ensure_fts_tables


def has_unapplied_migrations() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


class CommonConfig(AppConfig):
    name = "grainqc.common"

    def ready(self) -> None:
        post_migrate.connect(self.restore_search_indexes, sender=self)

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
