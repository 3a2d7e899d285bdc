"""Queue the daily backups, and do one."""

import logging
import shutil
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from filelock import FileLock

from analysis.errors import BadInputError
from grainqc.accounts.models import User
from grainqc.backups.models import BackupRun, BackupSchedule
from grainqc.backups.selectors import next_backup_at
from grainqc.backups.services.folder import (
    DailyBackup,
    FolderError,
    own_folder,
    thin_backups,
    write_daily_backup,
)
from grainqc.calibrations.services.registry import notify_managers
from grainqc.common.errors import ConflictError
from grainqc.common.storage import is_disk_full
from grainqc.jobs.models import Job, Task
from grainqc.jobs.services.maintenance import record_backup_time
from grainqc.jobs.services.queueing import retry_job, save_and_enqueue
from grainqc.jobs.services.worker import JobRun
from grainqc.samples.models import Lab

RETRY_AFTER = timedelta(hours=1)

logger = logging.getLogger(__name__)


def queue_due_backups() -> None:
    """Start each backup that is due. Report one that failed, and try it again if its folder was at fault."""
    for schedule in BackupSchedule.objects.filter(archived=False):
        last = schedule.runs_here.first()
        if last and last.job and last.job.status == Job.Status.FAILED:
            _report_failure(last, last.job)
        if next_backup_at(schedule) <= timezone.now():
            start_backup(schedule, None)
        elif last and last.job and last.waits_for_folder and last.job.heard_at < timezone.now() - RETRY_AFTER:
            with suppress(ConflictError):  # someone has just retried it
                retry_job(last.job)


def _report_failure(run: BackupRun, job: Job) -> None:
    """E-mail the managers once. A killed worker could not do so itself."""
    if not run.failure_told:
        with transaction.atomic():
            BackupRun.objects.filter(pk=run.pk).update(failure_told=True)
            notify_managers(_("The GrainQC backup failed"), job.error, reverse("status"))


@transaction.atomic
def start_backup(schedule: BackupSchedule, by: User | None) -> BackupRun:
    """Queue a backup, or return the one that is unfinished."""
    schedule = BackupSchedule.objects.select_for_update().get(pk=schedule.pk)
    if schedule.archived:
        raise ConflictError(_("This daily backup is archived. Edit it to use it again."))
    unfinished = schedule.runs_here.filter(job__status__in=Job.UNFINISHED).first()
    return unfinished or save_and_enqueue(
        BackupRun(schedule=schedule, folder=schedule.folder), Task.BACK_UP, by
    )


def run_backup_job(attempt: JobRun) -> None:
    """Write a daily backup. If it is complete, thin out the older ones."""
    run: BackupRun = attempt.job.subject
    this = BackupRun.objects.filter(pk=run.pk)
    this.update(waits_for_folder=False)
    with FileLock(settings.HOME / "backup.lock"), timezone.override(Lab.current().time_zone):
        try:
            backup = _write(run, attempt)
        except FolderError:
            this.update(waits_for_folder=True)
            raise
        if backup.newly_lost:
            message = ngettext(
                "%d stored file is damaged or missing, so the backup is incomplete. See Setup › Status.",
                "%d stored files are damaged or missing, so the backup is incomplete. See Setup › Status.",
                len(backup.newly_lost),
            )
            raise BadInputError(message % len(backup.newly_lost))
        record_backup_time()
        try:
            thin_backups(backup.path)
        except OSError as error:  # on Windows, another program may have one open
            logger.warning("Old backups in %s were not deleted: %s", run.folder, error)
    gone = [old.pk for old in run.schedule.runs_here.filter(kept=True) if not Path(old.path).exists()]
    facts = {
        "free_bytes": shutil.disk_usage(backup.path.parent).free,
        "on_lab_disk": backup.path.stat().st_dev == settings.HOME.stat().st_dev,
        "file_count": backup.file_count,
        "copied_count": len(backup.copied_sizes),
        "copied_bytes": sum(backup.copied_sizes),
    }
    with attempt.commit():
        BackupRun.objects.filter(pk__in=gone).update(kept=False)
        this.update(path=str(backup.path), kept=True, **facts)


def _write(run: BackupRun, attempt: JobRun) -> DailyBackup:
    parent = Path(run.folder)
    folder, complete = own_folder(parent), run.schedule.runs_here.filter(job__status=Job.Status.DONE).count()
    try:
        # A disk that is unplugged can leave an empty folder, which a backup would fill on the wrong disk.
        if parent.is_dir() and (attempt.job.requested_by or not complete):
            folder.mkdir(mode=0o700, exist_ok=True)
        if folder.is_dir():
            return write_daily_backup(folder, complete, attempt.progress)
        if parent.is_dir():
            message = _(
                "The folder %s does not hold this lab’s earlier backups. Connect the right disk. "
                "To start again in this folder, press “Back up now” under Setup › Backups."
            )
        else:
            message = _("The folder %s is missing. Connect its disk, or choose another folder.")
        raise FolderError(message % parent)
    except OSError as error:
        if is_disk_full(error):
            message = _("The disk of %(folder)s is full. Free some space there, or choose a larger disk.")
        else:
            message = _("The backup to %(folder)s stopped: %(cause)s. Check the disk and its permissions.")
        raise FolderError(message % {"folder": parent, "cause": error.strerror or error}) from error
