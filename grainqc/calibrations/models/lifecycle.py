"""Corrections, comparisons and retraining schedules of models that are in use."""

from datetime import datetime, time
from typing import Self

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.dates import WEEKDAYS
from django.utils.translation import gettext_lazy as _
from simple_history.models import HistoricalRecords

from analysis.learning.metrics import MIN_VALIDATION_SAMPLES
from grainqc.calibrations.cron import next_due
from grainqc.calibrations.models.versions import ModelVersion
from grainqc.common.models import Record
from grainqc.jobs.models import Job
from grainqc.samples.models import Lab, Sample

MIN_CORRECTION_SAMPLES = 10


class Correction(models.Model):
    """A request to take the bias, or the bias and the slope, out of a calibration."""

    class Kind(models.TextChoices):
        BIAS = "bias", _("Bias")
        SLOPE = "slope", _("Bias and slope")

    model = models.ForeignKey(ModelVersion, models.PROTECT, related_name="corrections")
    kind = models.CharField(max_length=20, choices=Kind, default=Kind.BIAS)
    latest = models.PositiveSmallIntegerField(
        default=20,
        validators=[MinValueValidator(MIN_CORRECTION_SAMPLES), MaxValueValidator(1000)],
        help_text="How many of the latest samples with lab values to use.",
    )
    job = models.ForeignKey(Job, models.PROTECT, null=True, related_name="+", editable=False)
    samples = models.ManyToManyField(Sample, related_name="+", editable=False)
    version = models.OneToOneField(
        ModelVersion, models.PROTECT, null=True, related_name="correction", editable=False
    )

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return _("Correcting %s") % self.model

    @property
    def min_samples(self) -> int:
        return MIN_VALIDATION_SAMPLES if self.kind == self.Kind.SLOPE else MIN_CORRECTION_SAMPLES


class Comparison(models.Model):
    """Two versions of a model, scored on the groups that neither was trained on.

    The champion is the version in use, and the challenger is the one that might replace it.
    """

    class Recommendation(models.TextChoices):
        BETTER = "better", _("Recommended")
        WORSE = "worse", _("Worse")
        UNCLEAR = "unclear", _("No clear gain")
        TOO_FEW = "too-few", _("Too few to tell")

    champion = models.ForeignKey(ModelVersion, models.PROTECT, related_name="defences")
    challenger = models.ForeignKey(ModelVersion, models.PROTECT, related_name="challenges")
    job = models.ForeignKey(Job, models.PROTECT, null=True, related_name="+", editable=False)
    verdict = models.CharField(max_length=20, choices=Recommendation, blank=True, editable=False)
    advice = models.TextField(blank=True, editable=False)
    differences = models.JSONField(default=list, editable=False, help_text="One for each target.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return _("Comparing %(new)s with v%(old)d") % {"new": self.challenger, "old": self.champion.version}

    def get_absolute_url(self) -> str:
        return reverse("modelversion-compare", args=[self.challenger_id], query={"with": self.champion_id})


class Schedule(Record):
    """When to retrain a model: at fixed times, or after a number of new reference values."""

    class Cadence(models.TextChoices):
        DAILY = "daily", _("Daily")
        WEEKLY = "weekly", _("Weekly")
        MONTHLY = "monthly", _("Monthly")
        VALUES = "values", _("After new reference values")

    model = models.ForeignKey(
        ModelVersion,
        models.PROTECT,
        related_name="schedules",
        verbose_name=_("model"),
        help_text=_("Retrained with the recipe, options and seed of whichever version of it is in use."),
    )
    cadence = models.CharField(_("when"), max_length=20, choices=Cadence, default=Cadence.WEEKLY)
    at = models.TimeField(_("time of day"), default=time(2), help_text=_("In the lab's time zone."))
    weekday = models.PositiveSmallIntegerField(_("day of the week"), choices=WEEKDAYS, default=0)
    day_of_month = models.PositiveSmallIntegerField(
        _("day of the month"),
        default=1,
        validators=[MinValueValidator(1), MaxValueValidator(31)],
        help_text=_("A shorter month uses its last day."),
    )
    after_values = models.PositiveIntegerField(
        _("new reference values"),
        default=30,
        validators=[MinValueValidator(1), MaxValueValidator(10**6)],
        help_text=_("How many samples with lab values, or labelled kernels."),
    )
    enabled = models.BooleanField(_("enabled"), default=True)
    counted_from = models.DateTimeField(
        default=timezone.now, editable=False, help_text="When it last ran or was set."
    )

    history = HistoricalRecords(excluded_fields=["counted_from"])
    fixed_once_used = ("model",)

    class Meta:
        ordering = ["id"]
        verbose_name = _("schedule")
        verbose_name_plural = _("schedules")

    def __str__(self) -> str:
        return f"{self.model.purpose}, {self.timing}"

    @property
    def timing(self) -> str:
        wording = {
            "daily": _("daily at %(at)s"),
            "weekly": _("every %(weekday)s at %(at)s"),
            "monthly": _("on day %(day)d of each month at %(at)s"),
            "values": _("after %(values)d new reference values"),
        }
        return wording[self.cadence] % {
            "at": f"{self.at:%H:%M}",
            "weekday": self.get_weekday_display(),
            "day": self.day_of_month,
            "values": self.after_values,
        }

    def next_run_in(self, time_zone: str) -> datetime | None:
        """Return when the next run is due, which is in the past if one was missed.

        Return None if the schedule is off, or waits for reference values instead of a time.
        """
        if self.archived or not self.enabled or self.cadence == self.Cadence.VALUES:
            return None
        weekday = self.weekday if self.cadence == self.Cadence.WEEKLY else None
        day = self.day_of_month if self.cadence == self.Cadence.MONTHLY else None
        return next_due(self.counted_from, self.at, time_zone, weekday, day)

    @property
    def next_run(self) -> datetime | None:
        """When the next run is due. Use it only in a request, where the lab's time zone is active."""
        return self.next_run_in(timezone.get_current_timezone_name())

    def clean(self) -> None:
        if self.model_id and self.model.simulated and not Lab.current().simulated:
            raise ValidationError({"model": _("This model was trained on simulated data.")})

    def guard(self, stored: Self | None) -> None:
        """Restart the count from now if the timing was edited."""
        if stored:
            timing = ("cadence", "at", "weekday", "day_of_month", "enabled", "archived")
            retimed = any(self.differs_from(stored, name) for name in timing)
            self.counted_from = timezone.now() if retimed else stored.counted_from


class ScheduledRun(models.Model):
    """One retraining that a schedule started, and the candidate that it made, if any."""

    schedule = models.ForeignKey(Schedule, models.PROTECT, related_name="runs", verbose_name=_("schedule"))
    job = models.ForeignKey(Job, models.PROTECT, null=True, related_name="+")
    digest = models.CharField(max_length=64, blank=True, help_text="Of the data, with nothing held out.")
    candidate = models.ForeignKey(
        ModelVersion, models.PROTECT, null=True, related_name="scheduled_runs", verbose_name=_("candidate")
    )
    summary = models.TextField(blank=True)
    failure_told = models.BooleanField(default=False)
    created_at = models.DateTimeField(_("started"), auto_now_add=True)

    class Meta:
        ordering = ["-id"]
        verbose_name = _("scheduled run")
        verbose_name_plural = _("scheduled runs")

    def __str__(self) -> str:
        return _("Retraining %s") % self.schedule.model.purpose

    @property
    def outcome(self) -> str:
        """queued, running, failed, skipped or candidate."""
        if self.job and self.job.status != Job.Status.DONE:
            return self.job.status
        return "candidate" if self.candidate_id else "skipped"

    @property
    def message(self) -> str:
        return self.summary or (self.job.error or self.job.get_status_display() if self.job else "")
