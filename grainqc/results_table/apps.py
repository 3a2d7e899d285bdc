from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate, pre_migrate

from grainqc.common.apps import has_unapplied_migrations


class ResultsTableConfig(AppConfig):
    name = "grainqc.results_table"

    def ready(self) -> None:
        pre_migrate.connect(self.drop_triggers, sender=self)
        post_migrate.connect(self.install_triggers, sender=self)

    def drop_triggers(self, plan: Any = (), **_: Any) -> None:
        """A migration cannot alter a table that a trigger names."""
        from grainqc.results_table.triggers import drop_triggers

        if plan:
            drop_triggers()

    def install_triggers(self, **_: Any) -> None:
        from grainqc.results_table.triggers import ensure_triggers

        if not has_unapplied_migrations():
            ensure_triggers()
