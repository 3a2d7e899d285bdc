"""Captures and their uploaded files."""

from typing import TYPE_CHECKING, Self

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _
from simple_history.models import HistoricalRecords

from analysis.pipeline import pipelines
from grainqc.captures.models.instruments import MAX_DPI, MIN_DPI, Instrument, PipelineMixin, StoredFile
from grainqc.common.indexes import SearchIndex
from grainqc.common.models import Record
from grainqc.jobs.models import Job
from grainqc.samples.models import DefectClass, Sample, SizeFraction

if TYPE_CHECKING:
    from grainqc.captures.models.extractions import Extraction

FAILED = models.Q(job__status=Job.Status.FAILED, extraction=None)  # as `Capture.failed`


class CaptureQuerySet(models.QuerySet["Capture"]):
    def measured(self) -> Self:
        return self.filter(archived=False, extraction__isnull=False)

    def with_labelled_objects(self) -> Self:
        """The captures whose objects people label one by one, whether or not any has a label yet."""
        return self.filter(pipeline__in=[key for key, one in pipelines().items() if one.labels_objects])

    def portions(self) -> Self:
        """The captures that count in a sample's results. A replaced one is archived, so none counts twice."""
        return self.measured().exclude(role=Capture.Role.TRAINING)


class Capture(Record, PipelineMixin):
    """One image, one cube with its references, or one spectrum."""

    class Role(models.TextChoices):
        PORTION = "portion", _("Portion of the sample")
        TRAINING = "training", _("Training material only")

    sample = models.ForeignKey(Sample, models.PROTECT, related_name="captures", verbose_name=_("sample"))
    name = models.CharField(_("file"), max_length=255)
    fingerprint = models.CharField(
        max_length=64, editable=False, help_text="Of its files, bar the references."
    )
    instrument = models.ForeignKey(
        Instrument, models.PROTECT, related_name="captures", verbose_name=_("instrument")
    )
    fraction = models.ForeignKey(
        SizeFraction,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="captures",
        verbose_name=_("fraction"),
    )
    role = models.CharField(_("use"), max_length=20, choices=Role, default=Role.PORTION)
    replaces = models.ForeignKey(
        "self", models.PROTECT, null=True, blank=True, related_name="replacements", verbose_name=_("replaces")
    )
    tray_class = models.ForeignKey(
        DefectClass,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="trays",
        verbose_name=_("sorted tray of"),
        help_text=_("Labels every object that has no label of its own."),
    )
    dpi = models.FloatField(
        _("resolution (dpi)"),
        null=True,
        blank=True,
        validators=[MinValueValidator(MIN_DPI), MaxValueValidator(MAX_DPI)],
        help_text=_("Used instead of the resolution of the instrument or the file."),
    )
    mass_g = models.FloatField(
        _("mass (g)"),
        null=True,
        blank=True,
        validators=[MinValueValidator(0.001), MaxValueValidator(10_000)],
        help_text=_("The mass of all the grain in this scan, for the thousand-kernel weight."),
    )
    region = models.JSONField(_("region of interest"), null=True, blank=True, help_text="x, y, width, height")
    accepted = models.JSONField(_("accepted objects"), default=list, blank=True, help_text="Points as x, y.")
    dismissed = models.JSONField(
        _("dismissed objects"), default=list, blank=True, help_text="Points as x, y."
    )
    edits = models.JSONField(
        _("edits of the outlines"), default=list, blank=True, help_text="kind and points, for each."
    )
    uploaded_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", editable=False
    )
    job = models.ForeignKey(Job, models.PROTECT, null=True, related_name="+", editable=False)
    extraction = models.ForeignKey("Extraction", models.PROTECT, null=True, related_name="+", editable=False)

    history = HistoricalRecords(excluded_fields=["job", "extraction"])
    objects = CaptureQuerySet.as_manager()
    history_relations = ("labels",)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["fingerprint"], condition=models.Q(archived=False), name="capture_once"
            )
        ]
        indexes = [
            models.Index(fields=["sample", "instrument"], name="capture_by_sample_instrument"),
            models.Index(fields=["name"], name="capture_by_name"),
            models.Index(fields=["pipeline"], name="capture_by_pipeline"),
            # Without this, SQLite (which has no statistics) may use the pipeline index for one sample.
            models.Index(fields=["sample", "pipeline"], name="capture_by_sample_pipeline"),
            SearchIndex(fields=["name"], name="capture_search"),
        ]
        verbose_name = _("scan")
        verbose_name_plural = _("scans")

    def __str__(self) -> str:
        return self.name

    def predecessors(self) -> list["Capture"]:
        """The capture that this one replaces, the one which that replaced, and so on."""
        return [self.replaces, *self.replaces.predecessors()] if self.replaces else []

    @property
    def status(self) -> str:
        return self.job.status if self.job else Job.Status.QUEUED

    @property
    def measured(self) -> "Extraction | None":
        """The extraction that counts. It stands until measuring again has succeeded."""
        return self.extraction

    @property
    def failed(self) -> bool:
        """Whether measuring failed, and there is no earlier extraction to count."""
        return self.status == Job.Status.FAILED and not self.extraction_id

    @property
    def object_count(self) -> int | None:
        return self.measured.object_count if self.measured else None

    @property
    def left_out(self) -> list[dict]:
        """The objects that were found but not measured, except those that a user has dismissed."""
        excluded = self.measured.excluded if self.measured else []
        return [found for found in excluded if found["point"] not in self.dismissed]

    @property
    def excluded_count(self) -> int:
        return sum(found["objects"] for found in self.left_out)

    @property
    def doubtful_count(self) -> int:
        return sum(found["reason"] == "doubtful" for found in self.left_out)


class CaptureFile(StoredFile):
    TABLE = "table"  # the role of the table that a capture is a row of; it is stored but not measured

    capture = models.ForeignKey(Capture, models.CASCADE, related_name="files")

    class Meta:
        ordering = ["id"]


class Receipt(models.Model):
    """A record that `ingest` has uploaded some files, so that it need not read them again."""

    signature = models.CharField(max_length=64, unique=True, help_text="Of their paths, sizes and times.")

    def __str__(self) -> str:
        return self.signature
