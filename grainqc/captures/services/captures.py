"""Validate and update a capture, and queue the extraction or prediction that follows."""

from django.db import transaction
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from grainqc.accounts.models import User
from grainqc.captures.models import Capture
from grainqc.captures.selectors import check_instrument
from grainqc.common.errors import ConflictError
from grainqc.common.records import save_record
from grainqc.jobs.models import Job, Task
from grainqc.jobs.services.queueing import enqueue
from grainqc.samples.models import Sample
from grainqc.samples.services.locking import lock_sample
from grainqc.samples.services.values import check_defect_class, check_fraction

EXTRACTION_INPUT_FIELDS = ("dpi", "region", "accepted", "edits", "instrument")


@transaction.atomic
def update_capture(capture: Capture, by: User | None, measure_again: bool = False) -> Capture:
    """Save an edited capture. Queue its extraction if the edit affects that, and otherwise a prediction."""
    lock_sample(capture.sample_id)
    stored = Capture.objects.select_for_update().get(pk=capture.pk)
    # A worker may have finished since `capture` was read.
    capture.job, capture.extraction = stored.job, stored.extraction
    if capture.tray_class and not stored.tray_class:
        capture.role = Capture.Role.TRAINING  # a sorted tray is not a random portion
    check_capture(capture)
    if stored.archived and not capture.archived:
        _check_restorable(capture)
    save_record(capture)
    invalidate_compared_verdicts(stored)
    if measure_again or any(capture.differs_from(stored, name) for name in EXTRACTION_INPUT_FIELDS):
        queue_extraction(capture, by)
    else:
        queue_prediction(capture.sample, by)
    return capture


def check_capture(capture: Capture) -> None:
    """Check that the capture's instrument, edits, fraction and tray class suit its pipeline and sample."""
    check_instrument(capture.instrument, capture.pipeline)
    if capture.edits and not capture.pipeline_spec.labels_objects:
        raise BadInputError(_("The outlines of a “%s” cannot be edited.") % capture.pipeline_spec.title)
    if capture.fraction:
        check_fraction(capture.sample, capture.fraction)
    if capture.tray_class:
        check_defect_class(capture.sample, capture.tray_class)
        if not capture.pipeline_spec.labels_objects:
            raise BadInputError(
                _("A “%s” cannot be a sorted tray. Enter lab values for its sample instead.")
                % capture.pipeline_spec.title
            )


def invalidate_compared_verdicts(capture: Capture) -> None:
    """If the capture is of its instrument's reference sample, mark the verdicts that rest on it as stale."""
    if capture.instrument.reference_sample_id == capture.sample_id:
        capture.instrument.invalidate_verdicts()


def queue_extraction(capture: Capture, by: User | None) -> None:
    capture.job = enqueue(Task.EXTRACT, capture.pk, _("Measuring %s") % capture.name, by)
    Capture.objects.filter(pk=capture.pk).update(job=capture.job)


def queue_prediction(sample: Sample, by: User | None) -> Job:
    """Return the sample's queued prediction job, creating one if there is none."""
    waiting = Job.objects.filter(task=Task.PREDICT_SAMPLE, subject_id=sample.pk, status=Job.Status.QUEUED)
    # Lock the job until this transaction commits, so that it cannot start before our changes are visible.
    return waiting.select_for_update().first() or enqueue(
        Task.PREDICT_SAMPLE, sample.pk, _("Predicting %s") % sample, by
    )


def _check_restorable(capture: Capture) -> None:
    crop = capture.sample.crop
    judged = (
        capture.labels.filter(defect_class__isnull=False).exclude(defect_class__crop=crop),
        capture.sample.predictions.filter(extractions__capture=capture).exclude(model__crop=crop),
    )
    if any(results.exists() for results in judged):
        raise ConflictError(_("%s has results for another crop. Upload its file again.") % capture)
    later = list(capture.replacements.all())
    for replacement in later:
        later += replacement.replacements.all()
    duplicates = Capture.objects.filter(fingerprint=capture.fingerprint).exclude(pk=capture.pk)
    for other in [*later, *capture.predecessors(), *duplicates]:
        if not other.archived:
            names = {"other": other, "sample": other.sample}
            raise ConflictError(
                _("%(other)s on sample %(sample)s shows the same grain. Remove that scan first.") % names
            )
