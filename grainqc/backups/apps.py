from django.apps import AppConfig


class BackupsConfig(AppConfig):
    name = "grainqc.backups"

    def status_problems(self) -> list[str]:
        """Return what the status page should say about the scheduled backups."""
        from grainqc.backups.selectors import backup_problems  # not importable while the apps load

        return backup_problems()
