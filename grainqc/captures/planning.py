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
    sources: dict[str, list[Source]] = field(default_factory=lambda: defaultdict(list))  # by pipeline
    refusals: list[str] = field(default_factory=list)
    ignored: list[File] = field(default_factory=list)  # previews, manifests and the like
    sheets: list[File] = field(default_factory=list)  # the tables that hold lab values, once they are opened

    @property
    def all_sources(self) -> list[Source]:
        return [source for sources in self.sources.values() for source in sources]

    def is_bulk(self, upload: Upload) -> bool:
        most = MOST_URGENT_ON_ONE_SAMPLE if upload.sample else MOST_URGENT_CAPTURES
        return upload.bulk or len(self.all_sources) > most


def sort_kinds(upload: Upload) -> Plan:
    """Where only one kind fits a file, it outranks the kind that was chosen."""
    plan, files = Plan(), sorted(upload.files)
    # Kinds that are made of several files go first, since a cube's preview is no scan.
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
    # The usual kind is taken first, or the start of a mixed load could set a habit for its own end.
    plan.sources |= {pipeline.key: [] for pipeline in kinds.single if sources}
    for source in sources:
        try:
            plan.sources[kinds.of(source).key].append(source)
        except BadInputError as error:
            plan.refusals.append(str(error))
    return plan


def narrow(plan: Plan, upload: Upload) -> Plan:
    """Leave out what has no sample to go to, before gigabytes are sent or read in vain."""
    if references_are_kept():
        for key, sources in plan.sources.items():
            plan.sources[key] = [_without_borrowed(source) for source in sources]
    if not upload.sample:
        matcher = Matcher(plan.all_sources, upload)
        for key, sources in plan.sources.items():
            plan.sources[key] = [source for source in sources if _is_matched(source, matcher, plan)]
    return plan


def parcels(sources: list[Source]) -> list[list[File]]:
    """The files of each request. Only captures with the same references share one, so none is mispaired."""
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
    """Sent without its owner, another cube's reference would outrank the instrument's."""
    return replace(source, files=tuple(file for file in source.files if file.role not in source.lacks))


def _is_matched(source: Source, matcher: Matcher, plan: Plan) -> bool:
    try:
        if source.sample_name:  # a zip or a table has its names inside
            matcher.sample_for(source)
    except BadInputError as error:
        plan.refusals.append(str(error))
        return False
    return True
