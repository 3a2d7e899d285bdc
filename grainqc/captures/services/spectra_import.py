"""Store a sheet's spectra as captures within the sheet's import, and remove them when it is undone."""

import hashlib
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.extraction import File, Source
from analysis.readers.band_headings import find_bands
from analysis.readers.number_parsing import UnreadableNumberError, parse_number
from analysis.readers.tables import Table
from analysis.spectra.bands import bands_within, describe_grid
from analysis.spectra.extraction import SPECTRUM_SUFFIX, encode_spectrum
from analysis.spectra.pipeline import PIPELINE
from analysis.spectra.tables import spectrum_name
from grainqc.accounts.models import User
from grainqc.captures.models import Capture, CaptureFile, Extraction
from grainqc.captures.selectors import active_instruments
from grainqc.captures.services.captures import update_capture
from grainqc.captures.services.upload_planning import MAX_URGENT_CAPTURES, SampleMatcher, Upload
from grainqc.captures.services.uploads import ROWS_PER_JOB, NewCapture, fingerprint_of, store_new_captures
from grainqc.common.bulk import batches, delete_all
from grainqc.common.errors import ConflictError
from grainqc.common.storage import store_bytes
from grainqc.jobs.models import Job
from grainqc.samples.imports.rows import SheetFault
from grainqc.samples.imports.spectra import SpectraOptions, SpectraPreview
from grainqc.samples.models import Crop, Sample, SheetImport
from grainqc.samples.selectors import filter_by_codes
from grainqc.samples.services.locking import check_sample_editable, lock_unsigned_samples


class RowSpectrum(NamedTuple):
    """A row's spectrum, as the file that its capture holds."""

    row: int
    sample: Sample  # unsaved if it is new
    content: bytes
    sha256: str

    @property
    def fingerprint(self) -> str:
        return fingerprint_of([self.sha256])


class SheetSpectra:
    """The `SpectraImporter` of lab sheets. Rows match samples and repeat captures as in an upload."""

    def __init__(self, sheet: SheetImport, table: Table, code_column: int) -> None:
        self.sheet, self.table, self.code_column = sheet, table, code_column
        self.options, self.left_out = SpectraOptions(**sheet.spectra), set(sheet.left_out)
        self.faults: list[SheetFault] = []
        self.new: list[RowSpectrum] = []
        self.moved: list[Capture] = []
        self.preview = SpectraPreview(bands="", new=0, unchanged=0, moved=0, instrument=None, instruments=[])
        names = table.texts(code_column)
        samples = self._match_samples(names)
        codes = tuple(samples[row].code if row in samples else name for row, name in enumerate(names))
        self.table = replace(
            table, columns=(*table.columns[:code_column], codes, *table.columns[code_column + 1 :])
        )
        try:
            self._choose_instrument()
            self._compare_with_stored(self._read_spectra(names, samples))
        except BadInputError as error:
            self.faults.append(SheetFault(None, "", str(error).removeprefix(f"{table.name}: ")))

    def store_files(self) -> None:
        for spectrum in self.new:
            store_bytes(spectrum.content)

    def write(self) -> dict[str, Any]:
        by = self.sheet.imported_by
        for capture in self.moved:
            _set_archived(capture, True, by)
        found = filter_by_codes(Sample.objects.all(), {spectrum.sample.code for spectrum in self.new})
        samples = {sample.code: sample for sample in chain.from_iterable(found)}
        added = [self._build_capture(one, samples[one.sample.code]) for one in self.new]
        queue = Job.Queue.TRAINING if len(added) > MAX_URGENT_CAPTURES else Job.Queue.ANALYSIS
        for start in range(0, len(added), ROWS_PER_JOB):
            store_new_captures(added[start : start + ROWS_PER_JOB], by, queue)
        return {"added": [new.capture.pk for new in added], "moved": [capture.pk for capture in self.moved]}

    @staticmethod
    def revert(journal: dict[str, Any], by: User | None, reason: str) -> None:
        for ids in batches(journal["added"]):
            added = Capture.objects.filter(pk__in=ids)
            unsigned = lock_unsigned_samples(added.values_list("sample", flat=True))
            if signed := added.exclude(sample__in=unsigned).first():
                raise ConflictError(
                    _("This import cannot be undone: sample %s has been signed.") % signed.sample
                )
            _delete_unused(added, by, reason)
            for capture in added.filter(archived=False):
                _set_archived(capture, True, by)
        for ids in batches(journal["moved"]):
            for capture in Capture.objects.filter(pk__in=ids, archived=True):
                _set_archived(capture, False, by)

    def _match_samples(self, names: list[str]) -> dict[int, Sample]:
        """Return each row's sample, by the row's index. A row with no usable name gets a fault."""
        if self.options.sample and len(set(names)) == 1:
            names = [self.options.sample] * len(names)
        file = self.table.file
        sources = [
            Source((File(name, file.path),), sample_name=" ".join(name.split()), table=file) for name in names
        ]
        # New samples serve only for their codes: the import makes its own, each with its row's crop.
        crop = self.sheet.crop or Crop.objects.first()
        upload = Upload("", [], create_in=crop, numbered_replicates=self.options.numbered_replicates)
        matcher, samples = SampleMatcher(sources, upload), {}
        for row, source in enumerate(sources):
            try:
                if not source.sample_name:
                    raise BadInputError(_("The sample code is missing."))
                samples[row] = matcher.sample_for(source)
            except BadInputError as error:
                self._add_fault(row, self.code_column, str(error))
        return samples

    def _choose_instrument(self) -> None:
        offered = active_instruments(PIPELINE.key)
        self.preview["instruments"] = [{"id": one.pk, "name": one.name} for one in offered]
        if not (chosen := [one for one in offered if self.options.instrument in (None, one.pk)]):
            raise BadInputError(_("Choose the instrument that measured the spectra."))
        self.instrument, self.preview["instrument"] = chosen[0], chosen[0].pk

    def _read_spectra(self, names: list[str], samples: dict[int, Sample]) -> list[RowSpectrum]:
        columns, nm = find_bands(self.table)
        self.preview["bands"] = describe_grid(nm)
        bands_within(nm, self.instrument.range_nm, self.table.name)
        values = np.column_stack([self._read_band(column) for column in columns])
        spectra = []
        for row, sample in samples.items():
            if (gaps := np.isnan(values[row])).any():
                self._add_fault(
                    row,
                    columns[gaps.argmax()],
                    _("A value of the spectrum is missing here, or is not a number."),
                )
            else:
                content = encode_spectrum(names[row], nm, values[row])
                spectra.append(RowSpectrum(row, sample, content, hashlib.sha256(content).hexdigest()))
        return spectra

    def _read_band(self, column: int) -> list[float]:
        """Return a band's values, with NaN for text, so that one bad cell is the fault of its row alone."""
        with suppress(BadInputError):
            return self.table.numbers([column])[:, 0].tolist()
        style, values = self.table.style(column), [np.nan] * len(self.table)
        for row, cell in enumerate(self.table.columns[column]):
            with suppress(UnreadableNumberError):
                values[row] = cell if isinstance(cell, float) else parse_number(cell, style)
        return values

    def _compare_with_stored(self, spectra: list[RowSpectrum]) -> None:
        present = Capture.objects.filter(archived=False).select_related("sample")
        wanted = {(spectrum.fingerprint, spectrum.sample.pk) for spectrum in spectra}
        from_this_file = present.filter(files__role=CaptureFile.TABLE, files__sha256=self.sheet.sha256)
        self.moved = [one for one in from_this_file if (one.fingerprint, one.sample_id) not in wanted]
        moved_ids = {capture.pk for capture in self.moved}
        owners = {
            capture.fingerprint: capture.sample
            for fingerprints in batches(fingerprint for fingerprint, _sample in wanted)
            for capture in present.filter(fingerprint__in=fingerprints)
            if capture.pk not in moved_ids
        }
        for spectrum in (one for one in spectra if self.table.row_numbers[one.row] not in self.left_out):
            try:
                if not (owner := owners.get(spectrum.fingerprint)):
                    check_sample_editable(spectrum.sample)
                    owners[spectrum.fingerprint] = spectrum.sample
                    self.new.append(spectrum)
                elif owner.code == spectrum.sample.code:
                    self.preview["unchanged"] += 1
                else:
                    raise ConflictError(_("This spectrum is already on sample %s.") % owner)
            except BadInputError as error:
                self._add_fault(spectrum.row, self.code_column, str(error))
        self.preview.update({"new": len(self.new), "moved": len(self.moved)})
        for capture in self.moved:
            check_sample_editable(capture.sample)

    def _add_fault(self, row: int, column: int, message: str) -> None:
        if (number := self.table.row_numbers[row]) not in self.left_out:
            self.faults.append(SheetFault(number, self.table.header[column] or str(column + 1), message))

    def _build_capture(self, spectrum: RowSpectrum, sample: Sample) -> NewCapture:
        name, sheet = spectrum_name(self.table, spectrum.row), self.sheet
        capture = Capture(
            sample=sample,
            pipeline=PIPELINE.key,
            name=name[-255:],
            fingerprint=spectrum.fingerprint,
            instrument=self.instrument,
            uploaded_by=sheet.imported_by,
        )
        files = (
            ((name + SPECTRUM_SUFFIX)[-255:], "", spectrum.sha256, len(spectrum.content)),
            (sheet.name, CaptureFile.TABLE, sheet.sha256, self.table.file.path.stat().st_size),
        )
        fields = ("name", "role", "sha256", "size_bytes")
        return NewCapture(
            capture, [CaptureFile(capture=capture, **dict(zip(fields, one, strict=True))) for one in files]
        )


def _set_archived(capture: Capture, archived: bool, by: User | None) -> None:
    capture.archived = archived
    update_capture(capture, by)


def _delete_unused(captures: QuerySet[Capture], by: User | None, reason: str) -> None:
    """Delete those of the captures that were never edited, and that no prediction or dataset has used."""
    unused = captures.filter(revision=1)
    for link in Capture._meta.related_objects:
        if link.related_model not in (CaptureFile, Extraction):
            unused = unused.filter(**{f"{link.name}__isnull": True})
    for link in Extraction._meta.related_objects:
        used = Extraction.objects.filter(capture__in=captures, **{f"{link.name}__isnull": False})
        unused = unused.exclude(pk__in=used.values("capture"))
    unused = Capture.objects.filter(pk__in=list(unused.values_list("pk", flat=True)))
    unused.update(extraction=None)
    Extraction.objects.filter(capture__in=unused).delete()
    CaptureFile.objects.filter(capture__in=unused).delete()
    delete_all(unused, by, reason)
