"""Plan an upload: open its zips and tables, and give each source a pipeline and a sample."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path, PurePath

from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.extraction import File, Source
from analysis.pipeline import Lazy, Pipeline, pipelines
from analysis.readers.archives import is_zip, unpack_zip
from analysis.readers.tables import read_table
from grainqc.captures.models import Capture, Instrument
from grainqc.captures.selectors import default_pipeline_key
from grainqc.common.bulk import clone_unsaved
from grainqc.common.caseless import CaselessIndex, fold
from grainqc.samples.imports.columns import guess_columns
from grainqc.samples.imports.headings import Catalogue
from grainqc.samples.imports.roles import ColumnRole
from grainqc.samples.models import Crop, DefectClass, Sample, SizeFraction
from grainqc.samples.selectors import filter_by_codes

SEPARATORS = "-_ ./"
MAX_CODE_LENGTH = 100

_SEPARATOR = f"[{re.escape(SEPARATORS)}]"
# S12-rep2, S12_scan_2, “S12 (2)”, and the date and time that Lumo adds.
_MARKED_REPLICATE = re.compile(
    rf"(?:{_SEPARATOR}+(?:rep|replicate|scan){_SEPARATOR}?\d+| ?\(\d+\)|_\d{{4}}-\d\d-\d\d_\d\d-\d\d-\d\d)+$",
    re.IGNORECASE,
)
_NUMBERED_REPLICATE = re.compile(rf"{_SEPARATOR}+r?\d\d?$", re.IGNORECASE)

_picture_kind = Lazy("analysis.imaging.picture_kind:read_picture_kind")  # OpenCV is slow to import

MAX_URGENT_CAPTURES, MAX_URGENT_ON_ONE_SAMPLE = 10, 50
FILES_PER_REQUEST = 20

MAX_LAB_SHEET_COLUMNS = 60  # columns; a wider table was meant to hold spectra


@dataclass(frozen=True)
class Upload:
    """Uploaded files, and the options that were sent with them."""

    pipeline: str  # if empty, it is worked out from the files
    files: Sequence[File]
    sample: Sample | None = None  # without one, each capture goes to the sample that it is named after
    create_in: Crop | None = None  # the crop of the samples that are missing; without one, none is made
    numbered_replicates: bool = False  # a missing sample for S12_1 is called S12
    fraction: SizeFraction | None = None
    instrument: Instrument | None = None
    dpi: float | None = None
    encoding: str = ""  # of text tables; if empty, it is detected
    role: str = ""
    tray_class: DefectClass | None = None
    replaces: Capture | None = None
    bulk: bool = False  # part of a large load, which must not delay urgent work
    unattended: bool = False  # from `ingest`: a capture that a user has removed is not added again
    sha256s: Mapping[Path, str] = field(default_factory=dict)  # of the files that were hashed as they arrived


class SampleMatcher:
    """Finds the samples that sources are named after, in a few queries. New samples are returned unsaved."""

    def __init__(self, sources: Iterable[Source], upload: Upload) -> None:
        self.upload = upload
        self.by_code = CaselessIndex[Sample]("code")
        self.by_tokens: dict[tuple[str, ...], list[Sample]] = defaultdict(list)
        names = {normalize_name(source.sample_name) for source in sources}
        self._load_samples(names)
        inexact = (name for name in names if not self.by_code.matches(name))
        self._load_samples(
            {re.sub(_SEPARATOR, "", form) for name in inexact for form in name_variants(name)}, SEPARATORS
        )

    def sample_for(self, source: Source) -> Sample:
        """Return the sample whose code is the source's name, else the only near match, else a new sample."""
        name = normalize_name(source.sample_name)
        if len(exact := self.by_code.matches(name)) == 1:
            return exact[0]
        whole, unmarked, unnumbered = name_variants(name)
        candidates = {
            sample.code: sample
            for form in (whole, unmarked, unnumbered)
            for sample in self.by_tokens.get(code_tokens(form), [])
            # In a table of new samples, 7 and 7-1 are different samples.
            if sample.pk or not source.table or form == unmarked or self.upload.numbered_replicates
        }
        if len(candidates) > 1:
            names = {"file": source.name, "codes": ", ".join(sorted(candidates))}
            raise BadInputError(
                _(
                    "%(file)s: the name matches several samples (%(codes)s). Rename the file with the "
                    "exact code."
                )
                % names
            )
        if candidates:
            return next(iter(candidates.values()))
        if not self.upload.create_in:
            names = {"file": source.name, "code": name}
            raise BadInputError(_("%(file)s: there is no sample “%(code)s”.") % names)
        return self._add(unnumbered if self.upload.numbered_replicates else unmarked, source)

    def _load_samples(self, names: set[str], ignoring: str = "") -> None:
        for sample in chain.from_iterable(filter_by_codes(Sample.objects.all(), names, ignoring)):
            self._index(sample)

    def _index(self, sample: Sample) -> None:
        self.by_code.add(sample)
        self.by_tokens[code_tokens(sample.code)].append(sample)

    def _add(self, code: str, source: Source) -> Sample:
        if not 0 < len(code) <= MAX_CODE_LENGTH:
            names = {"file": source.name, "most": MAX_CODE_LENGTH}
            raise BadInputError(
                _("%(file)s: a sample code must have 1 to %(most)d characters. Rename the file.") % names
            )
        sample = clone_unsaved(self._prototype)
        sample.code = code
        self._index(sample)
        return sample

    @cached_property
    def _prototype(self) -> Sample:
        sample = Sample(crop=self.upload.create_in)
        sample.clean()
        return sample


def normalize_name(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip()  # macOS writes é as two characters


def name_variants(name: str) -> tuple[str, str, str]:
    """Return the name, the name without a replicate suffix such as -rep2, and without a bare number too.

    The bare number is removed only if the name had no “rep” or “scan” suffix.
    """
    unmarked = _MARKED_REPLICATE.sub("", name)
    numbered = not re.search(r"rep|scan", name[len(unmarked) :], re.IGNORECASE)
    unnumbered = _NUMBERED_REPLICATE.sub("", unmarked) if numbered else unmarked
    return name, unmarked, unnumbered


def code_tokens(code: str) -> tuple[str, ...]:
    """Split a code into tokens that are equal for S-12 and s12, but not for S1-2 and S12."""
    return tuple(re.findall(rf"\d+|[^\d{re.escape(SEPARATORS)}]", fold(code)))


class PipelineChooser:
    """Chooses the pipeline for single-file sources, where several accept them: kernels and flour, say.

    If neither the upload, the file's name nor the lab's instruments say which, the picture does.
    """

    def __init__(self, upload: Upload, by_content: bool) -> None:
        self.upload, self.by_content = upload, by_content
        self.chosen = upload.pipeline or (upload.instrument.pipeline if upload.instrument else "")
        single = (pipeline for pipeline in pipelines().values() if not pipeline.group_files)
        default = default_pipeline_key(None)
        self.single = sorted(single, key=lambda pipeline: pipeline.key != default)  # the default first

    def choose(self, source: Source) -> Pipeline:
        if self.chosen and not pipelines()[self.chosen].group_files:
            return pipelines()[self.chosen]  # whatever its suffix: the content decides
        fitting = self._accepting_suffix(source)
        words = re.findall("[a-z]+", source.name.lower())
        if named := [pipeline for pipeline in fitting if pipeline.key in words]:
            return named[0]
        fitting = [pipeline for pipeline in fitting if pipeline.key in self._with_instruments] or fitting[:1]
        if len(fitting) == 1 or self.upload.tray_class or self.upload.fraction or not self.by_content:
            return fitting[0]
        if self.upload.replaces:
            return self.upload.replaces.pipeline_spec
        if kind := _picture_kind(replace(source, dpi=self.upload.dpi)):
            return pipelines()[kind]
        cause = _(
            "%s: this picture could show kernels or flour. Choose the kind of scan, and upload it again."
        )
        raise BadInputError(cause % source.name)

    def _accepting_suffix(self, source: Source) -> list[Pipeline]:
        suffix = PurePath(source.name).suffix.lower()
        if not (fitting := [pipeline for pipeline in self.single if suffix in pipeline.suffixes]):
            cause = _("%s: not a picture, an ENVI cube (a header and a data file), a table or a zip.")
            raise BadInputError(cause % source.name)
        if self.chosen:
            kinds = _(" or ").join(sorted(f"“{pipeline.title}”" for pipeline in fitting))
            names = {"file": source.name, "chosen": pipelines()[self.chosen].title, "kinds": kinds}
            raise BadInputError(_("%(file)s: this is not a “%(chosen)s”. Upload it as %(kinds)s.") % names)
        return fitting

    @cached_property
    def _with_instruments(self) -> set[str]:
        return set(Instrument.objects.filter(archived=False).values_list("pipeline", flat=True))


@dataclass
class UploadPlan:
    """An upload's files, grouped into sources by pipeline, with those that are refused or ignored."""

    sources: dict[str, list[Source]] = field(default_factory=lambda: defaultdict(list))  # by pipeline
    refusals: list[str] = field(default_factory=list)
    ignored: list[File] = field(default_factory=list)  # previews, manifests and the like
    sheets: list[File] = field(default_factory=list)  # the tables that hold lab values, once they are opened

    @property
    def all_sources(self) -> list[Source]:
        return [source for sources in self.sources.values() for source in sources]

    def is_bulk(self, upload: Upload) -> bool:
        """Return whether the upload is a bulk load, to be measured on the training queue."""
        most = MAX_URGENT_ON_ONE_SAMPLE if upload.sample else MAX_URGENT_CAPTURES
        return upload.bulk or len(self.all_sources) > most


def assign_pipelines(upload: Upload, by_content: bool = False) -> UploadPlan:
    """Group the files into sources by their names, and give each source a pipeline.

    Where only one pipeline accepts a file, it overrides the one that the user chose. Without `by_content`
    no file is opened, so a picture's pipeline is provisional.
    """
    plan, files = UploadPlan(), sorted(file._replace(encoding=upload.encoding) for file in upload.files)
    # Pipelines with multi-file sources go first, so that a cube's preview picture is not taken for a scan.
    for pipeline in pipelines().values():
        if not pipeline.group_files:
            continue
        batch = pipeline.group_files(files)
        plan.sources[pipeline.key] += batch.sources
        plan.refusals += batch.refusals
        plan.ignored += batch.ignored
        files = batch.others
    sources = [Source((file,), sample_name=PurePath(file.name).stem) for file in files]
    kinds = PipelineChooser(upload, by_content)
    for source in sources:
        try:
            plan.sources[kinds.choose(source).key].append(source)
        except BadInputError as error:
            plan.refusals.append(str(error))
    return plan


def drop_unmatched_sources(plan: UploadPlan, upload: Upload) -> UploadPlan:
    """Refuse the sources that match no sample, before large files are sent or read for nothing."""
    if not upload.sample:
        matcher = SampleMatcher(plan.all_sources, upload)
        for key, sources in plan.sources.items():
            plan.sources[key] = [source for source in sources if _is_matched(source, matcher, plan)]
    return plan


def split_into_requests(sources: list[Source]) -> list[list[File]]:
    """Return the files to send in each request.

    Only captures with the same references share a request, so that none is paired with the wrong ones.
    """
    packed: list[list[File]] = []
    shared: list[File] | None = None
    for source in sources:
        own = [file for file in source.files if not file.role]
        references = [file for file in source.files if file.role]
        if source.sample_name and references == shared and len(packed[-1]) < FILES_PER_REQUEST:
            packed[-1] += own
        else:
            packed.append(own + references)
        shared = references if source.sample_name else None
    return packed


def _is_matched(source: Source, matcher: SampleMatcher, plan: UploadPlan) -> bool:
    try:
        if source.sample_name:  # a zip or a table has its names inside
            matcher.sample_for(source)
    except BadInputError as error:
        plan.refusals.append(str(error))
        return False
    return True


def open_upload(upload: Upload, scratch: Path, find_sheets: bool = False) -> UploadPlan:
    """Unpack the upload's zips and split its tables into rows. Return a plan with one source per capture."""
    files, refusals = _unzipped(upload, scratch)
    plan = assign_pipelines(replace(upload, files=files), by_content=True)
    plan.refusals += refusals
    for key, grouped in plan.sources.items():
        plan.sources[key] = [source for source in grouped if source.sample_name]
        for source in (source for source in grouped if not source.sample_name):
            table, rows = source.files[0], pipelines()[key].assemble_captures(source.files, scratch)
            width = _width_if_lab_values(table) if find_sheets else 0
            plan.sources[key] += rows.sources
            plan.sheets += [table] if width else []
            if rows.sources or not 0 < width <= MAX_LAB_SHEET_COLUMNS:
                plan.refusals += rows.refusals
    if not (plan.all_sources or plan.refusals or plan.sheets):
        plan.refusals += (
            _("%s: this is not a scan, a cube or a table of spectra.") % f.name for f in files[:3]
        )
    return plan


def _unzipped(upload: Upload, scratch: Path) -> tuple[list[File], list[str]]:
    files: list[File] = []
    refusals = []
    for file in upload.files:
        try:
            members = unpack_zip(file, scratch) if is_zip(file) else [file]
        except BadInputError as error:
            refusals.append(str(error))
            continue
        files += (member for member in members if not is_zip(member))
        nested = _("%s: this zip is inside another zip. Unpack it, and upload it separately.")
        refusals += (nested % member.name for member in members if is_zip(member))
    return files, refusals


def _width_if_lab_values(file: File) -> int:
    """Return the number of columns if the file is a table with lab values, else 0."""
    with suppress(BadInputError):
        table = read_table(file, preview=True)
        if any(column.holds == ColumnRole.VALUE for column in guess_columns(table, Catalogue())):
            return len(table.header)
    return 0
