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
    def __init__(self, folder: Path, upload: Upload, reference_wait_s: float) -> None:
        """A cube waits `reference_wait_s` for references of its own before it makes do with others."""
        self.folder, self.upload = folder, replace(upload, unattended=True)
        self.reference_wait_s = reference_wait_s
        self.waiting = True  # for a file to settle
        self.states: dict[Path, tuple[int, int]] = {}  # size and time
        self.changed_at: dict[Path, float] = {}
        self.lab = (0, 0)
        self.taken = set(Receipt.objects.values_list("signature", flat=True))
        self.refused: set[tuple[object, ...]] = set()
        self.reported: set[str] = set()

    def look(self, now_s: float) -> Iterator[Outcome]:
        """Take what is complete and new. A refusal is told once, and retried if its cause may have gone."""
        states, lab = dict(_states_in(self.folder)), _lab_state()
        if (states, lab) == (self.states, self.lab) and not self.waiting:
            return
        self.changed_at = {
            path: self.changed_at[path] if self.states.get(path) == state else now_s
            for path, state in states.items()
        }
        self.states, self.lab = states, lab
        for outcome in self._take_ready(now_s):
            if outcome.error not in self.reported:
                yield outcome
            if outcome.error:
                self.reported.add(outcome.error)

    def _take_ready(self, now_s: float) -> Iterator[Outcome]:
        found = sort_kinds(replace(self.upload, files=[self._named(path) for path in self.states]))
        self.waiting = any(now_s - at < SETTLE_S for at in self.changed_at.values())
        # While anything is being written, a stray file may just be the first half of a cube.
        ready, lends = Plan(refusals=[] if self.waiting else found.refusals), references_are_kept()
        for key, sources in found.sources.items():
            for source in filter(self._is_new, sources):
                makes_do = source.lacks and (lends or any(file.role in source.lacks for file in source.files))
                quiet_s = [now_s - self.changed_at[file.path] for file in source.files]
                if min(quiet_s) >= SETTLE_S and (quiet_s[0] >= self.reference_wait_s or not makes_do):
                    ready.sources[key].append(source)
                else:
                    self.waiting = True
        attempts = {source.name: self._attempt(source) for source in ready.all_sources}
        ready = narrow(ready, self.upload)
        yield from (Outcome(error=refusal) for refusal in ready.refusals)
        upload = replace(self.upload, bulk=ready.is_bulk(self.upload))
        for source in ready.all_sources:
            outcomes = self._take(source, upload)
            if any(outcome.error for outcome in outcomes):
                self.refused.add(attempts[source.name])
            else:
                self.taken.add(signature := self._signature(source))
                Receipt.objects.get_or_create(signature=signature)
            yield from outcomes

    def _take(self, source: Source, upload: Upload) -> list[Outcome]:
        try:
            return take_batch(replace(upload, files=source.files), None)
        except OSError as error:
            return [Outcome(error=f"{source.name}: {(error.strerror or str(error)).lower()}.")]

    def _is_new(self, source: Source) -> bool:
        return self._signature(source) not in self.taken and self._attempt(source) not in self.refused

    def _signature(self, source: Source) -> str:
        """Without the references, or a new shared one would have every cube read again."""
        return self._digest([file for file in source.files if not file.role])

    def _attempt(self, source: Source) -> tuple[object, ...]:
        """All that a refusal depends on. Only a zip or a table is opened before its samples are known."""
        references, samples = self.lab
        return self._digest(source.files), references, 0 if source.sample_name else samples

    def _digest(self, files: Sequence[File]) -> str:
        return hashlib.sha256(ascii([(str(f.path), self.states[f.path]) for f in files]).encode()).hexdigest()

    def _named(self, path: Path) -> File:
        name = path.relative_to(self.folder.parent).as_posix()
        return File(name.encode(errors="replace").decode(), path)


def _states_in(folder: Path) -> Iterator[tuple[Path, tuple[int, int]]]:
    for parent, folders, names in os.walk(folder):
        folders[:] = (name for name in folders if not name.startswith("."))
        for path in (Path(parent, name) for name in names):
            with suppress(OSError):  # it has just been moved
                status = path.stat()
                if S_ISREG(status.st_mode):
                    yield path, (status.st_size, status.st_mtime_ns)


def _lab_state() -> tuple[int, int]:
    """Changes when an instrument's references do, and when a sample does."""
    references, samples = (
        m.history.aggregate(last=Max("history_id"))["last"] for m in (ReferenceFile, Sample)
    )
    return references or 0, samples or 0
