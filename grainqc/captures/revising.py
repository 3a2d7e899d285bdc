"""Changing what is known about a capture, and asking for the work that follows from it."""

from django.db import transaction
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from grainqc.accounts.models import User
from grainqc.captures.instruments import check_instrument
from grainqc.captures.models import Capture
from grainqc.common.errors import ConflictError
from grainqc.common.records import save_record
from grainqc.jobs.models import Job
from grainqc.jobs.services import enqueue
from grainqc.samples.lock import hold_sample
from grainqc.samples.models import Sample
from grainqc.samples.values import check_class, check_fraction

EXTRACT, PREDICT = "captures.extract", "results.predict_sample"
PREDICT_MEASURED = "results.predict_measured"  # its subject is a job that measured several captures
MEASURED_WITH = ("dpi", "region", "accepted", "instrument")


@transaction.atomic
def revise_capture(capture: Capture, by: User, measure_again: bool = False) -> Capture:
    """Save an edited capture. Queue its extraction if the edit affects that, and otherwise a prediction."""
    hold_sample(capture.sample_id)
    stored = Capture.objects.select_for_update().get(pk=capture.pk)
    # A worker may have finished since `capture` was read.
    capture.job, capture.extraction = stored.job, stored.extraction
    check_capture(capture)
    if stored.archived and not capture.archived:
        _check_restorable(capture)
    save_record(capture)
    if measure_again or any(capture.differs_from(stored, name) for name in MEASURED_WITH):
        queue_extraction(capture, by)
    else:
        queue_prediction(capture.sample, by)
    return capture


def check_capture(capture: Capture) -> None:
    """Check that the capture's instrument, fraction and tray class suit its pipeline and sample."""
    check_instrument(capture.instrument, capture.pipeline)
    if capture.fraction:
        check_fraction(capture.sample, capture.fraction)
    if capture.tray_class:
        check_class(capture.sample, capture.tray_class)
        if capture.method.labelled != "object":
            raise BadInputError(
                _("A “%s” takes its labels from the sample's lab values.") % capture.method.title
            )


def queue_extraction(capture: Capture, by: User | None) -> None:
    capture.job = enqueue(EXTRACT, capture.pk, _("Measuring %s") % capture.name, by)
    Capture.objects.filter(pk=capture.pk).update(job=capture.job)


def queue_prediction(sample: Sample, by: User | None) -> Job:
    """Return the sample's queued prediction job, creating one if there is none."""
    waiting = Job.objects.filter(task=PREDICT, subject_id=sample.pk, status=Job.Status.QUEUED)
    # Lock the job until this transaction commits, so that it cannot start before our changes are visible.
    return waiting.select_for_update().first() or enqueue(PREDICT, sample.pk, _("Predicting %s") % sample, by)


def _check_restorable(capture: Capture) -> None:
    later = list(capture.replacements.all())
    for replacement in later:
        later += replacement.replacements.all()
    duplicates = Capture.objects.filter(fingerprint=capture.fingerprint).exclude(pk=capture.pk)
    for other in [*later, *capture.predecessors(), *duplicates]:
        if not other.archived:
            names = {"other": other, "sample": other.sample}
            raise ConflictError(
                _("%(other)s on sample %(sample)s shows the same grain. Remove that first.") % names
            )
