"""The `ingest` command's work: poll an instrument's folder, and wait for its captures to be measured.

The folder is only read, never changed.
"""

import hashlib
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from stat import S_ISREG

from django.conf import settings
from django.db.models import Max
from django.utils import timezone

from analysis.extraction import File, Source
from analysis.spectra.file_names import file_stem, reference_role
from grainqc.captures.models import Capture, Receipt, ReferenceFile
from grainqc.captures.selectors import has_stored_references
from grainqc.captures.services.upload_planning import (
    Upload,
    UploadPlan,
    assign_pipelines,
    drop_unmatched_sources,
)
from grainqc.captures.services.uploads import UploadOutcome, upload_batch
from grainqc.common.bulk import batches
from grainqc.jobs.models import Job
from grainqc.jobs.services.worker import run_job
from grainqc.samples.models import Sample

MIN_UNCHANGED_S = 2  # a file that has not changed for this long is taken to be complete

POLL_INTERVAL_S = 0.2
MAX_CAPTURES_PER_POLL = 500


class WatchedFolder:
    """Uploads the new files in an instrument's output folder each time it is polled."""

    def __init__(self, folder: Path, upload: Upload, reference_wait_s: float) -> None:
        """A cube waits `reference_wait_s` for references of its own before the instrument's are used."""
        self.folder, self.upload = folder, replace(upload, unattended=True)
        self.reference_wait_s = reference_wait_s
        self.waiting = True  # for a file to stop changing
        self.states: dict[Path, tuple[int, int]] = {}  # size in bytes and modification time in ns
        self.changed_at: dict[Path, float] = {}
        self.lab_state = (0, 0)
        self.uploaded = set(Receipt.objects.values_list("signature", flat=True))
        self.refused: set[tuple[object, ...]] = set()
        self.reported: set[str] = set()

    def poll(self, now_s: float) -> Iterator[UploadOutcome]:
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

    def _upload_ready(self, now_s: float) -> Iterator[UploadOutcome]:
        found = assign_pipelines(replace(self.upload, files=[self._as_file(path) for path in self.states]))
        self.waiting = any(now_s - at < MIN_UNCHANGED_S for at in self.changed_at.values())
        # While anything is being written, a stray file may just be the first half of a cube.
        ready, has_references = (
            UploadPlan(refusals=[] if self.waiting else found.refusals),
            has_stored_references(),
        )
        for key, sources in found.sources.items():
            for source in filter(self._is_new, sources):
                uses_other_references = source.missing_roles and has_references
                unchanged_s = [now_s - self.changed_at[file.path] for file in source.files]
                if min(unchanged_s) >= MIN_UNCHANGED_S and (
                    unchanged_s[0] >= self.reference_wait_s or not uses_other_references
                ):
                    ready.sources[key].append(source)
                else:
                    self.waiting = True
        attempts = {source.name: self._attempt_key(source) for source in ready.all_sources}
        ready = drop_unmatched_sources(ready, self.upload)
        yield from (UploadOutcome(error=refusal) for refusal in ready.refusals)
        upload = replace(self.upload, bulk=ready.is_bulk(self.upload))
        for source in ready.all_sources:
            outcomes = self._upload_source(source, upload)
            if any(outcome.error for outcome in outcomes):
                self.refused.add(attempts[source.name])
            else:
                self.uploaded.add(signature := self._signature(source))
                Receipt.objects.get_or_create(signature=signature)
            yield from outcomes

    def _upload_source(self, source: Source, upload: Upload) -> list[UploadOutcome]:
        try:
            return upload_batch(replace(upload, files=source.files), None)
        except OSError as error:
            return [UploadOutcome(error=f"{source.name}: {(error.strerror or str(error)).lower()}.")]

    def _is_new(self, source: Source) -> bool:
        return self._signature(source) not in self.uploaded and self._attempt_key(source) not in self.refused

    def _signature(self, source: Source) -> str:
        """Hash the source's files without shared references, or a new one would make every cube new."""
        own = file_stem(source.name).lower()
        return self._digest([f for f in source.files if not f.role or reference_role(f.name, ())[1] == own])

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


class PendingCaptures:
    """Tracks new captures until they are measured, so that a command can report the failures."""

    def __init__(self) -> None:
        self.ids: list[int] = []  # of the captures that are not measured yet

    def failures(self) -> Iterator[Capture]:
        """Yield the captures that have failed since the last call, and stop tracking the finished ones."""
        ids, self.ids = self.ids, []
        for batch in batches(ids):
            for capture in Capture.objects.filter(pk__in=batch).select_related("job"):
                if capture.status == Job.Status.FAILED:
                    yield capture
                elif capture.status in Job.UNFINISHED:
                    self.ids.append(capture.pk)

    def finish(self) -> Iterator[Capture]:
        """Wait for the remaining captures, and yield those that fail.

        Jobs that no worker has started are run in this process, since the workers may be training or stopped.
        """
        yield from self.failures()
        while self.ids:
            alive = False
            heartbeat_cutoff = timezone.now() - timedelta(seconds=settings.SILENCE_S)
            jobs = Job.objects.filter(
                pk__in=Capture.objects.filter(pk__in=self.ids[:MAX_CAPTURES_PER_POLL]).values("job")
            )
            for job in jobs.order_by("id"):
                if job.status == Job.Status.QUEUED:
                    run_job(job)
                alive |= job.status != Job.Status.RUNNING or job.heard_at > heartbeat_cutoff
            if not alive:
                return  # their worker has died, and only the job sweep can queue them again
            time.sleep(POLL_INTERVAL_S)
            yield from self.failures()
