"""Watched folders, the samples that are open at their instruments' benches, and the files that arrive."""

from datetime import datetime, timedelta
from pathlib import Path
from typing import Self

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from simple_history.models import HistoricalRecords

from grainqc.captures.models import Capture, Instrument
from grainqc.captures.models.instruments import StoredFile
from grainqc.common.models import Record
from grainqc.samples.models import Sample, SheetImport

MAX_FOLDER_SILENCE = timedelta(minutes=2)


class WatchedFolder(Record):
    name = models.CharField(_("name"), max_length=100)
    path = models.CharField(
        _("folder"),
        max_length=500,
        help_text=_("Its full path on the server. GrainQC reads it and its subfolders, and changes nothing."),
    )
    instrument = models.ForeignKey(
        Instrument,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="folders",
        verbose_name=_("instrument"),
        help_text=_("The instrument that saves its scans here. Leave it empty for an analyser's results."),
    )

    history = HistoricalRecords()

    class Meta:
        ordering = ["name", "id"]
        verbose_name = _("watched folder")
        verbose_name_plural = _("watched folders")

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        self.path = self.path.strip('" ')  # Windows copies a path with quotes
        if self.archived or not self.path:
            return
        if not Path(self.path).is_absolute() or ".." in Path(self.path).parts:
            raise ValidationError({"path": _("Give the full path, such as /mnt/scanner.")})
        if self._overlaps(settings.HOME):
            raise ValidationError({"path": _("GrainQC keeps its own data there. Choose another folder.")})
        for other in WatchedFolder.objects.filter(archived=False).exclude(pk=self.pk):
            if self._overlaps(Path(other.path)):
                message = _("“%(name)s” already watches %(path)s, with its subfolders.")
                raise ValidationError({"path": message % {"name": other, "path": other.path}})

    def _overlaps(self, other: Path) -> bool:
        return Path(self.path).is_relative_to(other) or other.is_relative_to(self.path)

    @property
    def problem(self) -> str:
        """Why the folder's files do not arrive, or an empty string."""
        state = getattr(self, "state", None)
        if self.archived:
            return ""
        if timezone.now() - (state.tried_at if state else self.created_at) > MAX_FOLDER_SILENCE:
            return gettext("The folder is not being read. Check the network, then restart GrainQC.")
        return state.error if state else ""

    @property
    def condition(self) -> str:
        if self.archived:
            return gettext("Not watched")
        return self.problem or (gettext("Watching") if hasattr(self, "state") else gettext("Starting"))


class FolderState(models.Model):
    """What the watcher last saw of a folder. It is apart from the folder, which people edit."""

    folder = models.OneToOneField(WatchedFolder, models.CASCADE, related_name="state")
    tried_at = models.DateTimeField()
    read_at = models.DateTimeField(null=True)
    clock_agreed_at = models.DateTimeField(null=True, help_text="When a new file last had the server's time.")
    error = models.TextField(blank=True)

    def __str__(self) -> str:
        return str(self.folder)


class BenchSessionQuerySet(models.QuerySet["BenchSession"]):
    def during(self, start: datetime, end: datetime) -> Self:
        return self.filter(opened_at__lte=end, closes_at__gt=start)

    def open(self) -> Self:
        return self.filter(closes_at__gt=timezone.now())


class BenchSession(models.Model):
    """A time for which a person had a sample open at an instrument's bench."""

    instrument = models.ForeignKey(Instrument, models.CASCADE, related_name="+")
    sample = models.ForeignKey(Sample, models.CASCADE, related_name="+")
    opened_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    opened_at = models.DateTimeField()
    closes_at = models.DateTimeField(db_index=True, help_text="In the past once it is closed.")
    has_files = models.BooleanField(default=False)

    objects = BenchSessionQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.sample} ({self.instrument})"


class ArrivalQuerySet(models.QuerySet["Arrival"]):
    def waiting(self) -> Self:
        """The inbox. Lab values leave it when they are imported, on whichever page."""
        imported = (SheetImport.Status.IMPORTED, SheetImport.Status.UNDONE)
        return self.filter(status=Arrival.Status.WAITING).exclude(
            only_values=True, sheet__status__in=imported
        )


class Arrival(models.Model):
    """A scan, cube, zip or table that was found in a folder, and what became of it."""

    class Status(models.TextChoices):
        WAITING = "waiting", _("Waiting")
        PLACED = "placed", _("Placed")
        DISMISSED = "dismissed", _("Dismissed")

    signature = models.CharField(max_length=64, unique=True, help_text="Of its paths, sizes and times.")
    folder = models.ForeignKey(
        WatchedFolder, models.PROTECT, null=True, related_name="arrivals", verbose_name=_("watched folder")
    )
    instrument = models.ForeignKey(Instrument, models.SET_NULL, null=True, related_name="+")
    name = models.TextField(_("file"), help_text="With its folders, from the watched one down.")
    place = models.CharField(max_length=64, db_index=True, help_text="A hash of its path: versions share it.")
    made_at = models.DateTimeField(_("made"), null=True, help_text="As the file says.")
    created_at = models.DateTimeField(_("found"), auto_now_add=True)
    changed_at = models.DateTimeField(auto_now=True, db_index=True)
    status = models.CharField(_("status"), max_length=20, choices=Status, db_index=True)
    reason = models.TextField(_("reason"), blank=True, help_text="Why it waits.")
    suggestions = models.JSONField(default=list, help_text="Ids of the samples that it may belong to.")
    sample = models.ForeignKey(Sample, models.PROTECT, null=True, related_name="+", verbose_name=_("sample"))
    captures = models.ManyToManyField(Capture, related_name="+")
    sheet = models.ForeignKey(SheetImport, models.SET_NULL, null=True, related_name="+")
    only_values = models.BooleanField(default=False, help_text="Nothing but its lab values is left to take.")
    settled_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")

    objects = ArrivalQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]
        verbose_name = _("arrived file")
        verbose_name_plural = _("arrived files")

    def __str__(self) -> str:
        return self.name


class ArrivalFile(StoredFile):
    """A copy of an arrived file, since its instrument may overwrite it and its folder may go away."""

    arrival = models.ForeignKey(Arrival, models.CASCADE, related_name="files")

    class Meta:
        ordering = ["id"]
