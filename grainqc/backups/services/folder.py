"""The folder of one lab's daily backups: a small zip for each backup, and one copy of each stored file."""

import hashlib
import math
import os
import re
import shutil
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import filterfalse
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from django.conf import settings
from django.template.defaultfilters import filesizeformat
from django.utils import timezone
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from grainqc.backups.archive import (
    FILE_LIST,
    SHARING_VERSION,
    has_shared_file,
    open_verified_backup,
    shared_hashes,
    shared_path,
)
from grainqc.backups.selectors import database_identity
from grainqc.backups.services.drafts import draft_folder
from grainqc.backups.services.writing import dump_database, new_archive
from grainqc.common.damage import damage_note, noted_hashes
from grainqc.common.storage import (
    STRIDE_BYTES,
    is_intact,
    is_stored,
    open_stored,
    sha256_of,
    store_file,
    unchecked_path,
)
from grainqc.home import read_or_create_secret

INSTALLATION_ID = "installation-id"
TIME_FORMAT = "%Y-%m-%d_%H%M%S"
BACKUP_NAME = re.compile(r"(\d{4}-\d\d-\d\d_\d{6})\.backup(\.incomplete)?")
# The newest backup of each of this many periods is kept. Periods with no backup do not count.
KEPT_PERIODS = {TIME_FORMAT: 3, "%Y-%m-%d": 7, "%G-%V": 4, "%Y-%m": 12}
# Older copies are read again in turn: this much in each backup, or more if a turn would take too long.
RECHECK_BYTES, MAX_BACKUPS_PER_TURN = 2 * 10**9, 30
LOST_LIST = "lost-files.txt"  # those of which the last backup found no good copy, in the lab or in the folder

Progress = Callable[[float, str], None]


class FolderError(BadInputError):
    """The folder is missing, full or faulty."""


@dataclass(frozen=True)
class DailyBackup:
    path: Path
    file_count: int
    copied_sizes: list[int]
    newly_lost: set[str]  # with any of these, the backup is incomplete


def own_folder(parent: Path) -> Path:
    """Return this installation's folder in `parent`.

    A restored or copied lab gets another, so it never thins out the backups that it came from.
    """
    identity = [read_or_create_secret(settings.HOME / INSTALLATION_ID), settings.HOME, database_identity()]
    return parent / f"grainqc-{hashlib.sha256(ascii(list(map(str, identity))).encode()).hexdigest()[:8]}"


def leave_own_folders() -> None:
    """Make `own_folder` name new folders, even if GRAINQC_HOME and the database's address stay the same."""
    (settings.HOME / INSTALLATION_ID).unlink(missing_ok=True)


def write_daily_backup(folder: Path, turn: int, progress: Progress) -> DailyBackup:
    """Copy the database and the files that `folder` lacks, and read them back. `turn` counts the backups.

    A lost file makes one backup incomplete. Later ones are complete without it, since no earlier one has it.
    """
    lost_before = _lost_files(folder)
    with draft_folder(folder) as drafts:
        with new_archive(draft := drafts / "backup") as archive:
            progress(0, _("Copying the database"))
            path, dump = _new_path(folder), dump_database(archive)
            wanted = {h for h in dump.mentioned if is_stored(h) or shared_path(folder, h).exists()}
            kept = _good_copies(folder, wanted - lost_before, turn, progress)
            kept |= {sha256 for sha256 in wanted & lost_before if has_shared_file(folder, sha256)}
            copied = _copy_files(folder, drafts / "file", set(filter(is_stored, wanted - kept)), progress)
            held = kept | copied.keys()
            archive.writestr(FILE_LIST, "".join(f"{sha256}\n" for sha256 in sorted(held)))
            replace(dump.manifest, file_count=len(held), version=SHARING_VERSION).write(archive)
        with open_verified_backup(draft):  # raises unless it reads back
            pass
        lost = (dump.required | wanted) - held
        path = draft.replace(f"{path}.incomplete" if lost - lost_before else path)
    _record_lost_files(folder, lost)
    _repair_lab_files(folder, held)
    return DailyBackup(path, len(held), list(copied.values()), lost - lost_before)


def _lost_files(folder: Path) -> set[str]:
    path = folder / LOST_LIST
    return set(path.read_text(errors="replace").split()) if path.exists() else set()


def _record_lost_files(folder: Path, lost: set[str]) -> None:
    for sha256 in lost:
        damage_note(sha256).touch()
    if lost:
        (folder / LOST_LIST).write_text("\n".join(sorted(lost)))
    else:
        (folder / LOST_LIST).unlink(missing_ok=True)


def _repair_lab_files(folder: Path, held: set[str]) -> None:
    """Replace the lab's missing and damaged files by the folder's copies."""
    for sha256 in filterfalse(is_stored, held):
        damage_note(sha256).touch()
    for sha256 in held.intersection(noted_hashes()):
        if not is_intact(sha256) and has_shared_file(folder, sha256):
            store_file(shared_path(folder, sha256), sha256)


def _new_path(folder: Path) -> Path:
    moment = timezone.localtime()
    while (path := folder / f"{moment:{TIME_FORMAT}}.backup").exists():
        moment += timedelta(seconds=1)
    return path


def _good_copies(folder: Path, wanted: set[str], turn: int, progress: Progress) -> set[str]:
    """Return the files that need no copying. If one of those that are read again is bad, all are read."""
    stats = {}
    for sha256 in wanted:
        with suppress(FileNotFoundError):
            stats[sha256] = shared_path(folder, sha256).stat()
    last_backup = max((path.stat().st_mtime for path in _backups(folder)), default=0)
    total_bytes = sum(stat.st_size for stat in stats.values())
    turns = min(math.ceil(total_bytes / RECHECK_BYTES) or 1, MAX_BACKUPS_PER_TURN)

    def is_due(sha256: str) -> bool:
        copy = stats[sha256]
        unchanged = copy.st_mtime <= last_backup and copy.st_size == _stored_size(sha256)
        return not unchanged or int(sha256[:8], 16) % turns == turn % turns

    def bad_among(hashes: list[str]) -> Iterable[str]:
        for done, sha256 in enumerate(hashes):
            progress(0.2 * done / len(hashes), _("Checking earlier copies"))
            if not has_shared_file(folder, sha256):
                yield sha256

    if any(bad_among(list(filter(is_due, stats)))):
        return stats.keys() - bad_among(list(stats))
    return set(stats)


def _stored_size(sha256: str) -> int:
    try:
        return unchecked_path(sha256).stat().st_size
    except FileNotFoundError:
        return 0


def _copy_files(folder: Path, draft: Path, hashes: set[str], progress: Progress) -> dict[str, int]:
    """Copy stored files, and return the size of each. A damaged one is left out."""
    sizes, free_bytes = {sha256: _stored_size(sha256) for sha256 in hashes}, shutil.disk_usage(folder).free
    if sum(sizes.values()) > free_bytes:
        amounts = {"needed": filesizeformat(sum(sizes.values())), "free": filesizeformat(free_bytes)}
        raise FolderError(
            _("The disk of %(folder)s is full: the backup needs %(needed)s, and %(free)s is free.")
            % (amounts | {"folder": folder.parent})
            + " "
            + _("Free some space there, or choose a larger disk.")
        )
    for done, sha256 in enumerate(hashes):
        progress(0.2 + 0.8 * done / len(hashes), _("Copying new files"))
        if not _copy_file(sha256, draft, shared_path(folder, sha256)):
            del sizes[sha256]
    return sizes


def _copy_file(sha256: str, draft: Path, target: Path) -> bool:
    """Return False if the lab's file is damaged or unreadable. Raise if the backup disk is at fault."""
    try:
        with open_stored(sha256) as stored, draft.open("wb") as copy:
            shutil.copyfileobj(stored, copy, STRIDE_BYTES)
            copy.flush()
            os.fsync(copy.fileno())
        if sha256_of(draft) != sha256:
            raise FolderError(_("The backup disk changed a file that was copied to it. Use another disk."))
    except (OSError, FolderError):
        if is_intact(sha256):
            raise
        return False
    target.parent.mkdir(parents=True, exist_ok=True)
    draft.replace(target)
    return True


def thin_backups(newest: Path) -> None:
    """Delete the backups beside `newest` that are no longer kept, and the files that only they needed.

    `newest` must be complete and verified. A backup that someone has renamed is kept, with its files.
    """
    folder, made = newest.parent, _backups(newest.parent)
    complete = sorted((path for path in made if path.suffix == ".backup"), reverse=True)
    kept = {newest}
    for period, count in KEPT_PERIODS.items():
        latest: dict[str, Path] = {}
        for path in complete:
            latest.setdefault(f"{made[path]:{period}}", path)
        kept.update(list(latest.values())[:count])
    if not (dropped := made.keys() - kept):
        return
    unused = {sha256 for path in dropped for sha256 in _needed_by(path) or ()}
    unused -= _lost_files(folder)  # a bad copy is all that is left of these
    for path in filter(Path.is_file, set(folder.iterdir()) - dropped):
        if (needed := _needed_by(path)) is not None:
            unused.difference_update(needed)
        elif ".backup" in path.name and not path.name.startswith("."):
            unused.clear()  # it may be readable again tomorrow
    for path in dropped:
        path.unlink()  # before its files, so that no backup is ever left without them
    for sha256 in unused:
        shared_path(folder, sha256).unlink(missing_ok=True)


def _backups(folder: Path) -> dict[Path, datetime]:
    """Return the backups that still have GrainQC's own names, with their local times."""
    names = ((path, BACKUP_NAME.fullmatch(path.name)) for path in folder.iterdir())
    return {path: datetime.strptime(name[1], TIME_FORMAT) for path, name in names if name}


def _needed_by(path: Path) -> list[str] | None:
    """Return the shared files of a backup, or None if it cannot be read as one."""
    try:
        with ZipFile(path) as archive:
            return shared_hashes(archive)
    except (BadZipFile, OSError, zlib.error):
        return None
