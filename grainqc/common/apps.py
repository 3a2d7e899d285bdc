from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate

from grainqc.common.indexes import index_words
from grainqc.common.presets import unapplied_migrations


class CommonConfig(AppConfig):
    name = "grainqc.common"

    def ready(self) -> None:
        post_migrate.connect(self.restore_search_indexes, sender=self)

    def restore_search_indexes(self, **_: Any) -> None:
        if not unapplied_migrations():
            index_words()
