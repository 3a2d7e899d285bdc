"""Store and archive an instrument's white and dark references."""

from collections.abc import Sequence

from django.db import transaction
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.extraction import File
from grainqc.accounts.models import User
from grainqc.captures.models import Instrument, ReferenceFile
from grainqc.common.records import archive_record, save_record
from grainqc.common.storage import store_file


def store_references(instrument: Instrument, files: Sequence[File], by: User | None) -> None:
    """Replace the instrument's references for the roles in `files`. Earlier captures keep the old ones."""
    if not (check := instrument.pipeline_spec.check_references):
        raise BadInputError(
            _("A “%s” does not use white or dark references.") % instrument.pipeline_spec.title
        )
    if not (roles := {file.role for file in files}):
        raise BadInputError(_("Choose a white or a dark reference: its header and its data file."))
    check([*files, *(file.as_file() for file in instrument.present_references if file.role not in roles)])
    hashes = [store_file(file.path) for file in files]
    with transaction.atomic():
        archive_references(instrument, role__in=roles)
        for file, sha256 in zip(files, hashes, strict=True):
            stored = {"name": file.name, "sha256": sha256, "size_bytes": file.path.stat().st_size}
            save_record(ReferenceFile(instrument=instrument, role=file.role, uploaded_by=by, **stored))


@transaction.atomic
def archive_references(instrument: Instrument, **only: object) -> None:
    """Archive the instrument's references. `only` filters them."""
    Instrument.objects.select_for_update().get(pk=instrument.pk)  # or two people could each add a white
    for file in instrument.references.filter(archived=False, **only):
        archive_record(file)
