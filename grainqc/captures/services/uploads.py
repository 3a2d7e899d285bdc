"""Store uploaded files as captures. The browser, the API, `ingest` and the demo all use this."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from itertools import groupby
from pathlib import PurePosixPath

from django.db import IntegrityError, transaction
from django.db.models import Q
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.extraction import File, Source
from grainqc.accounts.models import User
from grainqc.captures.models import Batch, Capture, CaptureFile, Instrument
from grainqc.captures.models.captures import FAILED
from grainqc.captures.selectors import active_instruments, instrument_for, with_instrument_references
from grainqc.captures.services.captures import check_capture, update_capture
from grainqc.captures.services.held_tables import held_tables
from grainqc.captures.services.upload_planning import SampleMatcher, Upload, open_upload
from grainqc.common.bulk import create_all
from grainqc.common.errors import ConflictError
from grainqc.common.records import archive_record
from grainqc.common.storage import repair_file, scratch_folder, sha256_of, store_file
from grainqc.jobs.models import Job, Task
from grainqc.jobs.services.queueing import enqueue
from grainqc.samples.imports.spectra import SpectraOptions
from grainqc.samples.models import Sample, SheetImport
from grainqc.samples.services.imports import discard_import, upload_sheet
from grainqc.samples.services.locking import check_sample_editable, lock_sample

ROWS_PER_JOB = 200


@dataclass(frozen=True)
class UploadOutcome:
    """The result for one item of an upload: a capture, a lab sheet's preview or an error."""

    capture: Capture | None = None
    created: bool = False  # False for a file that this sample already has
    error: str = ""
    sheet: SheetImport | None = None  # the preview of a table's import
    name: str = ""  # as it was sent; the capture that it repeats may have another
    batch: Batch | None = None


@dataclass(frozen=True)
class NewCapture:
    """An unsaved capture and its file records. The files are validated and already in the file store."""

    capture: Capture
    files: list[CaptureFile]


def upload_capture(upload: Upload, by: User | None) -> UploadOutcome:
    """Store an upload that holds exactly one capture. Raise `BadInputError` if it is refused."""
    with scratch_folder() as folder:
        plan = open_upload(upload, folder)
        if plan.refusals:
            raise BadInputError(" ".join(plan.refusals[:3]))
        sources = plan.all_sources
        if len(sources) > 1:
            names = {"file": (sources[0].table or sources[0]).name, "count": len(sources)}
            raise BadInputError(
                _("%(file)s: this upload holds %(count)d scans, not one. Send it as a batch.") % names
            )
        key = next(key for key in plan.sources if plan.sources[key])
        if key != upload.pipeline:
            names = {"file": sources[0].name, "key": key, "chosen": upload.pipeline}
            raise BadInputError(_("%(file)s: this is for the pipeline “%(key)s”, not “%(chosen)s”.") % names)
        (results,) = _Uploader(upload, by, sources).store(sources)
    if isinstance(results, BadInputError):
        raise results
    return results


def upload_batch(upload: Upload, by: User | None, preview: bool = False) -> list[UploadOutcome]:
    """Store every capture in the upload. One that is refused does not stop the rest.

    Returns an outcome for each capture, lab sheet and refused file. With `preview`, a table of spectra
    is stored only when its sheet is imported.
    """
    with scratch_folder() as folder:
        held = held_tables(upload.files, preview)
        others = [file for file in upload.files if file not in held]
        plan = open_upload(replace(upload, files=others), folder, find_sheets=True)
        plan.sheets += held
        plan.refusals += filter(None, held.values())
        outcomes = [UploadOutcome(error=refusal) for refusal in plan.refusals]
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
                outcomes.append(UploadOutcome(sheet=_preview_lab_sheet(table, upload, by, again=preview)))
            except BadInputError as error:
                outcomes.append(UploadOutcome(error=str(error)))
    return outcomes


def _rows_of_sample(
    sample: Sample, table: File, rows: list[Source], outcomes: list[UploadOutcome]
) -> list[Source]:
    """Return the rows of the table that belong to the sample, and add an error for the others.

    A table that names one sample is taken whole. Rows of different samples must never be pooled.
    """
    if len({row.sample_name for row in rows}) == 1:
        return rows
    matcher, own = SampleMatcher(rows, Upload("", [])), []
    for row in rows:
        with suppress(BadInputError):
            own += [row] if matcher.sample_for(row) == sample else []
    if others := len(rows) - len(own):
        names = {"file": table.name, "count": others, "sample": sample}
        cause = _(
            "%(file)s: %(count)d rows are for other samples than %(sample)s. To add each row to its own "
            "sample, use “Add many” on the Scans page."
        )
        outcomes.append(UploadOutcome(error=cause % names))
    return own


class _Uploader:
    """Checks and stores the sources of one pipeline."""

    def __init__(self, upload: Upload, by: User | None, sources: Sequence[Source]) -> None:
        self.upload, self.by, self.sources = upload, by, sources
        # One pair of references may serve a thousand cubes.
        self.sha256_of = cache(lambda path: upload.sha256s.get(path) or sha256_of(path))
        self.offered = cache(partial(active_instruments, upload.pipeline))
        self.matcher: SampleMatcher | None = None

    def store_all(self, per_job: int) -> Iterator[UploadOutcome]:
        for start in range(0, len(self.sources), per_job):
            some = self.sources[start : start + per_job]
            for source, results in zip(some, self.store(some), strict=True):
                if isinstance(results, BadInputError):
                    named = any(file.name in str(results) for file in source.files)
                    results = UploadOutcome(error=str(results) if named else f"{source.name}: {results}")
                yield replace(results, name=source.name)

    def store(self, sources: Sequence[Source]) -> list[UploadOutcome | BadInputError]:
        """Store the sources under one job. Return an outcome or an error for each."""
        try:
            return self._store(sources)
        except (IntegrityError, ConflictError):
            # Between the checks and the write, someone sent the same file or signed the sample.
            self.matcher = None
            return self._store(sources)

    def _store(self, sources: Sequence[Source]) -> list[UploadOutcome | BadInputError]:
        duplicates = Capture.objects.filter(fingerprint__in=map(self._fingerprint, sources))
        duplicates = duplicates.all() if self.upload.unattended else duplicates.filter(archived=False)
        known = {
            duplicate.fingerprint: duplicate
            for duplicate in duplicates.select_related("job", "sample", "extraction", "instrument").order_by(
                "-archived"
            )
        }
        results: list[UploadOutcome | BadInputError] = []
        new_captures = []
        for source in sources:
            try:
                self._repair_files(source, stored=self._fingerprint(source) in known)
                sample = self._sample_for(source)
                instrument = self.upload.instrument or instrument_for(source, self.offered())
                source = with_instrument_references(source, instrument)
                capture = self._build_capture(source, sample, instrument, self.upload.replaces)
                duplicate = known.get(capture.fingerprint)
                if duplicate and self._corrects_references(capture, source, duplicate):
                    capture = self._build_capture(
                        source, sample, self.upload.instrument or duplicate.instrument, duplicate
                    )
                    capture.region, duplicate = duplicate.region, None
                if duplicate and self._is_repeat(capture, source, duplicate):
                    results.append(UploadOutcome(self._with_typed_dpi(duplicate)))
                else:
                    new_captures.append(self._check_and_store_files(capture, source))
                    known[capture.fingerprint] = capture
                    results.append(UploadOutcome(capture, created=True))
            except BadInputError as error:
                results.append(error)
        if new_captures:
            # Bulk loads go to the training queue, which keeps the analysis worker free for urgent samples.
            store_new_captures(
                new_captures, self.by, Job.Queue.TRAINING if self.upload.bulk else Job.Queue.ANALYSIS
            )
        return results

    def _repair_files(self, source: Source, stored: bool) -> None:
        """Repair damaged copies of the source's files. If it is `stored`, even those not yet noticed."""
        for file in source.files:
            (store_file if stored and not file.role else repair_file)(file.path, self.sha256_of(file.path))
        if source.table:
            repair_file(source.table.path, self.sha256_of(source.table.path))

    def _sample_for(self, source: Source) -> Sample:
        if self.upload.sample:
            return self.upload.sample
        self.matcher = self.matcher or SampleMatcher(self.sources, self.upload)
        return self.matcher.sample_for(source)

    def _fingerprint(self, source: Source) -> str:
        return fingerprint_of(self.sha256_of(file.path) for file in source.files if not file.role)

    def _build_capture(
        self, source: Source, sample: Sample, instrument: Instrument, earlier: Capture | None
    ) -> Capture:
        upload = self.upload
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

    def _corrects_references(self, capture: Capture, source: Source, duplicate: Capture) -> bool:
        """Return whether a stored cube is sent again with other references, and so is to be replaced.

        The instrument's present references never replace any, since they may be of a later day.
        """
        if not duplicate.pk or duplicate.archived or duplicate.failed:
            return False
        references = [file for file in source.files if file.role]
        if not references or duplicate.sample.code != capture.sample.code:
            return False
        stored = list(duplicate.files.all())
        known = {(file.role, file.sha256) for file in stored}
        changed = {file.role for file in references if (file.role, self.sha256_of(file.path)) not in known}
        if changed - set(source.missing_roles):
            return True
        from_instrument = any(
            f.role in changed and f.name.startswith(f"{capture.instrument}/") for f in stored
        )
        if from_instrument and not self.upload.unattended:
            cause = _(
                "%s: this cube was already added, with older white and dark references. To use the current "
                "references, remove the cube first."
            )
            raise ConflictError(cause % source.name)
        return False

    def _with_typed_dpi(self, duplicate: Capture) -> Capture:
        """Return the stored capture, measured again if a person has now sent it with another dpi."""
        if self.by and duplicate.pk and self.upload.dpi not in (None, duplicate.dpi):
            duplicate.dpi = self.upload.dpi
            return update_capture(duplicate, self.by)
        return duplicate

    def _is_repeat(self, capture: Capture, source: Source, duplicate: Capture) -> bool:
        """Return whether the upload repeats a stored capture. Raise `ConflictError` if it contradicts it.

        A retry of a failed capture, with another pipeline or other references, is not a repeat.
        """
        if duplicate.archived:
            return True
        if duplicate.sample.code == capture.sample.code:
            same_kind = duplicate.pipeline == capture.pipeline
            if duplicate.failed:
                hashes = {self.sha256_of(file.path) for file in source.files}
                return same_kind and hashes <= {file.sha256 for file in duplicate.files.all()}
            if same_kind and source.table and self.upload.instrument not in (None, duplicate.instrument):
                message = _(
                    "%(file)s: this spectrum was already added for %(other)s. To change its instrument, "
                    "open the spectrum's page."
                )
                raise ConflictError(message % {"file": source.name, "other": duplicate.instrument})
            if same_kind:
                return True
        names = {
            "file": source.name,
            "twin": duplicate.name,
            "sample": duplicate.sample,
            "kind": duplicate.pipeline_spec.title,
        }
        where = _("%(file)s: this file is already on sample %(sample)s, as %(twin)s (%(kind)s).") % names
        raise ConflictError(where + " " + _("If that was a mistake, remove it there first."))

    def _check_and_store_files(self, capture: Capture, source: Source) -> NewCapture:
        """Validate the capture, and put its files in the file store."""
        check_sample_editable(capture.sample)
        check_capture(capture)
        check_replaceable(capture)
        capture.pipeline_spec.check(replace(source, dpi=capture.dpi, range_nm=capture.instrument.range_nm))
        table = [source.table._replace(role=CaptureFile.TABLE)] if source.table else []
        files = [
            CaptureFile(
                capture=capture,
                name=file.name[-255:],
                role=file.role,
                sha256=store_file(file.path, self.sha256_of(file.path)),
                size_bytes=file.path.stat().st_size,
            )
            for file in (*source.files, *table)
        ]
        return NewCapture(capture, files)


def fingerprint_of(sha256s: Iterable[str]) -> str:
    """Return a capture's fingerprint, from the hashes of its own files."""
    return hashlib.sha256("".join(sorted(sha256s)).encode()).hexdigest()


def _preview_lab_sheet(table: File, upload: Upload, by: User | None, again: bool) -> SheetImport:
    """Create a table's import preview. Its lab values are imported only after a user has seen it."""
    options = SpectraOptions(
        instrument=upload.instrument.pk if upload.instrument else None,
        numbered_replicates=upload.numbered_replicates,
        sample=upload.sample.code if upload.sample else "",
    )
    name = table.name.rpartition("/")[2]
    sheet = upload_sheet(
        table.path,
        name,
        by,
        again=again,
        encoding=table.encoding,
        crop=upload.create_in,
        spectra=asdict(options),
    )[0]
    # An instrument appends to its table all day, so `ingest` keeps only the latest preview.
    earlier = SheetImport.objects.filter(name=sheet.name, uploaded_by=None, status=SheetImport.Status.PREVIEW)
    for preview in [] if by else earlier.exclude(pk=sheet.pk):
        with suppress(BadInputError):
            discard_import(preview)
    return sheet


@transaction.atomic
def store_new_captures(new_captures: Sequence[NewCapture], by: User | None, queue: str) -> None:
    """Save the captures and their new samples, all or none, and queue one job to measure them.

    They share a job because a table's row is measured in far less time than a job takes to start.
    """
    captures = [new.capture for new in new_captures]
    samples = {capture.sample.code: capture.sample for capture in captures}.values()
    for sample_id in sorted(sample.pk for sample in samples if sample.pk):
        lock_sample(sample_id)
    _archive_failed_attempts([capture for capture in captures if capture.sample.pk])
    for capture in captures:
        check_replaceable(capture)
        if capture.replaces and capture.replaces.fingerprint == capture.fingerprint:
            archive_record(capture.replaces)  # at once, because a file is in one capture only
    create_all(Sample, samples, ("code",), by)
    first, more = captures[0], len(captures) - 1
    title = _("Measuring %(file)s and %(more)d more") if more else _("Measuring %(file)s")
    # A capture needs its job's id, so the subject is filled in below, before the transaction commits.
    job = enqueue(Task.EXTRACT, 0, title % {"file": first, "more": more}, by, queue)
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
        raise BadInputError(_("A scan can only replace a scan of the same kind on the same sample."))
    if other := earlier.replacements.filter(archived=False).exclude(FAILED).first():
        raise ConflictError(
            _("%(earlier)s has already been replaced by %(other)s.") % {"earlier": earlier, "other": other}
        )
    if earlier.archived:
        raise ConflictError(_("%s has been removed or replaced, so it cannot be replaced.") % earlier)


def _archive_failed_attempts(captures: Sequence[Capture]) -> None:
    """Archive the failed captures that these captures are retries of."""
    tries = Q(fingerprint__in=[capture.fingerprint for capture in captures])
    if len(captures) == 1:
        tries |= Q(sample=captures[0].sample, name=captures[0].name, fraction=captures[0].fraction)
        tries |= Q(replaces__in=[captures[0].replaces_id])
    for failed in Capture.objects.filter(tries, FAILED, archived=False):
        if not any(failed.pk == capture.replaces_id for capture in captures):
            archive_record(failed)
