"""The transfer of a calibration to another instrument, or to the same one after a new lamp."""

from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from grainqc.calibrations.models.versions import ModelVersion
from grainqc.captures.models import Instrument
from grainqc.samples.models import Sample

WANTED_STANDARDS = 10


class Transfer(models.Model):
    """A calibration, the instrument that it is to serve, and the samples to scan on both: the standards."""

    model = models.ForeignKey(ModelVersion, models.PROTECT, related_name="transfers")
    instrument = models.ForeignKey(Instrument, models.PROTECT, related_name="+")
    changed_at = models.DateTimeField(
        null=True, blank=True, help_text="When the lamp was changed, if the instrument is the model's own."
    )
    proposed = models.JSONField(
        default=list, editable=False, help_text="Ids of samples that would make good standards, best first."
    )
    skipped = models.ManyToManyField(Sample, related_name="+", editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]
        verbose_name = _("transfer")
        verbose_name_plural = _("transfers")

    def __str__(self) -> str:
        words = {"model": f"{self.model.subject} v{self.model.version}", "instrument": self.instrument}
        if self.changed_at:
            return _("Transfer of %(model)s to the new lamp of %(instrument)s") % words
        return _("Transfer of %(model)s to %(instrument)s") % words

    def get_absolute_url(self) -> str:
        return reverse("transfer-detail", args=[self.pk])
