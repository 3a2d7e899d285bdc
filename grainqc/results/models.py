from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from simple_history.models import HistoricalRecords

from grainqc.calibrations.models import ModelVersion
from grainqc.captures.models import Extraction
from grainqc.jobs.models import Job
from grainqc.samples.models import DefectClass, Sample


class Prediction(models.Model):
    """A model's output for the objects in one extraction, or for a whole sample. It never changes."""

    sample = models.ForeignKey(Sample, models.PROTECT, related_name="predictions")
    model = models.ForeignKey(ModelVersion, models.PROTECT, related_name="predictions")
    extractions = models.ManyToManyField(Extraction, related_name="predictions")
    basis = models.CharField(max_length=64, help_text="Names the set of extractions.")
    in_domain = models.BooleanField()
    findings = models.JSONField(default=list, help_text="Why it cannot be trusted, or could not be made.")
    answers = models.JSONField(
        default=list, help_text="One for each target, where whole samples are labelled."
    )
    calls_sha256 = models.CharField(max_length=64, blank=True, help_text="Where objects are labelled.")
    explanation_sha256 = models.CharField(max_length=64, blank=True, help_text="Where numbers are predicted.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["model", "basis"], name="predicted_once")]

    def __str__(self) -> str:
        return f"{self.sample}: {self.model}"


class Check(models.Model):
    """A prediction paired with the lab value or audit labels that came later.

    The poller rebuilds it whenever those values or labels change.
    """

    model = models.ForeignKey(ModelVersion, models.PROTECT, related_name="checks")
    sample = models.ForeignKey(Sample, models.CASCADE, related_name="+")
    target = models.CharField(max_length=50, help_text="An analyte's key; for kernels, sound or damaged.")
    known_at = models.DateTimeField(_("known"), db_index=True, help_text="When people first knew.")
    vouched = models.BooleanField(
        _("counts"), help_text="False where the model had itself withheld its answer."
    )
    measured = models.FloatField(null=True)
    predicted = models.FloatField(null=True)
    calls = models.PositiveIntegerField(default=0, help_text="How many calls of a class were checked.")
    wrong = models.PositiveIntegerField(default=0)
    tolerated = models.FloatField(default=0, help_text="The share of wrong calls that validation allows.")
    miss_evidence = models.FloatField(
        default=0, help_text="From an audit: that the model misses half the defects. A sum of 1 suspends it."
    )
    audited_defects = models.JSONField(default=list, help_text="output, weight and probabilities, for each.")

    class Meta:
        ordering = ["known_at", "sample_id"]
        constraints = [models.UniqueConstraint(fields=["model", "target", "sample"], name="checked_once")]
        indexes = [
            models.Index(fields=["model", "target", "known_at", "sample"], name="checks_in_order"),
            models.Index(fields=["model", "known_at"], name="checks_by_time"),
        ]

    def __str__(self) -> str:
        return f"{self.sample}: {self.target}"


class VisualCheck(models.Model):
    """A person looked over a sample's whole test portion, and saw none of one class."""

    sample = models.ForeignKey(Sample, models.CASCADE, related_name="visual_checks")
    defect_class = models.ForeignKey(DefectClass, models.PROTECT, related_name="visual_checks")
    by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    at = models.DateTimeField(auto_now_add=True)

    history = HistoricalRecords()

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["sample", "defect_class"], name="looked_for_once")]
        verbose_name = _("visual check")
        verbose_name_plural = _("visual checks")

    def __str__(self) -> str:
        return _("%s: none seen") % self.defect_class


class Lookout(models.Model):
    """The poller's cursor: a single row that records how far the lab's changes have been read."""

    since = models.DateTimeField(help_text="Every change before then has been read.")
    stamp = models.JSONField(help_text="Of the later changes that have been read too.")

    def __str__(self) -> str:
        return str(self.since)


class Alarm(models.Model):
    """A problem with a model that a person must look into. While open, it collects further signals."""

    model = models.ForeignKey(ModelVersion, models.PROTECT, related_name="alarms", verbose_name=_("model"))
    signs = models.JSONField(default=list, help_text="target, rule and message, for each.")
    suspends = models.BooleanField(_("suspended the model"), default=False)
    raised_at = models.DateTimeField(_("raised"), auto_now_add=True)
    closed_at = models.DateTimeField(_("closed"), null=True)
    closed_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", verbose_name=_("closed by")
    )
    conclusion = models.TextField(_("conclusion"), blank=True)
    covers_until = models.DateTimeField(null=True, help_text="Checks up to then raise no other alarm.")

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(
                fields=["model"], condition=models.Q(closed_at=None), name="one_open_alarm_per_model"
            )
        ]
        verbose_name = _("alarm")
        verbose_name_plural = _("alarms")

    def __str__(self) -> str:
        return (_("%s is suspended") if self.suspends else _("%s must be checked")) % self.model

    def get_absolute_url(self) -> str:
        return reverse("modelversion-monitoring", args=[self.model_id], fragment=f"alarm-{self.pk}")

    @property
    def first_message(self) -> str:
        """The message of the signal that raised the alarm."""
        return next((sign["message"] for sign in self.signs), "")


class Shortlist(models.Model):
    """The samples without reference values that would improve a model most, the best first."""

    model = models.ForeignKey(ModelVersion, models.PROTECT, related_name="shortlists")
    job = models.ForeignKey(Job, models.PROTECT, null=True, related_name="+")
    sample_ids = models.JSONField(default=list)
    considered = models.PositiveIntegerField(default=0, help_text="How many samples they were chosen from.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return _("Choosing what to measure next for %s") % self.model
