from django.apps import AppConfig


class ArrivalsConfig(AppConfig):
    name = "grainqc.arrivals"

    def status_problems(self) -> list[str]:
        """Return what the status page should say about the watched folders."""
        from grainqc.arrivals.models import WatchedFolder  # not importable while the apps load

        folders = WatchedFolder.objects.filter(archived=False)
        return [f"{folder}: {folder.problem}" for folder in folders.select_related("state") if folder.problem]
