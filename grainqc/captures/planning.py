"""From the names in a heap of files: what kind each is, and which must travel together."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import PurePath

from analysis.errors import BadInputError
from analysis.extraction import File, Source
from analysis.pipeline import pipelines
from grainqc.captures.instruments import references_are_kept
from grainqc.captures.kinds import Kinds
from grainqc.captures.matching import Matcher
from grainqc.captures.uploads import Upload

MOST_URGENT_CAPTURES, MOST_URGENT_ON_ONE_SAMPLE = 10, 50
FILES_PER_PARCEL = 20


@dataclass
class Plan:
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
        most = MOST_URGENT_ON_ONE_SAMPLE if upload.sample else MOST_URGENT_CAPTURES
        return upload.bulk or len(self.all_sources) > most


def sort_kinds(upload: Upload) -> Plan:
    """Group the files into sources by their names, and give each source a pipeline.

    Where only one pipeline accepts a file, it overrides the one that the user chose.
    """
    plan, files = Plan(), sorted(upload.files)
    # Pipelines with multi-file sources go first, so that a cube's preview picture is not taken for a scan.
    for pipeline in pipelines().values():
        if not pipeline.group:
            continue
        batch = pipeline.group(files)
        plan.sources[pipeline.key] += batch.sources
        plan.refusals += batch.refusals
        plan.ignored += batch.ignored
        files = batch.others
    sources = [Source((file,), sample_name=PurePath(file.name).stem) for file in files]
    kinds = Kinds(sources, upload)
    # Store the default pipeline's sources first, or the start of a mixed load could change the crop's
    # default pipeline for the rest of it.
    plan.sources |= {pipeline.key: [] for pipeline in kinds.single if sources}
    for source in sources:
        try:
            plan.sources[kinds.choose(source).key].append(source)
        except BadInputError as error:
            plan.refusals.append(str(error))
    return plan


def narrow(plan: Plan, upload: Upload) -> Plan:
    """Refuse the sources that match no sample, before large files are sent or read for nothing."""
    if references_are_kept():
        for key, sources in plan.sources.items():
            plan.sources[key] = [_without_borrowed(source) for source in sources]
    if not upload.sample:
        matcher = Matcher(plan.all_sources, upload)
        for key, sources in plan.sources.items():
            plan.sources[key] = [source for source in sources if _is_matched(source, matcher, plan)]
    return plan


def parcels(sources: list[Source]) -> list[list[File]]:
    """Return the files to send in each request.

    Only captures with the same references share a request, so that none is paired with the wrong ones.
    """
    packed: list[list[File]] = []
    shared: list[File] | None = None
    for source in sources:
        own = [file for file in source.files if not file.role]
        references = [file for file in source.files if file.role]
        if source.sample_name and references == shared and len(packed[-1]) < FILES_PER_PARCEL:
            packed[-1] += own
        else:
            packed.append(own + references)
        shared = references if source.sample_name else None
    return packed


def _without_borrowed(source: Source) -> Source:
    """Drop references borrowed from another cube: sent without it, they would override the instrument's."""
    return replace(source, files=tuple(file for file in source.files if file.role not in source.lacks))


def _is_matched(source: Source, matcher: Matcher, plan: Plan) -> bool:
    try:
        if source.sample_name:  # a zip or a table has its names inside
            matcher.sample_for(source)
    except BadInputError as error:
        plan.refusals.append(str(error))
        return False
    return True
