"""The system's status: workers, queues, the broker, failures, disk space and the last backup."""

import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import filterfalse, islice

from django.apps import apps
from django.conf import settings
from django.db import connection
from django.db.models import Count, Min, Q
from django.utils import timezone
from django.utils.translation import gettext as _

from grainqc.celery import app
from grainqc.common.damage import DamagedFile, describe_damage, noted_hashes
from grainqc.common.storage import is_intact
from grainqc.jobs.disk import DiskSpace, disk_space
from grainqc.jobs.models import Job

SCHEDULER = "scheduler"

MAX_BACKUP_AGE = timedelta(days=7)
FAILURES_SHOWN = 10
DAMAGED_FILES_SHOWN = 50


@dataclass(frozen=True, order=True)
class Process:
    """A live worker or scheduler."""

    role: str  # a queue's name, or SCHEDULER
    host: str
    pid: int
    heard_at: datetime


@dataclass(frozen=True)
class Backlog:
    """The workers and unfinished jobs of one queue."""

    queue: str
    workers: int
    running: int
    waiting: int
    waiting_since: datetime | None


@dataclass(frozen=True)
class SystemStatus:
    """What the status page and the API's `status/` show."""

    database: str
    broker: str
    broker_answers: bool
    processes: list[Process]
    queues: list[Backlog]
    damaged_files: list[DamagedFile]
    failed_count: int
    failures: list[Job]
    disk: DiskSpace
    last_backup_at: datetime | None

    @property
    def problems(self) -> list[str]:
        idle = _("The %s worker is not running, so its jobs are waiting. Restart GrainQC.")
        found = [idle % backlog.queue for backlog in self.queues if not backlog.workers]
        if not any(process.role == SCHEDULER for process in self.processes):
            found.append(
                _("The scheduler is not running, so backups and watched folders wait. Restart GrainQC.")
            )
        if not self.broker_answers:
            found.append(
                _("The job queue does not answer. Uploads are saved, but not measured. Restart GrainQC.")
            )
        if self.damaged_files:
            found.append(_("Some stored files are damaged or missing. The Status page lists them."))
        if self.disk.problem:
            found.append(self.disk.problem)
        if not self.last_backup_at or timezone.now() - self.last_backup_at > MAX_BACKUP_AGE:
            found.append(
                _("There is no backup from the last week. Ask an administrator to open Setup › Backups.")
            )
        for config in apps.get_app_configs():  # later apps cannot be imported here
            found += getattr(config, "status_problems", list)()
        return found


def current_status() -> SystemStatus:
    processes = live_processes()
    failed = Job.objects.filter(status=Job.Status.FAILED)
    return SystemStatus(
        database=connection.display_name,
        broker="Redis" if settings.REDIS_URL else "SQLite",
        broker_answers=is_broker_reachable(),
        processes=processes,
        queues=[_backlog(queue, processes) for queue in Job.Queue.values],
        damaged_files=describe_damage(
            list(islice(filterfalse(is_intact, noted_hashes()), DAMAGED_FILES_SHOWN))
        ),
        failed_count=failed.count(),
        failures=list(failed[:FAILURES_SHOWN]),
        disk=disk_space(),
        last_backup_at=_last_backup_at(),
    )


def _last_backup_at() -> datetime | None:
    note = settings.HOME / "last-backup"
    return datetime.fromtimestamp(note.stat().st_mtime, UTC) if note.exists() else None


def _backlog(queue: str, processes: list[Process]) -> Backlog:
    waits = Q(status=Job.Status.QUEUED)
    counts = Job.objects.filter(status__in=Job.UNFINISHED, queue=queue).aggregate(
        running=Count("id", filter=~waits),
        waiting=Count("id", filter=waits),
        waiting_since=Min("heard_at", filter=waits),
    )
    return Backlog(queue, workers=sum(process.role == queue for process in processes), **counts)


def live_processes() -> list[Process]:
    """Return the processes with a recent heartbeat, and remove the files of the others."""
    processes = []
    for path in (settings.HOME / "alive").glob("*@*@*"):
        with suppress(OSError):
            heard = path.stat().st_mtime
            if time.time() - heard > settings.SILENCE_S:
                path.unlink()
                continue
            role, host, pid = path.name.split("@")
            processes.append(Process(role, host, int(pid), datetime.fromtimestamp(heard, UTC)))
    return sorted(processes)


def is_broker_reachable() -> bool:
    try:
        with app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
    except Exception:  # each broker has errors of its own
        return False
    return True
