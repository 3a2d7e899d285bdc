"""Keep a record of the captures that were sent together, and undo them together."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from django.db import transaction
from django.db.models import Exists, F, OuterRef, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from grainqc.accounts.models import User
from grainqc.captures.models import Batch, Capture, Instrument
from grainqc.captures.services.captures import queue_prediction, update_capture
from grainqc.captures.services.upload_planning import MAX_CODE_LENGTH
from grainqc.captures.services.uploads import UploadOutcome
from grainqc.common.bulk import HISTORY_CHANGED, write_history
from grainqc.common.errors import ConflictError
from grainqc.common.records import archive_record
from grainqc.jobs.models import Job
from grainqc.jobs.services.queueing import cancel_jobs
from grainqc.samples.models import LabValue, Sample
from grainqc.samples.services.locking import lock_unsigned_samples

_HAS_CAPTURES = Exists(Capture.objects.filter(sample=OuterRef("pk"), archived=False))


@transaction.atomic
def add_to_batch(
    batch: Batch | None, outcomes: Sequence[UploadOutcome], by: User, started_at: datetime
) -> list[UploadOutcome]:
    """Add an upload's new captures to `batch`, or to a new one. Return the outcomes, which now name it."""
    if new := [outcome.capture for outcome in outcomes if outcome.capture and outcome.created]:
        if not batch or batch.undone_at:
            batch = Batch.objects.create(sent_by=by)
        batch.captures.add(*new)
        batch.new_samples.add(*(one.sample for one in new if one.sample.created_at >= started_at))
    return [replace(outcome, batch=batch) for outcome in outcomes]


@transaction.atomic
def undo_batch(batch: Batch, by: User) -> None:
    """Remove the batch's captures, and free the codes of the samples that it created. Nothing is deleted.

    A sample that has since been given a lot, a lab value or another capture stays.
    """
    if not Batch.objects.filter(pk=batch.pk, undone_at=None).update(undone_at=timezone.now()):
        raise ConflictError(_("This batch has already been undone."))
    present = batch.captures.filter(archived=False)
    sample_ids = set(present.values_list("sample", flat=True))
    if signed := sample_ids - lock_unsigned_samples(sample_ids):
        cause = _("This batch cannot be undone: sample %s has been signed.")
        raise ConflictError(cause % Sample.objects.get(pk=min(signed)))
    replaced = list(
        Capture.objects.filter(replacements__in=present, archived=True).exclude(pk__in=batch.captures.all())
    )
    cancel_jobs(Job.objects.filter(pk__in=present.values("job")), by)
    removed = Capture.objects.filter(pk__in=list(present.values_list("pk", flat=True)))
    removed.update(archived=True, revision=F("revision") + 1)
    write_history(removed, HISTORY_CHANGED, by, _("%s undone") % batch)
    for capture in replaced:
        capture.archived = False
        update_capture(capture, by)
    for instrument in Instrument.objects.filter(reference_sample__in=sample_ids):
        instrument.invalidate_verdicts()
    for sample in _left_empty(batch.new_samples.all()):
        mark = " " + _("(undone batch %d)") % batch.pk
        sample.code = sample.code[: MAX_CODE_LENGTH - len(mark)] + mark
        archive_record(sample)
    for sample in Sample.objects.filter(_HAS_CAPTURES, pk__in=sample_ids):
        queue_prediction(sample, by)


def _left_empty(samples: QuerySet[Sample]) -> QuerySet[Sample]:
    has_values = Exists(LabValue.objects.filter(sample=OuterRef("pk")))
    return samples.filter(~_HAS_CAPTURES, ~has_values, lot=None, reference_of=None, locked_at=None)
