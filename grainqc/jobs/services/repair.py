"""Repair damaged stored files from the copies that a user sends."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from zipfile import ZIP_STORED, BadZipFile, ZipFile

from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from grainqc.common.damage import noted_hashes
from grainqc.common.storage import repair_file, scratch_folder


def repair_from_copies(paths: Iterable[Path]) -> int:
    """Return how many files were repaired. Each path is a copy of one, or a backup."""
    if repaired := sum(repair_file(path) or _repair_from_backup(path) for path in paths):
        return repaired
    raise BadInputError(
        _("Nothing was repaired. Choose an exact copy of a damaged file, or a backup that contains it.")
    )


def _repair_from_backup(path: Path) -> int:
    wanted, repaired = {f"files/{sha256}" for sha256 in noted_hashes()}, 0
    with suppress(BadZipFile), ZipFile(path) as backup:
        for member in backup.infolist():
            if member.filename in wanted and member.compress_type == ZIP_STORED:
                with scratch_folder() as folder:
                    repaired += repair_file(Path(backup.extract(member, folder)))
    return repaired
