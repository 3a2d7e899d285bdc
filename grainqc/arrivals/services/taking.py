"""Take one complete file from a folder: find its sample, upload it, and record what became of it."""

import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path, PurePosixPath

from django.db import transaction
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.extraction import File, Source
from grainqc.arrivals.models import Arrival, ArrivalFile, WatchedFolder
from grainqc.arrivals.selectors.benches import Placement, Sighting, sample_at_bench
from grainqc.arrivals.selectors.listing import FileState, file_state
from grainqc.arrivals.selectors.names import FileName, NameReader
from grainqc.arrivals.services.benches import note_file_at_bench
from grainqc.arrivals.services.sheets import import_if_confirmed, leave_out_earlier_rows
from grainqc.captures.models import Receipt
from grainqc.captures.services.upload_planning import SampleMatcher, Upload, open_upload
from grainqc.captures.services.uploads import UploadOutcome, upload_batch
from grainqc.common.storage import scratch_folder, store_file, stored_path
from grainqc.samples.models import Sample, SheetImport

MAX_FILES_AT_ONCE_AT_BENCH = 10  # an instrument makes one at a time, so more were copied in
MAX_AGE_AT_FIRST_LOOK = timedelta(days=7)
COMPARED_BYTES = 2**20


class FileChangedError(Exception):
    """The file was written to while it was being copied."""


@dataclass(frozen=True)
class FoundFile:
    """A scan, cube, zip or table in a folder that has stopped changing."""

    source: Source
    signature: str  # of its own files' paths, sizes and times
    place: str  # of its path alone
    states: dict[Path, FileState]  # of its own files
    seen: Sighting


class FileTaker:
    """Takes the files that one look at a folder has found."""

    def __init__(
        self,
        found: Sequence[FoundFile],
        upload: Upload,
        folder: WatchedFolder | None,
        uses_inbox: bool,
        clock_agreed_at: datetime | None,
    ) -> None:
        self.upload, self.folder, self.uses_inbox = upload, folder, uses_inbox
        self.clock_agreed_at = clock_agreed_at
        self.found_together = Counter(one.seen.found_at for one in found)
        self.names = NameReader(FileName.of(one.source.name, one.source.sample_name) for one in found)

    def take(self, found: FoundFile) -> tuple[list[UploadOutcome], bool]:
        """Upload the file or put it in the inbox. Return the outcomes, and whether it lacks a sample.

        Raises `OSError` or `FileChangedError` if it cannot be read now.
        """
        source = found.source
        arrival = Arrival.objects.filter(signature=found.signature).first() or self._new_arrival(found)
        if self.uses_inbox and (arrival.settled_by_id or arrival.status != Arrival.Status.WAITING):
            return [], False
        shorter = [] if arrival.pk else _shorter_versions(found)
        bench = self._bench(found, arrival if arrival.pk else next(iter(shorter), None))
        name, upload = FileName.of(source.name, source.sample_name), self.upload
        with scratch_folder() as scratch:
            files, outcomes = None, []
            placement = self._place(self.names, name, source, bench) if name.stem else Placement()
            if placement.sample or not name.stem:
                files = _snapshot(found, scratch)
                upload = replace(upload, files=files)
                outcomes = _upload_to(placement.sample, upload, self.names, name)
            # A zip or a table has its names inside, unless it is one capture that is named like the file.
            is_refused = not name.stem and all(outcome.error for outcome in outcomes)
            if is_refused and (own_name := _name_of_only_capture(upload, scratch)):
                names = NameReader([own_name])
                if (placement := self._place(names, own_name, source, bench)).sample:
                    outcomes = _upload_to(placement.sample, upload, names, own_name)
            if lacks_sample := bool(placement.reason):
                outcomes = [UploadOutcome(error=f"{source.name}: {placement.reason}")]
            arrival.suggestions = [sample.pk for sample in placement.suggestions]
            settle_arrival(arrival, outcomes, placement.sample)
            if arrival.status == Arrival.Status.WAITING and self._is_history(found) and not arrival.sheet:
                arrival.status = Arrival.Status.DISMISSED
                _save(arrival, outcomes, [], shorter)
            elif self.uses_inbox or arrival.pk or arrival.sheet:
                _save(arrival, outcomes, [] if arrival.pk else files or _snapshot(found, scratch), shorter)
        if not any(outcome.error for outcome in outcomes):
            Receipt.objects.get_or_create(signature=found.signature)
            if placement.sample and upload.instrument:
                note_file_at_bench(placement.sample, upload.instrument, found.seen.modified_at)
        return outcomes, lacks_sample or not source.sample_name

    def _new_arrival(self, found: FoundFile) -> Arrival:
        return Arrival(
            signature=found.signature,
            folder=self.folder,
            instrument=self.upload.instrument,
            name=found.source.name,
            place=found.place,
            made_at=found.seen.modified_at,
            status=Arrival.Status.WAITING,
        )

    def _is_history(self, found: FoundFile) -> bool:
        """Whether the file is an old one from before its folder was watched, which would flood the inbox."""
        seen = found.seen
        return (
            bool(self.folder)
            and not seen.absent_at
            and seen.found_at - seen.modified_at > MAX_AGE_AT_FIRST_LOOK
        )

    def _bench(self, found: FoundFile, earlier: Arrival | None) -> Placement:
        """Return what the bench says. `earlier` is the inbox's entry for this file, or for its first part."""
        if not (self.uses_inbox and (instrument := self.upload.instrument)):
            return Placement(reason=_("there is no sample “%s”.") % PurePosixPath(found.source.name).stem)
        if earlier and earlier.signature == found.signature:  # the bench is asked only once
            suggestions = list(Sample.objects.filter(pk__in=earlier.suggestions))
            return Placement(reason=earlier.reason, suggestions=suggestions)
        bench = sample_at_bench(instrument, found.seen, self.clock_agreed_at)
        if earlier and bench.sample and earlier.sample != bench.sample:
            suggestions = [*filter(None, [earlier.sample]), bench.sample]
            return Placement(
                reason=_("The scan started before this sample was opened."), suggestions=suggestions
            )
        if found.seen.is_prompt and self.found_together[found.seen.found_at] > MAX_FILES_AT_ONCE_AT_BENCH:
            return Placement(reason=_("Many files arrived at the same time."), suggestions=bench.suggestions)
        return bench

    def _place(self, names: NameReader, name: FileName, source: Source, bench: Placement) -> Placement:
        if not self.upload.create_in:
            return names.place(name, bench)
        named = replace(source, sample_name=names.without_fraction(name.stem))
        try:
            return Placement(SampleMatcher([named], self.upload).sample_for(named))
        except BadInputError as error:
            return Placement(reason=str(error).removeprefix(f"{source.name}: "))


def _upload_to(
    sample: Sample | None, upload: Upload, names: NameReader, name: FileName
) -> list[UploadOutcome]:
    """Upload to the sample, in the fraction that the name gives. With no sample, go by the names inside."""
    try:
        fraction = names.fraction(name, sample) if sample else None
    except BadInputError as error:
        return [UploadOutcome(error=f"{upload.files[0].name}: {error}")]
    return upload_batch(replace(upload, sample=sample, fraction=fraction), None)


def settle_arrival(arrival: Arrival, outcomes: Sequence[UploadOutcome], sample: Sample | None) -> None:
    """Import the upload's lab values if they need no person, and set the unsaved arrival's status."""
    errors = [outcome.error.removeprefix(f"{arrival.name}: ") for outcome in outcomes if outcome.error]
    reasons = []
    for sheet in (outcome.sheet for outcome in outcomes if outcome.sheet):
        if sheet.pk != arrival.sheet_id:
            leave_out_earlier_rows(sheet, arrival.place)
        if reason := import_if_confirmed(sheet):
            reasons.append(reason)
        if reason or not reasons:
            arrival.sheet = sheet if sheet.pk else None
    arrival.reason = " ".join(dict.fromkeys([*errors[:3], *reasons]))
    arrival.only_values = len(reasons) == 1 and not errors
    arrival.status = Arrival.Status.WAITING if arrival.reason else Arrival.Status.PLACED
    arrival.sample = sample if sample and sample.pk else None


@transaction.atomic
def _save(
    arrival: Arrival, outcomes: Sequence[UploadOutcome], files: Sequence[File], shorter: list[Arrival]
) -> None:
    if arrival.pk and not Arrival.objects.select_for_update().filter(pk=arrival.pk, settled_by=None).exists():
        return  # a person was quicker
    if arrival.sheet and not SheetImport.objects.filter(pk=arrival.sheet.pk).exists():
        arrival.sheet = None
    arrival.save()
    arrival.captures.add(*(outcome.capture for outcome in outcomes if outcome.capture and outcome.created))
    ArrivalFile.objects.bulk_create(
        ArrivalFile(
            arrival=arrival,
            name=file.name[-255:],
            role=file.role,
            sha256=store_file(file.path),
            size_bytes=file.path.stat().st_size,
        )
        for file in files
    )
    Arrival.objects.waiting().filter(pk__in=[one.pk for one in shorter]).delete()


def _snapshot(found: FoundFile, scratch: Path) -> list[File]:
    """Copy the file before it is read, since its instrument may write to it again at any moment.

    References stay where they are, because many cubes share them. The file store links to the copies.
    """
    files = []
    for number, file in enumerate(found.source.files):
        if file.path in found.states:
            copy = Path(shutil.copyfile(file.path, scratch / f"found-{number}"))
            if file_state(file.path) != found.states[file.path]:
                raise FileChangedError
            file = file._replace(path=copy)
        files.append(file)
    return files


def _shorter_versions(found: FoundFile) -> list[Arrival]:
    """Return the inbox's entries that are the first part of this file, which was cut short or has grown."""
    paths = {file.name[-255:]: file.path for file in found.source.files}
    return [
        arrival
        for arrival in Arrival.objects.waiting().filter(place=found.place).prefetch_related("files")
        if all(
            file.name in paths and _starts_with(paths[file.name], stored_path(file.sha256))
            for file in arrival.files.all()
            if not file.role
        )
    ]


def _starts_with(path: Path, start: Path) -> bool:
    with path.open("rb") as whole, start.open("rb") as part:
        while chunk := part.read(COMPARED_BYTES):
            if whole.read(len(chunk)) != chunk:
                return False
    return True


def _name_of_only_capture(upload: Upload, scratch: Path) -> FileName | None:
    """Return the name of a zip or table whose content gives no other name than the file's own."""
    path = upload.files[0].name
    stem = PurePosixPath(path).stem
    inside = {source.sample_name for source in open_upload(upload, scratch).all_sources}
    return FileName.of(path, stem) if len(inside) == 1 and inside.pop() in stem else None
