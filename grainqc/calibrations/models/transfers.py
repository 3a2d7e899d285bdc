"""The transfer of a calibration to another instrument, or to the same one after a new lamp."""

from datetime import datetime

from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from grainqc.calibrations.models.versions import ModelPurpose, ModelVersion, TrainingRun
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

    def new_run(self) -> TrainingRun:
        """Return an unsaved run with the model's recipe and settings, for the new instrument."""
        origin = self.model.origin
        assert origin.run
        accepted = {option.name for option in origin.pipeline_spec.recipe(origin.recipe).options}
        return TrainingRun(
            **self.model.binding | {"instrument_id": self.instrument_id},
            recipes=[origin.recipe],
            options={name: value for name, value in origin.run.options.items() if name in accepted},
            seed=origin.run.seed,
            grouping=origin.run.grouping,
            transfer=self,
        )


def lamp_changed_at(purpose: ModelPurpose) -> datetime | None:
    """Return the time before which the instrument's scans no longer count for this purpose, if there is one.

    That is the latest change of lamp that the purpose itself, or the version in use, was transferred across.
    """
    used = ModelVersion.objects.filter(
        crop=purpose.crop_id, instrument=purpose.instrument_id, activated_at__isnull=False
    )
    latest_first = used.order_by("-activated_at").defer("report")
    times = [next((version.scans_from for version in latest_first if version.overlaps(purpose)), None)]
    if isinstance(purpose, ModelVersion):
        times.append(purpose.scans_from)
    elif isinstance(purpose, TrainingRun) and purpose.transfer:
        times.append(purpose.transfer.changed_at)
    return max(filter(None, times), default=None)
