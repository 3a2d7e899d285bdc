"""Writing new captures, with their samples and their job, all or none."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from grainqc.accounts.models import User
from grainqc.captures.models import Capture, CaptureFile
from grainqc.captures.revising import EXTRACT
from grainqc.common.bulk import create_all
from grainqc.common.errors import ConflictError
from grainqc.common.records import archive_record
from grainqc.jobs.models import Job
from grainqc.jobs.services import enqueue
from grainqc.samples.lock import hold_sample
from grainqc.samples.models import Sample


@dataclass(frozen=True)
class Arrival:
    """An unsaved capture and its file records. The files are validated and already in the file store."""

    capture: Capture
    files: list[CaptureFile]


@transaction.atomic
def store_arrivals(new_captures: Sequence[Arrival], by: User | None, queue: str) -> None:
    """Save the captures and their new samples, all or none, and queue one job to measure them.

    They share a job because a table's row is measured in far less time than a job takes to start.
    """
    captures = [new.capture for new in new_captures]
    samples = {capture.sample.code: capture.sample for capture in captures}.values()
    for sample_id in sorted(sample.pk for sample in samples if sample.pk):
        hold_sample(sample_id)
    _archive_failed_attempts([capture for capture in captures if capture.sample.pk])
    for capture in captures:
        check_replaceable(capture)
    create_all(Sample, samples, ("code",), by)
    first, more = captures[0], len(captures) - 1
    title = _("Measuring %(file)s and %(more)d more") if more else _("Measuring %(file)s")
    job = enqueue(EXTRACT, 0, title % {"file": first, "more": more}, by, queue)
    for capture in captures:
        capture.job, capture.sample = job, capture.sample  # copies the sample's new id
    create_all(Capture, captures, ("fingerprint",), by)
    CaptureFile.objects.bulk_create(file for new in new_captures for file in new.files)
    job.subject_id = first.pk
    job.save(update_fields=["subject_id"])


def check_replaceable(capture: Capture) -> None:
    """Check that the capture may replace the one named in `replaces`, if any."""
    if not (earlier := capture.replaces):
        return
    if (earlier.sample_id, earlier.pipeline) != (capture.sample.pk, capture.pipeline):
        raise BadInputError(_("A capture can only replace one of the same kind on the same sample."))
    if other := earlier.replacements.filter(archived=False).exclude(job__status=Job.Status.FAILED).first():
        raise ConflictError(
            _("%(earlier)s has already been replaced by %(other)s.") % {"earlier": earlier, "other": other}
        )
    if earlier.archived:
        raise ConflictError(_("%s has been removed or replaced, so it cannot be replaced.") % earlier)


def _archive_failed_attempts(captures: Sequence[Capture]) -> None:
    """Archive the failed captures that these captures are retries of."""
    tries = Q(fingerprint__in=[capture.fingerprint for capture in captures])
    if len(captures) == 1:
        tries |= Q(sample=captures[0].sample, name=captures[0].name)
        tries |= Q(replaces__in=[captures[0].replaces_id])
    for failed in Capture.objects.filter(tries, archived=False, job__status=Job.Status.FAILED):
        if not any(failed.pk == capture.replaces_id for capture in captures):
            archive_record(failed)
