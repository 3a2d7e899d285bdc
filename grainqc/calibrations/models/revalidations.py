"""Fresh held-out scores for a model version, which itself never changes."""

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from grainqc.calibrations.models.versions import ModelVersion
from grainqc.jobs.models import Job


class Revalidation(models.Model):
    """A model of objects, validated again on one kind of outlines. Once it has scores, it never changes."""

    class Source(models.TextChoices):
        HOLDOUT = "holdout", _("Labelled groups that it was not trained on")
        CROSS_VALIDATION = "cross-validation", _("Cross-validation on its training scans")

    model = models.ForeignKey(ModelVersion, models.PROTECT, related_name="revalidations")
    outline_method = models.CharField(max_length=20)
    job = models.ForeignKey(Job, models.PROTECT, null=True, related_name="+")
    requested_at = models.DateTimeField(default=timezone.now, help_text="When its latest job was queued.")
    source = models.CharField(
        max_length=20, choices=Source, blank=True, help_text="Empty until it has scores."
    )
    scores_sha256 = models.CharField(max_length=64, blank=True)
    groups = models.PositiveIntegerField(default=0)
    classes = models.JSONField(default=list, help_text="name, scored and right (counts), for each.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["model", "outline_method"], name="revalidated_once")]
        verbose_name = _("revalidation")
        verbose_name_plural = _("revalidations")

    def __str__(self) -> str:
        return _("Validating %s again") % self.model
