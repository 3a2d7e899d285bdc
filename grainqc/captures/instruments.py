"""Which instrument a capture comes from, and the references that instruments keep."""

from collections.abc import Sequence
from dataclasses import replace

from django.db import transaction
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.extraction import File, Source
from analysis.pipeline import pipelines
from grainqc.accounts.models import User
from grainqc.captures.models import Capture, Instrument, ReferenceFile
from grainqc.common.records import archive_record, save_record
from grainqc.common.store import keep


def default_instrument(pipeline: str) -> Instrument:
    return offered_instruments(pipeline)[0]


def offered_instruments(pipeline: str) -> list[Instrument]:
    """Return the pipeline's unarchived instruments, the default first. Raise `BadInputError` if none."""
    offered = Instrument.objects.filter(pipeline=pipeline, archived=False)
    if instruments := list(offered.prefetch_related("references")):
        return instruments
    raise BadInputError(_("There is no instrument for “%s”. Add one first.") % pipelines()[pipeline].title)


def check_instrument(instrument: Instrument, pipeline: str) -> None:
    if instrument.pipeline != pipeline:
        names = {"instrument": instrument, "kind": pipelines()[pipeline].title}
        raise BadInputError(_("%(instrument)s is not an instrument for “%(kind)s”.") % names)


def instrument_for(source: Source, offered: Sequence[Instrument]) -> Instrument:
    """Return the instrument whose sensor the source's files name, or else the default, `offered[0]`."""
    default = offered[0]
    sensor = default.method.sensor(source).casefold()
    named = [one for one in offered if one.sensor and one.sensor.casefold() in sensor]
    # A default with stored references is the lab's camera, even if its sensor field is empty.
    if not named or default in named or (not default.sensor and default.present_references):
        return default
    if len(named) > 1:
        names = {"file": source.name, "instruments": ", ".join(map(str, named))}
        raise BadInputError(_("%(file)s: say which instrument it is from (%(instruments)s).") % names)
    return named[0]


def with_references(source: Source, instrument: Instrument) -> Source:
    """Return the source, with the instrument's stored references in place of those that it lacks."""
    if not source.lacks:
        return source
    stored_references = [file for file in instrument.present_references if file.role in source.lacks]
    own_files = (
        file for file in source.files if file.role not in {reference.role for reference in stored_references}
    )
    instrument_files = (
        file.as_file()._replace(name=f"{instrument}/{file.name}") for file in stored_references
    )
    return replace(source, files=(*own_files, *instrument_files))


def references_are_kept() -> bool:
    """Return whether any active instrument has a stored white or dark reference."""
    return ReferenceFile.objects.filter(archived=False, instrument__archived=False).exists()


def keep_references(instrument: Instrument, files: Sequence[File], by: User | None) -> None:
    """Replace the instrument's references for the roles in `files`. Earlier captures keep the old ones."""
    if not (check := instrument.method.check_references):
        raise BadInputError(_("A “%s” takes no references.") % instrument.method.title)
    if not (roles := {file.role for file in files}):
        raise BadInputError(_("Choose a white or a dark reference: its header and its data file."))
    check([*files, *(file.as_file() for file in instrument.present_references if file.role not in roles)])
    hashes = [keep(file.path) for file in files]
    with transaction.atomic():
        retire_references(instrument, role__in=roles)
        for file, sha256 in zip(files, hashes, strict=True):
            stored = {"name": file.name, "sha256": sha256, "size_bytes": file.path.stat().st_size}
            save_record(ReferenceFile(instrument=instrument, role=file.role, uploaded_by=by, **stored))


@transaction.atomic
def retire_references(instrument: Instrument, **only: object) -> None:
    """Archive the instrument's references. `only` filters them."""
    Instrument.objects.select_for_update().get(pk=instrument.pk)  # or two people could each add a white
    for file in instrument.references.filter(archived=False, **only):
        archive_record(file)


def usual_pipeline(latest: Capture | None) -> str:
    """Return the latest capture's pipeline key, or else that of one which needs no model for results."""
    labelling = (key for key, pipeline in pipelines().items() if pipeline.labelled == "object")
    return latest.pipeline if latest else next(labelling)
