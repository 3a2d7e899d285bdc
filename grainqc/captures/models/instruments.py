"""Scanners and cameras, and their stored white and dark references."""

from typing import Self

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _
from simple_history.models import HistoricalRecords

from analysis.extraction import File
from analysis.pipeline import Pipeline, pipelines
from grainqc.common.models import Record, case_insensitive_unique
from grainqc.common.storage import stored_path
from grainqc.samples.models import Lot, Sample

MIN_DPI, MAX_DPI = 20, 20_000


def pipeline_choices() -> list[tuple[str, str]]:
    return [(key, pipeline.title) for key, pipeline in pipelines().items()]


class PipelineMixin(models.Model):
    """Adds the key of a pipeline, and `pipeline_spec` to look up its `Pipeline`."""

    pipeline = models.CharField(_("kind"), max_length=30, choices=pipeline_choices)

    class Meta:
        abstract = True

    @property
    def pipeline_spec(self) -> Pipeline:
        return pipelines()[self.pipeline]


class Instrument(Record, PipelineMixin):
    name = models.CharField(_("name"), max_length=100)
    is_default = models.BooleanField(
        _("default"),
        default=False,
        help_text=_("Used for uploads of this kind, unless you choose another instrument."),
    )
    dpi = models.FloatField(
        _("resolution (dpi)"),
        null=True,
        blank=True,
        validators=[MinValueValidator(MIN_DPI), MaxValueValidator(MAX_DPI)],
        help_text=_(
            "Used instead of the resolution stored in each file. Leave empty if you scan at several "
            "resolutions."
        ),
    )
    lowest_nm = models.FloatField(
        _("lowest wavelength (nm)"),
        null=True,
        blank=True,
        help_text=_("Wavelengths outside this range are not used."),
    )
    highest_nm = models.FloatField(_("highest wavelength (nm)"), null=True, blank=True)
    sensor = models.CharField(
        _("sensor"),
        max_length=100,
        blank=True,
        help_text=_(
            "A cube is assigned to this instrument if the “sensor type” in its header contains this text."
        ),
    )
    chalk_threshold = models.PositiveSmallIntegerField(
        _("chalk threshold"),
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(255)],
        help_text=_(
            "In milled rice, this grey level and brighter is chalk. To try values, press “Show the chalk” "
            "on a sample."
        ),
    )
    reference_sample = models.ForeignKey(
        Sample,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="reference_of",
        verbose_name=_("reference sample"),
        help_text=_(
            "Colour differences are measured from this flour. It must have a scan from this instrument."
        ),
    )

    history = HistoricalRecords()
    history_relations = ("references",)
    fixed_once_used = ("pipeline",)

    class Meta:
        ordering = ["pipeline", "-is_default", "name"]
        constraints = [case_insensitive_unique("name", name="instrument_name")]
        verbose_name = _("instrument")
        verbose_name_plural = _("instruments")

    def __str__(self) -> str:
        return self.name

    @property
    def range_nm(self) -> tuple[float, float] | None:
        return (self.lowest_nm, self.highest_nm) if self.lowest_nm and self.highest_nm else None

    @property
    def takes_references(self) -> bool:
        return self.pipeline_spec.check_references is not None

    @property
    def present_references(self) -> list["ReferenceFile"]:
        """The reference files that are not archived."""
        return [file for file in self.references.all() if not file.archived]

    def clean(self) -> None:
        ends = (self.lowest_nm, self.highest_nm)
        if ends != (None, None) and not 0 < (ends[0] or 0) < (ends[1] or 0):
            raise ValidationError(
                {
                    "highest_nm": _(
                        "Give both the lowest and the highest wavelength. The lowest must be the smaller "
                        "number."
                    )
                }
            )

    def invalidate_verdicts(self) -> None:
        """Mark as stale the verdict of each unsigned lot with a capture from this instrument."""
        Lot.objects.filter(samples__captures__instrument=self).invalidate_verdicts()

    def guard(self, stored: Self | None) -> None:
        if not stored or self.differs_from(stored, "reference_sample"):
            self._check_reference_sample()
        if stored and any(
            self.differs_from(stored, name) for name in ("chalk_threshold", "reference_sample")
        ):
            self.invalidate_verdicts()
        if self.is_default:
            defaults = Instrument.objects.filter(pipeline=self.pipeline, is_default=True)
            for other in defaults.exclude(pk=self.pk):
                other.is_default, other.revision = False, other.revision + 1
                other.save()

    def _check_reference_sample(self) -> None:
        sample = self.reference_sample
        if sample and not sample.captures.portions().filter(instrument=self.pk or 0).exists():
            raise ValidationError({"reference_sample": _("Scan %s on this instrument first.") % sample})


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
    """One file of an instrument's white or dark reference. It is archived when it is replaced."""

    instrument = models.ForeignKey(Instrument, models.PROTECT, related_name="references")
    uploaded_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", editable=False
    )

    history = HistoricalRecords()

    class Meta:
        ordering = ["id"]
        verbose_name = _("reference")
        verbose_name_plural = _("references")
