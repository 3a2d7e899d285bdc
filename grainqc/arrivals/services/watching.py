"""Keep polling the watched folders, each in its own thread, so that a share that hangs stops no other."""

import logging
import threading
import time
from datetime import datetime, timedelta
from pathlib import Path

from django.db import close_old_connections, connection
from django.db.models import Max
from django.utils import timezone

from grainqc.arrivals.models import FolderState, WatchedFolder
from grainqc.arrivals.services.polling import FolderPoller
from grainqc.arrivals.services.sheets import import_waiting_sheets
from grainqc.captures.services.upload_planning import Upload
from grainqc.samples.models import SheetImport

POLL_INTERVAL_S, MAX_POLL_INTERVAL_S = 1, 5
IDLE_CPU_SHARE = 0.005
SAVE_STATE_EVERY = timedelta(seconds=20)

logger = logging.getLogger(__name__)


class FolderWatch:
    """Polls one watched folder, and stores its state for the status page and for a restart."""

    def __init__(self, folder: WatchedFolder) -> None:
        self.folder, self.stopping = folder, threading.Event()
        self.poller = FolderPoller(
            Path(folder.path), Upload("", [], instrument=folder.instrument), True, folder
        )
        self._save_at, self._error = timezone.now(), ""

    def poll(self, now_s: float) -> None:
        for _outcome in self.poller.poll(now_s):
            self._save_state()  # a large load takes long
        self._save_state()

    def run(self) -> None:
        interval_s = 0.0
        while not self.stopping.wait(interval_s):
            started_s = time.thread_time()
            try:
                close_old_connections()
                self.poll(time.monotonic())
            except Exception as error:  # such as a database that is restarting
                logger.warning("%s could not be polled, and will be tried again: %r", self.folder, error)
            rest_s = 0 if self.poller.waiting else (time.thread_time() - started_s) / IDLE_CPU_SHARE
            interval_s = min(max(POLL_INTERVAL_S, rest_s), MAX_POLL_INTERVAL_S)
        connection.close()

    def _save_state(self) -> None:
        now, error = timezone.now(), " ".join(self.poller.errors[:3])
        if error == self._error and now < self._save_at:
            return
        state = {"tried_at": now, "error": error, "clock_agreed_at": self.poller.clock_agreed_at}
        if not self.poller.waiting:  # after a restart, the files not yet taken must count as older
            state["read_at"] = self.poller.read_at
        FolderState.objects.update_or_create(folder=self.folder, defaults=state)
        self._save_at, self._error = now + SAVE_STATE_EVERY, error


class FolderWatches:
    """Starts and stops a `FolderWatch` as each folder is added, edited or archived."""

    def __init__(self) -> None:
        self._watches: dict[tuple[int, int, int], FolderWatch] = {}
        self._confirmed_at: datetime | None = None

    def follow_settings(self) -> None:
        folders = WatchedFolder.objects.filter(archived=False)
        wanted = set(folders.values_list("pk", "revision", "instrument__revision"))
        for key in self._watches.keys() - wanted:
            self._watches.pop(key).stopping.set()
        for key in wanted - self._watches.keys():
            self._watches[key] = watch = FolderWatch(folders.get(pk=key[0]))
            threading.Thread(target=watch.run, daemon=True).start()
        if wanted:
            self._import_newly_confirmed()

    def _import_newly_confirmed(self) -> None:
        latest = SheetImport.objects.filter(imported_by__isnull=False).aggregate(at=Max("imported_at"))["at"]
        if latest != self._confirmed_at:
            import_waiting_sheets()
            self._confirmed_at = latest
