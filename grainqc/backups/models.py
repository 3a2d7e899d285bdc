"""Daily backups to a folder, and their runs."""

from datetime import time
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from simple_history.models import HistoricalRecords

from grainqc.arrivals.models import WatchedFolder
from grainqc.common.models import Record
from grainqc.common.templatetags.formatting import local_time
from grainqc.jobs.models import Job


def _is_folder(path: Path) -> bool:
    try:
        return path.is_dir()
    except OSError:  # such as one that may not be read
        return False


class BackupSchedule(Record):
    folder = models.CharField(
        _("folder"),
        max_length=400,
        help_text=_("Its full path on the server. Use another disk, such as a USB disk or a network drive."),
    )
    at = models.TimeField(
        _("every day at"),
        default=time(18),
        help_text=_("If the computer is off then, the backup is made when GrainQC starts."),
    )

    history = HistoricalRecords()

    class Meta:
        ordering = ["id"]
        verbose_name = _("daily backup")
        verbose_name_plural = _("backups")

    def __str__(self) -> str:
        return self.folder

    def clean(self) -> None:
        self.folder = self.folder.strip('" ')  # Windows copies a path with quotes
        if self.folder and not self.archived and (refusal := self._refusal(Path(self.folder))):
            raise ValidationError({"folder": refusal})

    def _refusal(self, folder: Path) -> str:
        if not folder.is_absolute() or ".." in folder.parts:
            return gettext("Give the full path, such as E:\\Backups or /mnt/backups.")
        if folder.is_relative_to(settings.HOME):
            return gettext("GrainQC keeps its own data there. Choose a folder on another disk.")
        watched = WatchedFolder.objects.filter(archived=False)
        if any(folder.is_relative_to(one.path) for one in watched):
            return gettext("That is a watched folder. Choose another one.")
        active = BackupSchedule.objects.filter(archived=False)
        if any(Path(other.folder) == folder for other in active.exclude(pk=self.pk)):
            return gettext("This folder already has a daily backup.")
        if not active.filter(pk=self.pk, folder=self.folder).exists() and not _is_folder(folder):
            return gettext("The server has no such folder. Connect the disk, or create the folder.")
        return ""

    @property
    def runs_here(self) -> models.QuerySet["BackupRun"]:
        """Its runs into the present folder, newest first."""
        return self.runs.filter(folder=self.folder).select_related("job")

    @property
    def last_complete(self) -> "BackupRun | None":
        return self.runs_here.filter(job__status=Job.Status.DONE).first()

    @property
    def problem(self) -> str:
        """Why the last attempt failed, or an empty string."""
        ended = self.runs_here.exclude(job__status__in=Job.UNFINISHED).first()
        return ended.job.error if ended and ended.job and not self.archived else ""

    @property
    def condition(self) -> str:
        if self.archived:
            return gettext("Switched off")
        if problem := self.problem:
            return problem
        if (last := self.last_complete) and last.job:
            return gettext("The last backup was made and checked on %s.") % local_time(last.job.finished_at)
        return gettext("The first backup starts in a moment.")


class BackupRun(models.Model):
    """One backup of a schedule. Its job says whether it is complete."""

    schedule = models.ForeignKey(BackupSchedule, models.CASCADE, related_name="runs")
    folder = models.CharField(max_length=400)
    job = models.ForeignKey(Job, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    waits_for_folder = models.BooleanField(default=False, help_text="It was missing, full or not writable.")
    failure_told = models.BooleanField(default=False)
    path = models.TextField(blank=True, help_text="The file to give to `grainqc restore`.")
    kept = models.BooleanField(default=False, help_text="False once it has been thinned out.")
    file_count = models.PositiveIntegerField(default=0)
    copied_count = models.PositiveIntegerField(default=0)
    copied_bytes = models.PositiveBigIntegerField(default=0)
    free_bytes = models.PositiveBigIntegerField(default=0, help_text="In the folder, afterwards.")
    on_lab_disk = models.BooleanField(default=False, help_text="The folder is on the disk of GRAINQC_HOME.")

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return gettext("Backup to %s") % self.folder
