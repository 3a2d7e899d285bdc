"""Poll a folder, and take each file once it is complete. Watched folders and `grainqc ingest` both use this.

The folder is only read, never changed.
"""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from django.db import OperationalError
from django.db.models import Max
from django.utils import timezone
from django.utils.translation import gettext as _

from analysis.extraction import File, Source
from analysis.spectra.file_names import file_stem, reference_role
from grainqc.arrivals.models import WatchedFolder
from grainqc.arrivals.selectors.benches import Sighting
from grainqc.arrivals.selectors.listing import FileState, FolderListing
from grainqc.arrivals.services.inbox import note_stray_files
from grainqc.arrivals.services.taking import FileChangedError, FileTaker, FoundFile
from grainqc.captures.models import Receipt, ReferenceFile
from grainqc.captures.selectors import has_stored_references
from grainqc.captures.services.upload_planning import MAX_URGENT_CAPTURES, Upload, assign_pipelines
from grainqc.captures.services.uploads import UploadOutcome
from grainqc.samples.models import Sample

MIN_UNCHANGED_S = 2  # a file that has not changed for this long is taken to be complete
REFERENCE_WAIT_S = 30  # a cube waits this long for references of its own before the instrument's are used
RETRY_UNREADABLE_S = 10

logger = logging.getLogger(__name__)


class FolderPoller:
    """Takes the new files in an instrument's output folder each time it is polled."""

    def __init__(
        self, path: Path, upload: Upload, watching: bool, folder: WatchedFolder | None = None
    ) -> None:
        """Without `watching`, the folder is taken as it is: there is no bench, no inbox and no waiting."""
        self.path, self.upload = path, replace(upload, unattended=True)
        self.watching, self.folder = watching, folder
        # Whoever can write to a share must not be able to link to the server's own files.
        self.listing = FolderListing(path, follow_links=folder is None)
        state = getattr(folder, "state", None)
        self.read_at: datetime | None = state and state.read_at
        self.clock_agreed_at: datetime | None = state and state.clock_agreed_at
        self.looked_s = 0.0
        self.waiting = True  # for a file to stop changing
        self.states: dict[Path, FileState] = {}
        self.changed_at: dict[Path, float] = {}
        self.sightings: dict[Path, Sighting] = {}
        self.lab_state = (0, 0)
        self.taken = set(Receipt.objects.values_list("signature", flat=True))
        self.refused: dict[str, tuple[int, ...]] = {}  # the part of `lab_state` that each refusal depends on
        self.unreadable: dict[str, str] = {}  # the error of each file that is tried again at `retry_at_s`
        self.retry_at_s = 0.0
        self.outage = ""  # why the folder itself cannot be read
        self.reported: set[str] = set()

    @property
    def errors(self) -> list[str]:
        """What could not be read at the last look."""
        if self.outage:
            return [self.outage]
        return [
            *(describe_error(error.filename, error) for error in self.listing.errors),
            *self.unreadable.values(),
        ]

    def poll(self, now_s: float) -> Iterator[UploadOutcome]:
        """Take the files that are new and complete, and yield the outcomes.

        Each error is reported once. A refused file is tried again when the cause may have gone.
        """
        for outcome in self._poll(now_s):
            if outcome.error not in self.reported:
                yield outcome
            if outcome.error:
                self.reported.add(outcome.error)

    def _poll(self, now_s: float) -> Iterator[UploadOutcome]:
        try:
            changed, self.outage = self._look(now_s), ""
        except OSError as error:
            advice = _(
                "Check the path and the network. New files are read when the folder is available again."
            )
            self.outage = f"{describe_error(self.path, error)} {advice}"
        yield from (UploadOutcome(error=error) for error in self.errors)
        if self.outage:
            return
        lab_state = _lab_state() if changed or self.refused or self.waiting else self.lab_state
        if retrying := bool(self.unreadable) and now_s >= self.retry_at_s:
            self.unreadable = {}
        if not (changed or retrying or self.waiting or lab_state != self.lab_state):
            return
        self.lab_state, self.waiting = lab_state, True  # so that it starts again if the database fails
        yield from self._take_ready(now_s)

    def _look(self, now_s: float) -> bool:
        """List the folder, and note when each file came and last changed. Return whether any has."""
        started_at = timezone.now()
        changed = self.listing.refresh(now_s, fully=self.waiting)
        if changed:
            before, self.states, found_at = self.states, self.listing.files, timezone.now()
            for path in before.keys() - self.states.keys():
                del self.changed_at[path], self.sightings[path]
            for path, state in self.states.items():
                if before.get(path) == state:
                    continue
                # A file that is still being written was made when it was first seen.
                if path not in before or self.looked_s - self.changed_at[path] >= MIN_UNCHANGED_S:
                    self._note_sighting(path, Sighting(_modified_at(state), self.read_at, found_at))
                self.changed_at[path] = now_s
        self.read_at, self.looked_s = started_at, now_s
        return changed

    def _note_sighting(self, path: Path, seen: Sighting) -> None:
        self.sightings[path] = seen
        if seen.is_prompt:
            self.clock_agreed_at = seen.found_at if seen.is_consistent else None

    def _take_ready(self, now_s: float) -> Iterator[UploadOutcome]:
        plan = assign_pipelines(replace(self.upload, files=[self._as_file(path) for path in self.states]))
        waiting = any(now_s - at < MIN_UNCHANGED_S for at in self.changed_at.values())
        if not waiting:  # while anything is being written, a stray file may just be the first half of a cube
            yield from self._report_strays(plan.refusals)
        ready, has_references = [], has_stored_references()
        for source in filter(self._is_new, plan.all_sources):
            if self._is_complete(source, has_references, now_s):
                ready.append(source)
            else:
                waiting = True
        found = [(self._digest(source.files), self._found(source)) for source in ready]
        fresh = sum(attempt not in self.refused for attempt, _one in found)
        upload = replace(self.upload, bulk=fresh > MAX_URGENT_CAPTURES)
        taker = FileTaker(
            [one for _key, one in found], upload, self.folder, self.watching, self.clock_agreed_at
        )
        for attempt, one in sorted(found, key=lambda pair: pair[0] in self.refused):  # the new ones first
            try:
                yield from self._take(taker, attempt, one, now_s)
            except FileChangedError:
                waiting = True
        self.waiting = waiting

    def _take(self, taker: FileTaker, attempt: str, found: FoundFile, now_s: float) -> list[UploadOutcome]:
        try:
            outcomes, lacks_sample = taker.take(found)
        except (FileChangedError, OperationalError):
            raise
        except Exception as error:  # one file must not stop the others
            if not isinstance(error, OSError):
                logger.exception("%s could not be taken.", found.source.name)
            self.unreadable[found.signature] = describe_error(found.source.name, error)
            self.retry_at_s = now_s + RETRY_UNREADABLE_S
            return [UploadOutcome(error=self.unreadable[found.signature])]
        if any(outcome.error for outcome in outcomes):
            self.refused[attempt] = self.lab_state if lacks_sample else self.lab_state[:1]
        else:
            self.taken.add(found.signature)
            self.refused.pop(attempt, None)
        return outcomes

    def _report_strays(self, refusals: list[str]) -> Iterator[UploadOutcome]:
        if self.folder:
            note_stray_files(self.folder, refusals)
        return (UploadOutcome(error=refusal) for refusal in refusals)

    def _is_new(self, source: Source) -> bool:
        signature = self._signature(source)
        if signature in self.taken or signature in self.unreadable:
            return False
        refused_at = self.refused.get(self._digest(source.files))
        return not refused_at or refused_at != self.lab_state[: len(refused_at)]

    def _is_complete(self, source: Source, has_references: bool, now_s: float) -> bool:
        uses_other_references = source.missing_roles and has_references
        unchanged_s = [now_s - self.changed_at[file.path] for file in source.files]
        waits_for_references = self.watching and uses_other_references and unchanged_s[0] < REFERENCE_WAIT_S
        return min(unchanged_s) >= MIN_UNCHANGED_S and not waits_for_references

    def _found(self, source: Source) -> FoundFile:
        own = {file.path: self.states[file.path] for file in source.files if not file.role}
        seen = min((self.sightings[path] for path in own), key=lambda seen: seen.found_at)
        # A copy has the present time while it is written, and gets the original's at the end.
        seen = replace(seen, modified_at=min(seen.modified_at, *map(_modified_at, own.values())))
        return FoundFile(source, self._signature(source), _hash(str(source.files[0].path)), own, seen)

    def _signature(self, source: Source) -> str:
        """Hash the source's files without shared references, or a new one would make every cube new."""
        own = file_stem(source.name).lower()
        return self._digest([f for f in source.files if not f.role or reference_role(f.name, ())[1] == own])

    def _digest(self, files: Sequence[File]) -> str:
        return _hash([(str(file.path), tuple(self.states[file.path])) for file in files])

    def _as_file(self, path: Path) -> File:
        return File(_printable(path.relative_to(self.path.parent).as_posix()), path)


def describe_error(name: object, error: Exception) -> str:
    cause = (error.strerror or str(error)).lower() if isinstance(error, OSError) else _("an internal error")
    return _printable(f"{name}: {cause}.")


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _hash(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


def _modified_at(state: FileState) -> datetime:
    return datetime.fromtimestamp(min(max(state.modified_ns / 1e9, 0), 2**32), UTC)


def _lab_state() -> tuple[int, int]:
    """Return the latest history ids of reference files and of samples, which rise on any change to them."""
    references, samples = (
        m.history.aggregate(last=Max("history_id"))["last"] for m in (ReferenceFile, Sample)
    )
    return references or 0, samples or 0
