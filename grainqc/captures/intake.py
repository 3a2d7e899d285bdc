"""Taking files in. The browser, the API and the demo all come this way."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.extraction import File, Source
from analysis.pipeline import pipelines
from grainqc.accounts.models import User
from grainqc.captures.models import Capture, CaptureFile, Instrument
from grainqc.captures.revising import check_capture, queue_extraction
from grainqc.common.errors import ConflictError
from grainqc.common.store import keep, scratch, sha256_of
from grainqc.samples.lock import hold_sample
from grainqc.samples.models import DefectClass, Sample, SizeFraction


@dataclass(frozen=True)
class Upload:
    """Files, and what their sender says about them."""

    pipeline: str
    files: Sequence[File]
    sample: Sample | None = None  # without one, each capture goes to the sample that it is named after
    fraction: SizeFraction | None = None
    instrument: Instrument | None = None
    dpi: float | None = None
    role: str = ""
    tray_class: DefectClass | None = None
    replaces: Capture | None = None


@dataclass(frozen=True)
class Outcome:
    capture: Capture | None = None
    created: bool = False  # False for a file that this sample already has
    error: str = ""


def take_one(upload: Upload, by: User | None) -> Outcome:
    with scratch() as folder:
        batch = pipelines()[upload.pipeline].sort(upload.files, folder)
        if batch.refusals:
            raise BadInputError(" ".join(batch.refusals))
        if len(batch.sources) != 1:
            raise BadInputError(
                _("These files hold %d captures, not one. Send them as a batch.") % len(batch.sources)
            )
        return _Intake(upload, by).take(batch.sources[0])


def take_batch(upload: Upload, by: User | None) -> list[Outcome]:
    """An outcome for each capture and each stray file. One that is refused does not stop the rest."""
    intake = _Intake(upload, by)
    with scratch() as folder:
        batch = pipelines()[upload.pipeline].sort(upload.files, folder)
        outcomes = [Outcome(error=refusal) for refusal in batch.refusals]
        for source in batch.sources:
            try:
                outcomes.append(intake.take(source))
            except BadInputError as error:
                named = source.name in str(error)
                outcomes.append(Outcome(error=str(error) if named else f"{source.name}: {error}"))
    return outcomes


def default_instrument(pipeline: str) -> Instrument:
    if instrument := Instrument.objects.filter(pipeline=pipeline, archived=False).first():
        return instrument
    raise BadInputError(_("There is no instrument for “%s”. Add one first.") % pipelines()[pipeline].title)


class _Intake:
    def __init__(self, upload: Upload, by: User | None) -> None:
        self.upload, self.by = upload, by
        self.instrument = upload.instrument or default_instrument(upload.pipeline)
        self.sha256_of = cache(sha256_of)  # one pair of references may serve a thousand cubes

    def take(self, source: Source) -> Outcome:
        capture = self._describe(source)
        if known := self._known(capture):
            return known
        check_capture(capture)
        capture.method.check(replace(source, dpi=capture.dpi, range_nm=self.instrument.range_nm))
        for file in source.files:
            keep(file.path, self.sha256_of(file.path))
        try:
            self._store(capture, source)
        except IntegrityError:  # the same file arrived twice at once
            if known := self._known(capture):
                return known
            raise
        return Outcome(capture, created=True)

    def _describe(self, source: Source) -> Capture:
        upload, earlier = self.upload, self.upload.replaces
        own = sorted(self.sha256_of(file.path) for file in source.files if not file.role)
        # A sorted tray is no random portion, so it counts towards the sample only if its sender says so.
        usual_role = Capture.Role.TRAINING if upload.tray_class else Capture.Role.PORTION
        return Capture(
            sample=upload.sample or _sample_named(source),
            pipeline=upload.pipeline,
            name=source.name[-255:],
            fingerprint=hashlib.sha256("".join(own).encode()).hexdigest(),
            instrument=self.instrument,
            fraction=upload.fraction or (earlier.fraction if earlier else None),
            role=upload.role or (earlier.role if earlier else usual_role),
            replaces=earlier,
            tray_class=upload.tray_class,
            dpi=upload.dpi,
            uploaded_by=self.by,
        )

    def _known(self, capture: Capture) -> Outcome | None:
        twin = Capture.objects.filter(fingerprint=capture.fingerprint, archived=False).first()
        if twin and (twin.sample_id, twin.pipeline) != (capture.sample_id, capture.pipeline):
            names = {
                "file": capture.name,
                "twin": twin.name,
                "sample": twin.sample,
                "kind": twin.method.title,
            }
            raise ConflictError(
                _("%(file)s: this file is already on sample %(sample)s, as %(twin)s (%(kind)s).") % names
            )
        return Outcome(twin) if twin else None

    @transaction.atomic
    def _store(self, capture: Capture, source: Source) -> None:
        hold_sample(capture.sample_id)
        if earlier := capture.replaces:
            _check_replaceable(earlier, capture)
        capture.save()
        CaptureFile.objects.bulk_create(
            CaptureFile(
                capture=capture,
                name=file.name[-255:],
                role=file.role,
                sha256=self.sha256_of(file.path),
                size_bytes=file.path.stat().st_size,
            )
            for file in source.files
        )
        queue_extraction(capture, self.by)


def _sample_named(source: Source) -> Sample:
    if sample := Sample.objects.filter(code__iexact=source.sample_name).first():
        return sample
    names = {"file": source.name, "code": source.sample_name}
    raise BadInputError(_("%(file)s: there is no sample “%(code)s”.") % names)


def _check_replaceable(earlier: Capture, capture: Capture) -> None:
    if (earlier.sample_id, earlier.pipeline) != (capture.sample_id, capture.pipeline):
        raise BadInputError(_("A capture can only replace one of the same kind on the same sample."))
    if other := earlier.replacements.filter(archived=False).first():
        raise ConflictError(
            _("%(earlier)s has already been replaced by %(other)s.") % {"earlier": earlier, "other": other}
        )
