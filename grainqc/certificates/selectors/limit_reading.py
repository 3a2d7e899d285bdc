"""What is known of a sample for one limit, and which predictions may count towards it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from django.utils.translation import gettext as _

from analysis.learning.contamination.portion import PortionSum
from grainqc.calibrations.models import ModelVersion
from grainqc.captures.models import Capture
from grainqc.certificates.models import Result
from grainqc.results.models import Prediction, VisualCheck
from grainqc.samples.models import (
    DefectClass,
    LabValue,
    Sample,
)

MEASURED, PREDICTED = Result.Source.MEASURED, Result.Source.PREDICTED
Number = Decimal | float


@dataclass(frozen=True)
class LimitReading:
    """A sample's value for one limit, with its 95% interval and the records that it came from."""

    value: Number | str | None = None
    interval: tuple[Number, Number] | None = None
    source: str = ""
    basis: str = ""
    n: int | None = None
    missing_reason: str = ""  # why it cannot pass; the least of `portion` still holds
    note: str = ""
    values: Sequence[LabValue] = field(default_factory=list)
    captures: Sequence[Capture] = field(default_factory=list)
    predictions: Sequence[Prediction] = field(default_factory=list)
    # The rest is for sums of defect classes.
    portion: tuple[float, float] | None = None  # the least and most that sorting the whole portion would give
    scanned: PortionSum | None = None  # the evidence that labels can still change
    awaits_look: bool = False  # doubtful objects, or kernels that a model's review always shows
    visual_checks: Sequence[VisualCheck] = field(default_factory=list)
    unchecked: Sequence[DefectClass] = field(default_factory=list)  # need a visual check


def prediction_rejection_reason(prediction: Prediction, sample: Sample) -> str:
    """Return why a verdict may not use this prediction, or "" if it may."""
    if prediction.model.status == ModelVersion.Status.SUSPENDED:
        return _("%s is suspended.") % prediction.model
    # A new model version re-predicts only the samples of unsigned lots. Others keep their old model.
    if prediction.model.status != ModelVersion.Status.ACTIVE and sample.lot_id and not sample.locked_at:
        return _("%s is no longer in use.") % prediction.model
    if prediction.model.simulated and not sample.simulated:
        return _("%s was trained on simulated data.") % prediction.model
    if not prediction.in_domain:
        unlike = _("This scan is unlike those that %s learned from. Check that it is the right file.")
        return unlike % prediction.model
    return ""
