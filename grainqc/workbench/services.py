"""Rebuild damaged files that were derived from others, and resume the work that damage stopped."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from analysis.errors import BadInputError
from grainqc.captures.models import Extraction
from grainqc.captures.services.captures import update_capture
from grainqc.captures.services.extraction import rebuild_extraction_files
from grainqc.certificates.models import Certificate
from grainqc.certificates.pdf import certificate_pdf
from grainqc.common.bulk import batches
from grainqc.common.damage import DamagedFile, DamagedFileError, damage_note, describe_damage, noted_hashes
from grainqc.common.storage import is_intact, store_bytes
from grainqc.jobs.models import Job
from grainqc.jobs.services.queueing import retry_job
from grainqc.results.models import Prediction
from grainqc.results.services.predictions import rebuild_prediction_files

MAX_REBUILDS_AT_ONCE = 5  # so that a waiting truck's scan is measured in between

# Each stores the files that it computes. Only one with the same hash takes a damaged file's place.
REBUILDERS: dict[type, Callable[[Any], object]] = {
    Extraction: rebuild_extraction_files,
    Prediction: rebuild_prediction_files,
    Certificate: lambda certificate: store_bytes(
        certificate_pdf(certificate, list(certificate.results.all()))
    ),
}


def mend_stored_files() -> None:
    """Rebuild what can be rebuilt. For each file that is whole again, retry the jobs that it stopped."""
    untried = [sha256 for sha256 in noted_hashes() if not DamagedFile(sha256, None).rebuild_tried]
    rebuilt = 0
    for file in describe_damage(next(batches(untried), [])):
        if rebuilt < MAX_REBUILDS_AT_ONCE and not is_intact(file.sha256):
            rebuilt += _rebuild(file)
    for sha256 in filter(is_intact, noted_hashes()):
        stopped = DamagedFile(sha256, None).short_hash
        for job in Job.objects.filter(status=Job.Status.FAILED, error__contains=stopped):
            with suppress(BadInputError):  # someone has just retried it
                retry_job(job)
        damage_note(sha256).unlink(missing_ok=True)


def _rebuild(file: DamagedFile) -> bool:
    """Compute the file again, once only. Return whether anything was computed."""
    note = damage_note(file.sha256)
    note.write_text("tried")  # first, in case it kills the worker
    if not (rebuild := REBUILDERS.get(type(file.row))):
        return False
    try:
        with suppress(BadInputError):
            rebuild(file.row)
    except DamagedFileError:
        note.write_text("")  # try again once its source is repaired
        return False
    if isinstance(file.row, Extraction) and not is_intact(file.sha256):
        _replace_extraction(file)
    return True


def _replace_extraction(file: DamagedFile) -> None:
    """Measure the capture again, since this release cannot repeat what an earlier one measured."""
    capture = file.row.capture
    if capture.extraction_id == file.row.pk:
        with suppress(BadInputError):  # a signed sample needs the file itself
            update_capture(capture, None, measure_again=True)
            damage_note(file.sha256).unlink()
