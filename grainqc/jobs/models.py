from enum import StrEnum
from typing import Any, Self

from django.apps import apps
from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from grainqc.common.indexes import SearchIndex
from grainqc.common.roles import Role


class Task(StrEnum):
    """Each kind of job: the name stored in `Job.task`, and the model that `Job.subject_id` refers to.

    An app's `tasks` module says which function does the work. So an app can queue work for a later app
    without importing it.
    """

    subject_model: str

    EXTRACT = "captures.extract", "captures.Capture"  # the first of those whose `job` this is
    PREDICT_SAMPLE = "results.predict_sample", "samples.Sample"
    PREDICT_MEASURED = "results.predict_measured", "jobs.Job"  # which measured several captures
    PREDICT_BACKLOG = "results.predict_backlog", "calibrations.ModelVersion"
    SHORTLIST = "results.shortlist", "results.Shortlist"
    TRAIN = "calibrations.train", "calibrations.TrainingRun"
    RETRAIN = "calibrations.retrain", "calibrations.ScheduledRun"
    REVALIDATE = "calibrations.revalidate", "calibrations.Revalidation"
    COMPARE = "calibrations.compare", "calibrations.Comparison"
    CORRECT = "calibrations.correct", "calibrations.Correction"
    PREVIEW_SHEET = "samples.preview_sheet", "samples.SheetImport"
    IMPORT_SHEET = "samples.import_sheet", "samples.SheetImport"
    REVERT_SHEET = "samples.revert_sheet", "samples.SheetImport"
    SEND_REPORT = "reports.send", "reports.SentReport"
    MAIL = "jobs.mail", "jobs.Letter"
    BACK_UP = "backups.back_up", "backups.BackupRun"

    def __new__(cls, name: str, subject_model: str = "") -> Self:
        task = str.__new__(cls, name)
        task._value_, task.subject_model = name, subject_model
        return task


class Job(models.Model):
    """Work for a worker. This row holds all of its state; a broker message only wakes a worker."""

    class Status(models.TextChoices):
        QUEUED = "queued", _("Queued")
        RUNNING = "running", _("Running")
        DONE = "done", _("Done")
        FAILED = "failed", _("Failed")

    class Queue(models.TextChoices):
        ANALYSIS = "analysis", _("Analysis")
        TRAINING = "training", _("Training")  # separate, so that a delivery's scans never wait for it

    UNFINISHED = (Status.QUEUED, Status.RUNNING)

    title = models.CharField(_("job"), max_length=400)
    task = models.CharField(max_length=100)
    subject_id = models.BigIntegerField(help_text="The record that the task works on.")
    queue = models.CharField(_("queue"), max_length=20, choices=Queue)
    status = models.CharField(
        _("status"), max_length=20, choices=Status, default=Status.QUEUED, db_index=True
    )
    attempts = models.PositiveSmallIntegerField(_("attempts"), default=0)
    claim = models.UUIDField(null=True, editable=False)
    progress = models.FloatField(default=0, help_text="From 0 to 1.")
    step = models.CharField(max_length=200, blank=True)
    error = models.TextField(_("error"), blank=True)
    requested_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", verbose_name=_("requested by")
    )
    created_at = models.DateTimeField(_("created"), auto_now_add=True)
    heard_at = models.DateTimeField(
        help_text="When it was last queued, or its worker last gave a sign of life."
    )
    finished_at = models.DateTimeField(_("finished"), null=True)

    class Meta:
        ordering = ["-id"]
        indexes = [
            models.Index(fields=["task", "subject_id"]),
            SearchIndex(fields=["title", "error"], name="job_search"),
        ]
        verbose_name = _("job")
        verbose_name_plural = _("jobs")

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("job-detail", args=[self.pk])

    @property
    def subject(self) -> Any:
        """The record that this job is about. `Task` says of which model."""
        return apps.get_model(Task(self.task).subject_model)._default_manager.get(pk=self.subject_id)

    @property
    def unfinished(self) -> bool:
        return self.status in self.UNFINISHED

    @property
    def cancelling_role(self) -> Role:
        """The least role that may cancel it: a manager's work and scheduled training need a manager."""
        if self.requested_by is None:
            return Role.MANAGER if self.queue == self.Queue.TRAINING else Role.TECHNICIAN
        return Role.MANAGER if Role.MANAGER.held_by(self.requested_by) else Role.TECHNICIAN

    @property
    def progress_jobs(self) -> list["Job"]:
        """This job in a list if it is unfinished, else an empty list: what `jobs/progress.html` takes."""
        return [self] if self.unfinished else []


class Letter(models.Model):
    """An e-mail that has not yet been sent to all its addresses. No page shows it."""

    addresses = models.JSONField(help_text="Those still to be written to.")
    subject = models.TextField()
    body = models.TextField()
    attachments = models.JSONField(help_text="The hash of a stored file, by its name.")

    def __str__(self) -> str:
        return self.subject
