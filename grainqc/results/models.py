from django.db import models

from grainqc.calibrations.models import ModelVersion
from grainqc.captures.models import Extraction
from grainqc.samples.models import Sample


class Prediction(models.Model):
    """What a model said of the objects in one extraction, or of a whole sample. It never changes."""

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
