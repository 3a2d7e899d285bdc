"""An instrument's output folder, which is read and never changed."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from stat import S_ISREG

from django.db.models import Max

from analysis.extraction import File, Source
from grainqc.captures.instruments import references_are_kept
from grainqc.captures.intake import take_batch
from grainqc.captures.models import Receipt, ReferenceFile
from grainqc.captures.planning import Plan, narrow, sort_kinds
from grainqc.captures.uploads import Outcome, Upload
from grainqc.samples.models import Sample

SETTLE_S = 2  # a file that has not changed for this long is taken to be complete


class Inbox:
    """Uploads the new files in an instrument's output folder each time it is polled."""

    def __init__(self, folder: Path, upload: Upload, reference_wait_s: float) -> None:
        """A cube waits `reference_wait_s` for references of its own before other references are used."""
        self.folder, self.upload = folder, replace(upload, unattended=True)
        self.reference_wait_s = reference_wait_s
        self.waiting = True  # for a file to stop changing
        self.states: dict[Path, tuple[int, int]] = {}  # size in bytes and modification time in ns
        self.changed_at: dict[Path, float] = {}
        self.lab_state = (0, 0)
        self.uploaded = set(Receipt.objects.values_list("signature", flat=True))
        self.refused: set[tuple[object, ...]] = set()
        self.reported: set[str] = set()

    def look(self, now_s: float) -> Iterator[Outcome]:
        """Upload the files that are new and complete, and yield the outcomes.

        Each error is reported once. A refused file is tried again when the cause may have gone.
        """
        states, lab_state = dict(_file_states(self.folder)), _lab_state()
        if (states, lab_state) == (self.states, self.lab_state) and not self.waiting:
            return
        self.changed_at = {
            path: self.changed_at[path] if self.states.get(path) == state else now_s
            for path, state in states.items()
        }
        self.states, self.lab_state = states, lab_state
        for outcome in self._upload_ready(now_s):
            if outcome.error not in self.reported:
                yield outcome
            if outcome.error:
                self.reported.add(outcome.error)

    def _upload_ready(self, now_s: float) -> Iterator[Outcome]:
        found = sort_kinds(replace(self.upload, files=[self._as_file(path) for path in self.states]))
        self.waiting = any(now_s - at < SETTLE_S for at in self.changed_at.values())
        # While anything is being written, a stray file may just be the first half of a cube.
        ready, has_references = Plan(refusals=[] if self.waiting else found.refusals), references_are_kept()
        for key, sources in found.sources.items():
            for source in filter(self._is_new, sources):
                uses_other_references = source.lacks and (
                    has_references or any(file.role in source.lacks for file in source.files)
                )
                unchanged_s = [now_s - self.changed_at[file.path] for file in source.files]
                if min(unchanged_s) >= SETTLE_S and (
                    unchanged_s[0] >= self.reference_wait_s or not uses_other_references
                ):
                    ready.sources[key].append(source)
                else:
                    self.waiting = True
        attempts = {source.name: self._attempt_key(source) for source in ready.all_sources}
        ready = narrow(ready, self.upload)
        yield from (Outcome(error=refusal) for refusal in ready.refusals)
        upload = replace(self.upload, bulk=ready.is_bulk(self.upload))
        for source in ready.all_sources:
            outcomes = self._upload_source(source, upload)
            if any(outcome.error for outcome in outcomes):
                self.refused.add(attempts[source.name])
            else:
                self.uploaded.add(signature := self._signature(source))
                Receipt.objects.get_or_create(signature=signature)
            yield from outcomes

    def _upload_source(self, source: Source, upload: Upload) -> list[Outcome]:
        try:
            return take_batch(replace(upload, files=source.files), None)
        except OSError as error:
            return [Outcome(error=f"{source.name}: {(error.strerror or str(error)).lower()}.")]

    def _is_new(self, source: Source) -> bool:
        return self._signature(source) not in self.uploaded and self._attempt_key(source) not in self.refused

    def _signature(self, source: Source) -> str:
        """Hash the source's files without its references, or a new shared one would make every cube new."""
        return self._digest([file for file in source.files if not file.role])

    def _attempt_key(self, source: Source) -> tuple[object, ...]:
        """Return a key of everything that a refusal depends on.

        It includes the state of the samples only for a zip or a table, since only those are opened before
        their samples are known.
        """
        references, samples = self.lab_state
        return self._digest(source.files), references, 0 if source.sample_name else samples

    def _digest(self, files: Sequence[File]) -> str:
        return hashlib.sha256(ascii([(str(f.path), self.states[f.path]) for f in files]).encode()).hexdigest()

    def _as_file(self, path: Path) -> File:
        name = path.relative_to(self.folder.parent).as_posix()
        return File(name.encode(errors="replace").decode(), path)


def _file_states(folder: Path) -> Iterator[tuple[Path, tuple[int, int]]]:
    for parent, folders, names in os.walk(folder):
        folders[:] = (name for name in folders if not name.startswith("."))
        for path in (Path(parent, name) for name in names):
            with suppress(OSError):  # it has just been moved
                status = path.stat()
                if S_ISREG(status.st_mode):
                    yield path, (status.st_size, status.st_mtime_ns)


def _lab_state() -> tuple[int, int]:
    """Return the latest history ids of reference files and of samples, which rise on any change to them."""
    references, samples = (
        m.history.aggregate(last=Max("history_id"))["last"] for m in (ReferenceFile, Sample)
    )
    return references or 0, samples or 0
