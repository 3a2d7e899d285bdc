from typing import Self

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _
from simple_history.models import HistoricalRecords

from analysis.extraction import File
from analysis.features import MM_PER_INCH
from analysis.pipeline import Pipeline, pipelines
from grainqc.common.models import Record, unique_whatever_the_case
from grainqc.common.store import stored_path
from grainqc.jobs.models import Job
from grainqc.samples.models import DefectClass, Sample, SizeFraction

MIN_DPI, MAX_DPI = 20, 20_000


def pipeline_choices() -> list[tuple[str, str]]:
    return [(key, pipeline.title) for key, pipeline in pipelines().items()]


class OfPipeline(models.Model):
    pipeline = models.CharField(_("kind"), max_length=30, choices=pipeline_choices)

    class Meta:
        abstract = True

    @property
    def method(self) -> Pipeline:
        return pipelines()[self.pipeline]


class Instrument(Record, OfPipeline):
    name = models.CharField(_("name"), max_length=100)
    is_default = models.BooleanField(
        _("default"), default=False, help_text=_("Used for uploads of this kind that name no instrument.")
    )
    dpi = models.FloatField(
        _("resolution (dpi)"),
        null=True,
        blank=True,
        validators=[MinValueValidator(MIN_DPI), MaxValueValidator(MAX_DPI)],
        help_text=_("Outranks the tag in a file. Leave empty if it varies."),
    )
    lowest_nm = models.FloatField(
        _("lowest wavelength (nm)"),
        null=True,
        blank=True,
        help_text=_("Bands outside the range are trimmed."),
    )
    highest_nm = models.FloatField(_("highest wavelength (nm)"), null=True, blank=True)
    sensor = models.CharField(
        _("sensor"),
        max_length=100,
        blank=True,
        help_text=_("Cubes whose header has this in its “sensor type” are taken to come from here."),
    )

    history = HistoricalRecords()
    parts = ("references",)
    fixed_once_used = ("pipeline",)

    class Meta:
        ordering = ["pipeline", "-is_default", "name"]
        constraints = [unique_whatever_the_case("name", name="instrument_name")]
        verbose_name = _("instrument")
        verbose_name_plural = _("instruments")

    def __str__(self) -> str:
        return self.name

    @property
    def range_nm(self) -> tuple[float, float] | None:
        return (self.lowest_nm, self.highest_nm) if self.lowest_nm and self.highest_nm else None

    @property
    def takes_references(self) -> bool:
        return self.method.check_references is not None

    @property
    def present_references(self) -> list["ReferenceFile"]:
        return [file for file in self.references.all() if not file.archived]

    def clean(self) -> None:
        ends = (self.lowest_nm, self.highest_nm)
        if ends != (None, None) and not 0 < (ends[0] or 0) < (ends[1] or 0):
            raise ValidationError({"highest_nm": _("Give both ends of the range, the lower one first.")})

    def guard(self, stored: Self | None) -> None:
        if self.is_default:
            for other in Instrument.objects.filter(pipeline=self.pipeline, is_default=True).exclude(
                pk=self.pk
            ):
                other.is_default, other.revision = False, other.revision + 1
                other.save()


class StoredFile(models.Model):
    name = models.CharField(_("file"), max_length=255)
    role = models.CharField(
        _("role"), max_length=20, blank=True, help_text="white or dark for a reference; table for a row's."
    )
    sha256 = models.CharField("SHA-256", max_length=64)
    size_bytes = models.BigIntegerField(editable=False)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.name

    def as_file(self) -> File:
        return File(self.name, stored_path(self.sha256), self.role)


class ReferenceFile(StoredFile, Record):
    """Part of a reference that is kept on an instrument. One that has been replaced is archived."""

    instrument = models.ForeignKey(Instrument, models.PROTECT, related_name="references")
    uploaded_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", editable=False
    )

    history = HistoricalRecords()

    class Meta:
        ordering = ["id"]
        verbose_name = _("reference")
        verbose_name_plural = _("references")


class CaptureQuerySet(models.QuerySet["Capture"]):
    def measured(self) -> Self:
        return self.filter(archived=False, job__status=Job.Status.DONE, extraction__isnull=False)

    def portions(self) -> Self:
        """Those that make up a sample's results. A replaced capture is archived, so none counts twice."""
        return self.measured().exclude(role=Capture.Role.TRAINING)


class Capture(Record, OfPipeline):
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
        help_text=_("Outranks the instrument's and the file's."),
    )
    region = models.JSONField(_("region of interest"), null=True, blank=True, help_text="x, y, width, height")
    accepted = models.JSONField(_("accepted objects"), default=list, blank=True, help_text="Points as x, y.")
    dismissed = models.JSONField(
        _("dismissed objects"), default=list, blank=True, help_text="Points as x, y."
    )
    uploaded_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", editable=False
    )
    job = models.ForeignKey(Job, models.PROTECT, null=True, related_name="+", editable=False)
    extraction = models.ForeignKey("Extraction", models.PROTECT, null=True, related_name="+", editable=False)

    history = HistoricalRecords(excluded_fields=["job", "extraction"])
    objects = CaptureQuerySet.as_manager()
    parts = ("labels",)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["fingerprint"], condition=models.Q(archived=False), name="capture_once"
            )
        ]
        indexes = [models.Index(fields=["sample", "instrument"], name="capture_by_sample_instrument")]
        verbose_name = _("capture")
        verbose_name_plural = _("captures")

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
        """The extraction, unless it is about to be replaced or its replacement failed."""
        return self.extraction if self.status == Job.Status.DONE else None

    @property
    def object_count(self) -> int | None:
        return self.measured.object_count if self.measured else None

    @property
    def left_out(self) -> list[dict]:
        """The objects that were found but not measured, bar those that a person has dismissed."""
        excluded = self.measured.excluded if self.measured else []
        return [found for found in excluded if found["point"] not in self.dismissed]

    @property
    def excluded_count(self) -> int:
        return sum(found["objects"] for found in self.left_out)

    @property
    def doubtful_count(self) -> int:
        return sum(found["reason"] == "doubtful" for found in self.left_out)


class CaptureFile(StoredFile):
    TABLE = "table"  # the role of the file that a capture is a row of, which is kept but not measured

    capture = models.ForeignKey(Capture, models.CASCADE, related_name="files")

    class Meta:
        ordering = ["id"]


class Receipt(models.Model):
    """Files that `ingest` has taken, so that it need not read them again."""

    signature = models.CharField(max_length=64, unique=True, help_text="Of their paths, sizes and times.")

    def __str__(self) -> str:
        return self.signature


class Extraction(models.Model):
    """What a pipeline measured in a capture. It never changes: measuring again makes another."""

    capture = models.ForeignKey(Capture, models.PROTECT, related_name="extractions")
    pipeline_version = models.PositiveSmallIntegerField()
    object_count = models.PositiveIntegerField()
    mm_per_px = models.FloatField(null=True)
    width_px = models.PositiveIntegerField()
    height_px = models.PositiveIntegerField()
    excluded = models.JSONField(help_text="reason, objects and a point inside, for each.")
    findings = models.JSONField(help_text="code and message, for each.")
    facts = models.JSONField(help_text="Particular to the pipeline.")
    features_sha256 = models.CharField(max_length=64)
    outlines_sha256 = models.CharField(max_length=64)
    overview_sha256 = models.CharField(max_length=64)
    thumbnail_sha256 = models.CharField(max_length=64)
    crops_sha256 = models.CharField(max_length=64, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.capture} ({self.pk})"

    @property
    def has_picture(self) -> bool:
        """A row of a table has none."""
        return self.width_px * self.height_px > 1

    @property
    def dpi(self) -> float | None:
        return MM_PER_INCH / self.mm_per_px if self.mm_per_px else None


class Label(models.Model):
    """A person's word on one object. It is tied to a point in the picture, so it survives re-extraction."""

    class Origin(models.TextChoices):
        TRAY = "tray", _("Sorted tray")  # never stored per object: see Capture.tray_class
        REVIEW = "review", _("Targeted review")
        AUDIT = "audit", _("Random audit")

    capture = models.ForeignKey(Capture, models.PROTECT, related_name="labels")
    x = models.PositiveIntegerField()
    y = models.PositiveIntegerField()
    row = models.PositiveIntegerField(
        null=True, editable=False, help_text="In the present extraction, if any."
    )
    defect_class = models.ForeignKey(
        DefectClass, models.PROTECT, null=True, related_name="labels", verbose_name=_("class")
    )
    struck = models.BooleanField(_("struck out"), default=False)
    origin = models.CharField(_("origin"), max_length=20, choices=Origin)
    by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", editable=False
    )
    at = models.DateTimeField(editable=False)

    history = HistoricalRecords(excluded_fields=["row"])

    class Meta:
        constraints = [models.UniqueConstraint(fields=["capture", "row"], name="one_label_per_object")]
        verbose_name = _("label")
        verbose_name_plural = _("labels")

    def __str__(self) -> str:
        return str(self.defect_class or _("struck out"))
