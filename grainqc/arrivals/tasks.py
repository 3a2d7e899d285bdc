"""The scheduler watches the folders, since exactly one runs in any installation."""

from typing import Any

from celery.signals import beat_init

from grainqc.arrivals.services.watching import FolderWatches
from grainqc.jobs.services.maintenance import run_periodically

SETTINGS_INTERVAL_S = 3


@beat_init.connect
def start_watching_folders(**_: Any) -> None:
    run_periodically(FolderWatches().follow_settings, SETTINGS_INTERVAL_S)
