"""Sheets of lab values that were uploaded."""

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from grainqc.jobs.models import Job, Task
from grainqc.samples.models.crops import Crop


def _user_field(label: StrOrPromise | None = None) -> models.ForeignKey:
    return models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", verbose_name=label
    )


class SheetImport(models.Model):
    """An uploaded sheet of lab values and its import. Write it through `samples.services.imports`."""

    class Status(models.TextChoices):
        PREVIEW = "preview", _("Not imported yet")
        IMPORTED = "imported", _("Imported")
        UNDONE = "undone", _("Undone")
        IMPORTING = "importing", _("Being imported")
        UNDOING = "undoing", _("Being undone")

    PARTLY_STORED = (Status.IMPORTING, Status.UNDOING)  # only a large sheet, which is written in parts

    name = models.CharField(_("file"), max_length=255)
    sha256 = models.CharField(max_length=64, db_index=True)
    status = models.CharField(_("status"), max_length=20, choices=Status, default=Status.PREVIEW)
    format_version = models.PositiveSmallIntegerField(default=1, help_text="Of the JSON fields.")
    encoding = models.CharField(max_length=40, blank=True, help_text="As a person named it. Blank: detected.")
    columns = models.JSONField(default=list, help_text="What each column holds.")
    crop = models.ForeignKey(
        Crop, models.PROTECT, null=True, related_name="+", verbose_name=_("crop of new samples")
    )
    left_out = models.JSONField(default=list, help_text="Rows, as a spreadsheet numbers them.")
    spectra = models.JSONField(default=dict, help_text="What to do with its spectra, if it has any.")
    preview = models.JSONField(null=True)
    journal = models.JSONField(default=dict, help_text="What undoing needs, besides the values' history.")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(_("uploaded"), auto_now_add=True)
    uploaded_by = _user_field(_("uploaded by"))
    imported_at = models.DateTimeField(_("imported"), null=True)
    imported_by = _user_field(_("imported by"))
    undone_at = models.DateTimeField(null=True)
    undone_by = _user_field()

    class Meta:
        ordering = ["-id"]
        verbose_name = _("lab sheet")
        verbose_name_plural = _("lab sheets")

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("sheetimport-detail", args=[self.pk])

    @property
    def unfinished_jobs(self) -> list[Job]:
        tasks = (Task.PREVIEW_SHEET, Task.IMPORT_SHEET, Task.REVERT_SHEET)
        return list(Job.objects.filter(task__in=tasks, subject_id=self.pk, status__in=Job.UNFINISHED))

    @property
    def partly_stored(self) -> bool:
        return self.status in self.PARTLY_STORED


class ImportPart(models.Model):
    """Some samples of a large sheet, which were stored in one transaction. Reverting them deletes it."""

    sheet = models.ForeignKey(SheetImport, models.PROTECT, related_name="parts")
    journal = models.JSONField(help_text="What reverting needs, besides the values' history.")

    def __str__(self) -> str:
        return str(self.sheet)
