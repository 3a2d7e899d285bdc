"""Lasting changes in how an instrument's scans relate to the lab's values."""

from django.db import models
from django.utils.translation import gettext as _

from grainqc.calibrations.models.versions import ModelPurpose, ModelVersion
from grainqc.captures.models import Capture


class Shift(models.Model):
    """The estimated start of the bias that suspended a calibration.

    Earlier captures are no longer reference data for this target on this instrument. Activating the
    suspended version again says that the change did not last, and deletes the shift.
    """

    model = models.ForeignKey(ModelVersion, models.PROTECT, related_name="shifts")
    target = models.CharField(max_length=50)
    first_capture = models.ForeignKey(Capture, models.PROTECT, related_name="+")
    bias = models.FloatField(help_text="The mean of measured − predicted since then.")
    samples = models.PositiveIntegerField(help_text="How many checked samples that mean is from.")

    class Meta:
        ordering = ["first_capture_id"]
        constraints = [models.UniqueConstraint(fields=["model", "target"], name="one_shift_per_target")]

    def __str__(self) -> str:
        words = {"target": self.target, "sample": self.first_capture.sample}
        return _("the change in the %(target)s errors at sample %(sample)s") % words

    @classmethod
    def latest_for(cls, purpose: ModelPurpose) -> "Shift | None":
        """Return the latest shift in any of the purpose's targets, whichever model showed it."""
        return cls.objects.filter(
            model__crop=purpose.crop_id,
            model__instrument=purpose.instrument_id,
            model__fraction=purpose.fraction_id,
            target__in=purpose.target_keys,
        ).last()
