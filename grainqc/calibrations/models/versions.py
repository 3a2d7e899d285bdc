"""What models are for, what they were trained on, and their versions."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import models
from django.db.models.functions import Coalesce
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from simple_history.models import HistoricalRecords

from analysis.pipeline import RULES, pipelines
from grainqc.captures.models import Extraction, Instrument, PipelineMixin
from grainqc.common.errors import ConflictError
from grainqc.common.models import Record
from grainqc.jobs.models import Job
from grainqc.samples.models import Analyte, Crop, DefectClass, Sample, SizeFraction

if TYPE_CHECKING:
    from grainqc.calibrations.models.lifecycle import Schedule
    from grainqc.calibrations.models.revalidations import Revalidation

OBJECT_CLASS = "class"  # the target of every model that labels objects
DAMAGED = -2  # stands for any defect class's id, in a model that only separates sound from damaged


class ModelPurpose(PipelineMixin):
    """The purpose of a model: its pipeline, crop, instrument, fraction and targets.

    Versions with the same binding are versions of one model, and no two active versions overlap.
    """

    crop = models.ForeignKey(Crop, models.PROTECT, verbose_name=_("crop"))
    instrument = models.ForeignKey(Instrument, models.PROTECT, verbose_name=_("instrument"))
    fraction = models.ForeignKey(
        SizeFraction, models.PROTECT, null=True, blank=True, verbose_name=_("fraction")
    )
    targets = models.CharField(
        _("predicts"), max_length=500, help_text="“class”, or analytes' keys with commas."
    )

    class Meta:
        abstract = True

    @property
    def binding(self) -> dict[str, object]:
        """The five fields, as keyword arguments for a filter or a constructor."""
        names = ("pipeline", "crop_id", "instrument_id", "fraction_id", "targets")
        return {name: getattr(self, name) for name in names}

    @property
    def target_keys(self) -> list[str]:
        return self.targets.split(",")

    @property
    def subject(self) -> str:
        """What is predicted, such as "Wheat protein"."""
        what = _("defects") if self.targets == OBJECT_CLASS else self.targets.replace(",", ", ")
        return f"{self.crop} {what}" + (f" ({self.fraction})" if self.fraction else "")

    @property
    def purpose(self) -> str:
        """The binding as text, such as "Wheat protein on NIR spectrometer"."""
        return _("%(model)s on %(instrument)s") % {"model": self.subject, "instrument": self.instrument}

    @property
    def slots(self) -> set[tuple[int, int, int | None, str]]:
        """The crop, instrument and fraction with each target. One active model fills each slot."""
        return {(self.crop_id, self.instrument_id, self.fraction_id, key) for key in self.target_keys}

    def overlaps(self, other: "ModelPurpose") -> bool:
        return not self.slots.isdisjoint(other.slots)

    @property
    def training_url(self) -> str:
        """The URL of the form that trains another model for the same purpose."""
        query = {name.removesuffix("_id"): value for name, value in self.binding.items() if value}
        return reverse("trainingrun-new", query=query)

    def analytes(self) -> list[Analyte]:
        if self.targets == OBJECT_CLASS:
            return []
        return list(Analyte.objects.filter(key__in=self.target_keys))


class Exclusion(Record, PipelineMixin):
    """A person's decision to leave a sample out of calibrations. Archiving it undoes that."""

    sample = models.ForeignKey(Sample, models.PROTECT, related_name="exclusions", verbose_name=_("sample"))
    reason = models.CharField(_("reason"), max_length=300)

    history = HistoricalRecords()

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(
                fields=["sample", "pipeline"],
                condition=models.Q(archived=False),
                name="excluded_once",
                violation_error_message=_("This sample is already excluded."),
            )
        ]
        verbose_name = _("exclusion")
        verbose_name_plural = _("exclusions")

    def __str__(self) -> str:
        return _("Exclusion of %s") % self.sample

    def clean(self) -> None:
        if self.pipeline in pipelines() and self.pipeline_spec.predicts != "numbers":
            raise ValidationError(
                {"pipeline": _("Samples can only be excluded from calibrations on spectra.")}
            )

    def guard(self, stored: Self | None) -> None:
        if stored and any(self.differs_from(stored, name) for name in ("sample", "pipeline")):
            raise ConflictError(
                _("The sample and kind of an exclusion cannot be changed. Archive it, and add a new one.")
            )


class FrozenDataset(models.Model):
    """An unchanging copy of the rows that a run trained on."""

    sha256 = models.CharField(max_length=64)
    digest = models.CharField(max_length=64, default="", help_text="Of the contents, whatever the file.")
    rows = models.PositiveIntegerField()
    groups = models.PositiveIntegerField()
    extractions = models.ManyToManyField(Extraction, related_name="datasets")
    notes = models.JSONField(default=list, help_text="What was left out, and why.")
    row_samples = models.JSONField(default=list, help_text="Each row's sample, where samples are labelled.")
    exclusions = models.JSONField(default=list, help_text="id, sample, code, reason and by, for each.")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.sha256[:12]

    @property
    def excluded_sample_ids(self) -> list[int]:
        return [exclusion["sample"] for exclusion in self.exclusions]


class TrainingRun(ModelPurpose):
    """One request to train: each of its recipes on the same dataset and split."""

    class Grouping(models.TextChoices):
        LOT = "lot", _("Lot or plot")
        CULTIVAR = "cultivar", _("Variety")
        SAMPLE = "sample", _("Sample")
        CAPTURE = "capture", _("Scan (for sorted trays from different lots)")

    recipes = models.JSONField(_("recipes"))
    options = models.JSONField(default=dict, blank=True)
    seed = models.PositiveIntegerField(default=0)
    sound_or_damaged = models.BooleanField(default=False)
    grouping = models.CharField(
        _("kept together in validation"), max_length=60, help_text="A `Grouping`, or attribute:KEY."
    )
    test = models.CharField(
        _("test set"), max_length=200, blank=True, help_text="The samples to test on, such as site=North."
    )
    transfer = models.ForeignKey(
        "Transfer", models.PROTECT, null=True, related_name="runs", help_text="If it refits another model."
    )
    job = models.ForeignKey(Job, models.PROTECT, null=True, related_name="+")
    dataset = models.ForeignKey(FrozenDataset, models.PROTECT, null=True, related_name="runs")
    refusals = models.JSONField(default=list, help_text="Why a recipe gave no model, where others did.")
    created_at = models.DateTimeField(_("started"), auto_now_add=True)

    class Meta:
        ordering = ["-id"]
        verbose_name = _("training run")
        verbose_name_plural = _("training runs")

    def __str__(self) -> str:
        return _("Training %s") % self.purpose

    def get_absolute_url(self) -> str:
        return reverse("trainingrun-detail", args=[self.pk])


class ModelVersion(Record, ModelPurpose):
    """A trained model. Only its status ever changes."""

    class Status(models.TextChoices):
        CANDIDATE = "candidate", _("Candidate")
        ACTIVE = "active", _("Active")
        SUSPENDED = "suspended", _("Suspended")
        RETIRED = "retired", _("Retired")

    version = models.PositiveIntegerField(_("version"))
    status = models.CharField(_("status"), max_length=20, choices=Status, default=Status.CANDIDATE)
    recipe = models.CharField(_("recipe"), max_length=50)
    run = models.ForeignKey(TrainingRun, models.PROTECT, null=True, related_name="versions", editable=False)
    class_ids = models.JSONField(default=list, editable=False, help_text="The defect class of each output.")
    outline_method = models.CharField(
        max_length=20, default=RULES, editable=False, help_text="Of the extractions that it was trained on."
    )
    report = models.JSONField(editable=False)
    sha256 = models.CharField(max_length=64, editable=False)
    simulated = models.BooleanField(_("simulated"), default=False)
    activated_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", editable=False
    )
    activated_at = models.DateTimeField(_("activated"), null=True, editable=False)
    barred = models.BooleanField(
        _("barred by an alarm"), default=False, editable=False, help_text="Until a person closes it."
    )
    imported_from = models.CharField(_("imported from"), max_length=255, blank=True, editable=False)
    scans_from = models.DateTimeField(
        null=True, editable=False, help_text="When the lamp was changed. It does not predict earlier scans."
    )
    archived = None  # type: ignore[assignment]  # it is retired instead

    history = HistoricalRecords(excluded_fields=["report"])

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(
                "pipeline",
                "crop",
                "instrument",
                Coalesce("fraction", 0, output_field=models.BigIntegerField()),
                "targets",
                condition=models.Q(status="active"),
                name="one_active_model_per_binding",
            )
        ]
        verbose_name = _("model")
        verbose_name_plural = _("models")

    def __str__(self) -> str:
        name = f"{self.subject} v{self.version}"
        return _("%(model)s on %(instrument)s") % {"model": name, "instrument": self.instrument}

    def replaces(self) -> list["ModelVersion"]:
        """Return the other active versions that activating this one retires."""
        active = ModelVersion.objects.filter(status=self.Status.ACTIVE, crop=self.crop_id).exclude(pk=self.pk)
        return [other for other in active.defer("report") if other.overlaps(self)]

    def needs(self) -> list[Record]:
        """Return the records that must not be archived while this version is in use."""
        classes = DefectClass.objects.filter(pk__in=self.class_ids)
        return [*filter(None, [self.crop, self.instrument, self.fraction]), *self.analytes(), *classes]

    @classmethod
    def depending_on(cls, record: Record) -> Iterable["ModelVersion"]:
        if not isinstance(record, Crop | Instrument | SizeFraction | Analyte | DefectClass):
            return ()
        in_use = cls.objects.filter(status__in=(cls.Status.ACTIVE, cls.Status.SUSPENDED)).defer("report")
        return [version for version in in_use if record in version.needs()]

    @property
    def siblings(self) -> models.QuerySet["ModelVersion"]:
        """Every version for the same purpose, including this one."""
        return ModelVersion.objects.filter(**self.binding).select_related("crop", "instrument", "fraction")

    @property
    def recipe_summary(self) -> str:
        return next(
            (recipe.summary for recipe in self.pipeline_spec.recipes if recipe.name == self.recipe), ""
        )

    @property
    def schedule(self) -> "Schedule | None":
        """A schedule that retrains this model, whichever of its versions it was created for."""
        return self.schedules.model.objects.filter(model__in=self.siblings, archived=False).first()

    @property
    def revalidation(self) -> "Revalidation | None":
        """Its revalidation on the pipeline's present outlines, if one was requested."""
        method = self.pipeline_spec.outline_method
        return next((one for one in self.revalidations.all() if one.outline_method == method), None)

    @property
    def predecessor(self) -> "ModelVersion | None":
        """The version to roll back to: the retired one that was activated last before this one.

        None unless this is the most recently activated version. Suspended versions are skipped.
        """
        used = list(self.siblings.exclude(activated_at=None).order_by("-activated_at").defer("report"))
        retired = (version for version in used[1:] if version.status == self.Status.RETIRED)
        return next(retired, None) if used[:1] == [self] else None

    @property
    def ancestry(self) -> list["ModelVersion"]:
        """This version, the one that it corrects, and so on back to one that was trained or imported."""
        return [self, *(self.correction.model.ancestry if hasattr(self, "correction") else [])]

    @property
    def origin(self) -> "ModelVersion":
        """The trained or imported version that this one is, or that it corrects."""
        return self.ancestry[-1]
