from django.apps import AppConfig


class ArrivalsConfig(AppConfig):
    name = "grainqc.arrivals"

    def status_problems(self) -> list[str]:
        """Return what the status page should say about the watched folders."""
        folders = self.get_model("WatchedFolder")._default_manager.filter(archived=False)
        return [f"{folder}: {folder.problem}" for folder in folders.select_related("state") if folder.problem]
