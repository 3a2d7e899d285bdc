"""Taking files in. The browser, the API, `ingest` and the demo all come this way."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import groupby
from pathlib import PurePosixPath

from django.db import IntegrityError
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.extraction import File, Source
from grainqc.accounts.models import User
from grainqc.captures.instruments import instrument_for, offered_instruments, with_references
from grainqc.captures.matching import Matcher
from grainqc.captures.models import Capture, CaptureFile, Instrument
from grainqc.captures.opening import offer_sheet, open_upload
from grainqc.captures.revising import check_capture
from grainqc.captures.storing import Arrival, check_replaceable, store_arrivals
from grainqc.captures.uploads import Outcome, Upload
from grainqc.common.errors import ConflictError
from grainqc.common.store import keep, scratch, sha256_of
from grainqc.jobs.models import Job
from grainqc.samples.lock import check_open
from grainqc.samples.models import Sample

ROWS_PER_JOB = 200


def take_one(upload: Upload, by: User | None) -> Outcome:
    """Store an upload that holds exactly one capture. Raise `BadInputError` if it is refused."""
    with scratch() as folder:
        plan = open_upload(upload, folder)
        if plan.refusals:
            raise BadInputError(" ".join(plan.refusals[:3]))
        sources = plan.all_sources
        if len(sources) > 1:
            names = {"file": (sources[0].table or sources[0]).name, "count": len(sources)}
            raise BadInputError(
                _("%(file)s: this upload holds %(count)d captures, not one. Send it as a batch.") % names
            )
        key = next(key for key in plan.sources if plan.sources[key])
        if key != upload.pipeline:
            names = {"file": sources[0].name, "key": key, "chosen": upload.pipeline}
            raise BadInputError(_("%(file)s: this is for the pipeline “%(key)s”, not “%(chosen)s”.") % names)
        (results,) = _Uploader(upload, by, sources).store(sources)
    if isinstance(results, BadInputError):
        raise results
    return results


def take_batch(upload: Upload, by: User | None) -> list[Outcome]:
    """Store every capture in the upload. One that is refused does not stop the rest.

    Returns an outcome for each capture, lab sheet and refused file.
    """
    with scratch() as folder:
        plan = open_upload(upload, folder, find_sheets=True)
        outcomes = [Outcome(error=refusal) for refusal in plan.refusals]
        bulk = plan.is_bulk(upload)
        for key, sources in plan.sources.items():
            for table, run in groupby(sources, lambda source: source.table):
                rows = list(run)
                if table and upload.sample:
                    rows = _rows_of_sample(upload.sample, table, rows, outcomes)
                uploader = _Uploader(replace(upload, pipeline=key, bulk=bulk), by, rows)
                outcomes += uploader.store_all(ROWS_PER_JOB if table and not upload.replaces else 1)
        for table in plan.sheets:  # last, so that the preview knows the new samples
            try:
                outcomes.append(Outcome(sheet=offer_sheet(table, by)))
            except BadInputError as error:
                outcomes.append(Outcome(error=str(error)))
    return outcomes


def _rows_of_sample(sample: Sample, table: File, rows: list[Source], outcomes: list[Outcome]) -> list[Source]:
    """Return the rows of the table that belong to the sample, and add an error for the others.

    A table that names one sample is taken whole. Rows of different samples must never be pooled.
    """
    if len({row.sample_name for row in rows}) == 1:
        return rows
    matcher, own = Matcher(rows, Upload("", [])), []
    for row in rows:
        with suppress(BadInputError):
            own += [row] if matcher.sample_for(row) == sample else []
    if others := len(rows) - len(own):
        names = {"file": table.name, "count": others, "sample": sample}
        cause = _(
            "%(file)s: %(count)d of its rows are not named after %(sample)s. "
            "To give each row to its own sample, use “Add many” on the Captures page."
        )
        outcomes.append(Outcome(error=cause % names))
    return own


class _Uploader:
    """Checks and stores the sources of one pipeline."""

    def __init__(self, upload: Upload, by: User | None, sources: Sequence[Source]) -> None:
        self.upload, self.by, self.sources = upload, by, sources
        # One pair of references may serve a thousand cubes.
        self.sha256_of = cache(lambda path: upload.sha256s.get(path) or sha256_of(path))
        self.offered = cache(partial(offered_instruments, upload.pipeline))
        self.matcher: Matcher | None = None

    def store_all(self, per_job: int) -> Iterator[Outcome]:
        for start in range(0, len(self.sources), per_job):
            some = self.sources[start : start + per_job]
            for source, results in zip(some, self.store(some), strict=True):
                if isinstance(results, BadInputError):
                    named = any(file.name in str(results) for file in source.files)
                    results = Outcome(error=str(results) if named else f"{source.name}: {results}")
                yield results

    def store(self, sources: Sequence[Source]) -> list[Outcome | BadInputError]:
        """Store the sources under one job. Return an outcome or an error for each."""
        try:
            return self._store(sources)
        except (IntegrityError, ConflictError):
            # Between the checks and the write, someone sent the same file or signed the sample.
            self.matcher = None
            return self._store(sources)

    def _store(self, sources: Sequence[Source]) -> list[Outcome | BadInputError]:
        duplicates = Capture.objects.filter(fingerprint__in=map(self._fingerprint, sources))
        duplicates = duplicates.all() if self.upload.unattended else duplicates.filter(archived=False)
        known = {
            duplicate.fingerprint: duplicate
            for duplicate in duplicates.select_related("job", "sample", "extraction").order_by("-archived")
        }
        results: list[Outcome | BadInputError] = []
        new_captures = []
        for source in sources:
            try:
                sample = self._sample_for(source)
                instrument = self.upload.instrument or instrument_for(source, self.offered())
                source = with_references(source, instrument)
                capture = self._build_capture(source, sample, instrument)
                duplicate = known.get(capture.fingerprint)
                if duplicate and self._is_repeat(capture, source, duplicate):
                    results.append(Outcome(duplicate))
                else:
                    new_captures.append(self._check_and_store_files(capture, source))
                    known[capture.fingerprint] = capture
                    results.append(Outcome(capture, created=True))
            except BadInputError as error:
                results.append(error)
        if new_captures:
            # Bulk loads go to the training queue, which keeps the analysis worker free for urgent samples.
            store_arrivals(
                new_captures, self.by, Job.Queue.TRAINING if self.upload.bulk else Job.Queue.ANALYSIS
            )
        return results

    def _sample_for(self, source: Source) -> Sample:
        if self.upload.sample:
            return self.upload.sample
        self.matcher = self.matcher or Matcher(self.sources, self.upload)
        return self.matcher.sample_for(source)

    def _fingerprint(self, source: Source) -> str:
        own = sorted(self.sha256_of(file.path) for file in source.files if not file.role)
        return hashlib.sha256("".join(own).encode()).hexdigest()

    def _build_capture(self, source: Source, sample: Sample, instrument: Instrument) -> Capture:
        upload, earlier = self.upload, self.upload.replaces
        # A sorted tray is not a random portion, so by default it does not count in the sample's results.
        default_role = Capture.Role.TRAINING if upload.tray_class else Capture.Role.PORTION
        name = PurePosixPath(source.name)
        return Capture(
            sample=sample,
            pipeline=upload.pipeline,
            name=(name.stem if source.table else name.name)[-255:],
            fingerprint=self._fingerprint(source),
            instrument=instrument,
            fraction=upload.fraction or (earlier.fraction if earlier else None),
            role=upload.role or (earlier.role if earlier and not upload.tray_class else default_role),
            replaces=earlier,
            tray_class=upload.tray_class or (earlier.tray_class if earlier else None),
            dpi=upload.dpi,
            uploaded_by=self.by,
        )

    def _is_repeat(self, capture: Capture, source: Source, duplicate: Capture) -> bool:
        """Return whether the upload repeats a stored capture. Raise `ConflictError` if it contradicts it.

        A retry of a failed capture, with another pipeline or other references, is not a repeat.
        """
        if duplicate.archived:
            return True
        if duplicate.sample.code == capture.sample.code:
            same_kind = duplicate.pipeline == capture.pipeline
            if duplicate.status == Job.Status.FAILED:
                hashes = {self.sha256_of(file.path) for file in source.files}
                return same_kind and hashes <= {file.sha256 for file in duplicate.files.all()}
            if same_kind:
                return True
        names = {
            "file": source.name,
            "twin": duplicate.name,
            "sample": duplicate.sample,
            "kind": duplicate.method.title,
        }
        where = _("%(file)s: this file is already on sample %(sample)s, as %(twin)s (%(kind)s).") % names
        raise ConflictError(where + " " + _("If that was a mistake, remove it there first."))

    def _check_and_store_files(self, capture: Capture, source: Source) -> Arrival:
        """Validate the capture, and put its files in the file store."""
        check_open(capture.sample)
        check_capture(capture)
        check_replaceable(capture)
        capture.method.check(replace(source, dpi=capture.dpi, range_nm=capture.instrument.range_nm))
        table = [source.table._replace(role=CaptureFile.TABLE)] if source.table else []
        files = [
            CaptureFile(
                capture=capture,
                name=file.name[-255:],
                role=file.role,
                sha256=keep(file.path, self.sha256_of(file.path)),
                size_bytes=file.path.stat().st_size,
            )
            for file in (*source.files, *table)
        ]
        return Arrival(capture, files)
