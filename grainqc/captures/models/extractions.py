"""Extractions (what was measured in a capture), and people's labels on their objects."""

from django.conf import settings
from django.db import models
from django.utils.translation import gettext_lazy as _
from simple_history.models import HistoricalRecords

from analysis.features import MM_PER_INCH
from analysis.pipeline import RULES
from grainqc.captures.models.captures import Capture
from grainqc.samples.models import DefectClass

DETAILS_FORMAT_VERSION = 1


class Extraction(models.Model):
    """What a pipeline measured in a capture. It never changes: measuring again makes another."""

    capture = models.ForeignKey(Capture, models.PROTECT, related_name="extractions")
    pipeline_version = models.PositiveSmallIntegerField()
    outline_method = models.CharField(max_length=20, default=RULES, help_text="How its objects were found.")
    original = models.ForeignKey(
        "self",
        models.PROTECT,
        null=True,
        related_name="remeasurements",
        help_text="The extraction that this one repeats with newer outlines, to train and validate on.",
    )
    rows_of_original = models.JSONField(
        null=True, help_text="For each of the original's rows: its row here, or -1."
    )
    object_count = models.PositiveIntegerField()
    mm_per_px = models.FloatField(null=True)
    width_px = models.PositiveIntegerField()
    height_px = models.PositiveIntegerField()
    excluded = models.JSONField(help_text="reason, objects and a point inside, for each.")
    findings = models.JSONField(help_text="code and message, for each.")
    facts = models.JSONField(help_text="Particular to the pipeline.")
    edit_stamps = models.JSONField(default=dict, help_text="By row, a checksum of the edits that shaped it.")
    features_sha256 = models.CharField(max_length=64)
    outlines_sha256 = models.CharField(max_length=64)
    overview_sha256 = models.CharField(max_length=64)
    thumbnail_sha256 = models.CharField(max_length=64)
    crops_sha256 = models.CharField(max_length=64, blank=True)
    details_sha256 = models.CharField(max_length=64, blank=True, default="", help_text="Arrays for traits.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.capture} ({self.pk})"

    @property
    def has_picture(self) -> bool:
        """False for a row of a table."""
        return self.width_px * self.height_px > 1

    @property
    def dpi(self) -> float | None:
        return MM_PER_INCH / self.mm_per_px if self.mm_per_px else None

    @property
    def doubtful_points(self) -> dict[int, list[int]]:
        """A point inside each doubtful object, by a row number that goes on from the measured objects'."""
        rows = enumerate(self.excluded, self.object_count)
        return {row: found["point"] for row, found in rows if found["reason"] == "doubtful"}

    def edit_stamp(self, row: int) -> str:
        """Return the checksum of the edits that shaped an object, or "" if none did."""
        return str(self.edit_stamps.get(str(row), ""))


class Label(models.Model):
    """A person's label on one object. It is tied to a point in the picture, so it survives re-extraction."""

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
    edit_stamp = models.CharField(
        max_length=8, default="", editable=False, help_text="Of its object, when the label was given."
    )
    defect_class = models.ForeignKey(
        DefectClass, models.PROTECT, null=True, related_name="labels", verbose_name=_("class")
    )
    struck = models.BooleanField(_("not counted"), default=False)
    origin = models.CharField(_("origin"), max_length=20, choices=Origin)
    by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", editable=False
    )
    at = models.DateTimeField(editable=False)

    history = HistoricalRecords(excluded_fields=["row", "edit_stamp"])

    class Meta:
        constraints = [models.UniqueConstraint(fields=["capture", "row"], name="one_label_per_object")]
        verbose_name = _("label")
        verbose_name_plural = _("labels")

    def __str__(self) -> str:
        return str(self.defect_class or _("not counted"))
