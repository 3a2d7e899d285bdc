"""Place, dismiss and bring back the files in the inbox."""

from collections.abc import Iterable
from dataclasses import replace
from hashlib import sha256
from pathlib import PurePosixPath

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from grainqc.accounts.models import User
from grainqc.arrivals.models import Arrival, WatchedFolder
from grainqc.arrivals.selectors.names import FileName, NameReader
from grainqc.arrivals.services.taking import settle_arrival
from grainqc.captures.models import Receipt
from grainqc.captures.services.captures import update_capture
from grainqc.captures.services.upload_planning import Upload
from grainqc.captures.services.uploads import upload_batch
from grainqc.common.errors import ConflictError
from grainqc.samples.models import Sample

Status = Arrival.Status


def sample_by_typed_code(code: str) -> Sample:
    """Return the sample with this code, or the only sample of the lot with this code."""
    name = FileName((), code.strip())
    if not (sample := NameReader([name]).exact(name.stem)):
        raise BadInputError(
            _("There is no sample “%s”. Type the code of a sample, or of a lot with one sample.") % code
        )
    return sample


def place_arrival(arrival: Arrival, sample: Sample | None, by: User, whole_sample: bool = False) -> None:
    """Upload a waiting file to the sample. With none, try the names inside a zip or table again.

    `whole_sample` ignores the fraction in the file's name.
    """
    if arrival.status != Status.WAITING:
        raise ConflictError(_("%s is no longer in the inbox.") % arrival)
    if not (files := [file.as_file() for file in arrival.files.all()]):
        raise BadInputError(_("%s cannot be added to a sample. Dismiss it.") % arrival)
    instrument = (
        arrival.folder.instrument if arrival.folder else arrival.instrument
    )  # it may have been put right
    upload = Upload("", files, sample, instrument=instrument)
    if sample and not whole_sample:
        name = FileName.of(arrival.name, PurePosixPath(arrival.name).stem)
        upload = replace(upload, fraction=NameReader([]).fraction(name, sample))
    outcomes = upload_batch(upload, by)
    if all(outcome.error for outcome in outcomes):
        raise BadInputError(" ".join(outcome.error for outcome in outcomes[:3]))
    settle_arrival(arrival, outcomes, sample)
    with transaction.atomic():
        arrival.settled_by = by
        arrival.save()
        arrival.captures.add(
            *(outcome.capture for outcome in outcomes if outcome.capture and outcome.created)
        )
        Receipt.objects.get_or_create(signature=arrival.signature)


def dismiss_arrivals(ids: Iterable[int], by: User) -> None:
    """Take files out of the inbox. Their copies are kept, so that they can be brought back."""
    Arrival.objects.waiting().filter(pk__in=ids).update(
        status=Status.DISMISSED, settled_by=by, changed_at=timezone.now()
    )


@transaction.atomic
def return_to_inbox(arrival: Arrival, by: User) -> None:
    """Bring back a dismissed file, or take a placed one off its sample."""
    arrival.refresh_from_db(from_queryset=Arrival.objects.select_for_update())
    if arrival.status == Status.PLACED:
        if not (arrival.sample and arrival.captures.exists()):
            raise ConflictError(
                _("This cannot be undone here. Undo the import, or remove the scans from their samples.")
            )
        for capture in arrival.captures.filter(archived=False):
            capture.archived = True
            update_capture(capture, by)
        arrival.reason = _("%(user)s removed it from sample %(sample)s.") % {
            "user": by,
            "sample": arrival.sample,
        }
        arrival.sample = None
    arrival.status, arrival.settled_by = Status.WAITING, by
    arrival.save()


def note_stray_files(folder: WatchedFolder, refusals: Iterable[str]) -> None:
    """List the folder's files that are no scan, cube or table. An entry goes when its cause does."""
    wanted = {sha256(f"{folder.pk} {refusal}".encode()).hexdigest(): refusal for refusal in refusals}
    strays = folder.arrivals.filter(place="")
    known = set(strays.values_list("signature", flat=True))
    for signature in known - wanted.keys():
        strays.filter(signature=signature, status=Status.WAITING).delete()
    for signature in wanted.keys() - known:
        name, _colon, reason = wanted[signature].partition(": ")
        folder.arrivals.create(signature=signature, name=name, reason=reason, status=Status.WAITING)
