"""Stored files that are missing or no longer match their hash: which they are, and whose.

Each has a note in a folder. A row would be rolled back with the transaction that found the damage.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from django.apps import apps
from django.conf import settings
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

UPLOAD_AGAIN = _("Upload the same file again.")
BEING_REBUILT = _("GrainQC is making it again. Wait a moment, or see the Status page.")
FROM_BACKUP = _("Upload a copy or a backup on the Status page. A daily backup that has a copy repairs it.")


class Owner(NamedTuple):
    """How to describe a file that one model's rows refer to."""

    title: Any
    advice: Any
    shown_by: str = ""  # the relation to the record with a page, if the row has none


OWNERS = {
    "captures.CaptureFile": Owner(
        _("The file {0.name} of sample {0.capture.sample}"), UPLOAD_AGAIN, "capture"
    ),
    "captures.ReferenceFile": Owner(_("The reference {0} of {0.instrument}"), UPLOAD_AGAIN, "instrument"),
    "captures.Extraction": Owner(
        _("The measurement of {0.capture} on sample {0.capture.sample}"), BEING_REBUILT, "capture"
    ),
    "results.Prediction": Owner(_("The prediction of sample {0.sample}"), BEING_REBUILT, "sample"),
    "certificates.Certificate": Owner(_("The PDF of certificate {0.number}"), BEING_REBUILT),
    "calibrations.ModelVersion": Owner(_("The file of model {0}"), FROM_BACKUP),
    "calibrations.Revalidation": Owner(_("The validation of model {0.model}"), FROM_BACKUP, "model"),
    "samples.SheetImport": Owner(_("The sheet {0}"), UPLOAD_AGAIN),
}


@dataclass(frozen=True)
class DamagedFile:
    sha256: str
    row: Any  # the newest that refers to it, or None

    @property
    def owner(self) -> Owner:
        return OWNERS[self.row._meta.label] if self.row else Owner(_("A stored file"), FROM_BACKUP)

    @property
    def record(self) -> Any:
        """The record on whose page the file is used, or None."""
        return attrgetter(self.owner.shown_by)(self.row) if self.owner.shown_by else self.row

    @property
    def url(self) -> str:
        return self.record.get_absolute_url() if self.record else ""

    @property
    def short_hash(self) -> str:
        return self.sha256[:12]

    @property
    def rebuild_tried(self) -> bool:
        note = damage_note(self.sha256)
        return note.exists() and bool(note.read_text())

    @property
    def message(self) -> str:
        names = {"title": self.owner.title.format(self.row), "hash": self.short_hash}
        cause = gettext("%(title)s is damaged or missing on the server (%(hash)s).") % names
        given_up = self.owner.advice is BEING_REBUILT and self.rebuild_tried
        return f"{cause} {FROM_BACKUP if given_up else self.owner.advice}"


class DamagedFileError(Exception):
    """A stored file cannot be used. It is no `BadInputError`, so that it is never stored as a result."""

    def __init__(self, file: DamagedFile) -> None:
        super().__init__(file.message)
        self.file = file


def damage_note(sha256: str) -> Path:
    return settings.HOME / "damaged" / sha256


def noted_hashes() -> list[str]:
    return sorted(note.name for note in settings.HOME.glob("damaged/*"))


def describe_damage(sha256s: Sequence[str]) -> list[DamagedFile]:
    """Find the row that each file belongs to, with one query for each column of hashes."""
    rows: dict[str, Any] = {}
    for model in map(apps.get_model, OWNERS):
        for column in (field.name for field in model._meta.fields if field.name.endswith("sha256")):
            found = model._default_manager.filter(**{f"{column}__in": sha256s}).order_by("pk")
            rows |= {getattr(row, column): row for row in found}
    return [DamagedFile(sha256, rows.get(sha256)) for sha256 in sha256s]
