"""Drafts of backups. Each has a note in GRAINQC_HOME, so that one of a killed process can be found."""

import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings
from filelock import BaseFileLock, FileLock

from grainqc.common.storage import STALE_AFTER_S


@contextmanager
def draft_folder(parent: Path) -> Iterator[Path]:
    """Yield a new folder in `parent`, and remove it afterwards."""
    clear_abandoned_drafts()
    note = settings.HOME / "drafts" / f"{uuid.uuid4().hex}.note"
    note.parent.mkdir(exist_ok=True)
    with _lock(note):
        note.write_bytes(bytes(parent.absolute()))
        try:
            _folder(note).mkdir()
            yield _folder(note)
        finally:
            with suppress(OSError):  # its disk has gone
                _remove(note)


def clear_abandoned_drafts() -> None:
    """Remove the drafts whose process has ended. One on a disk that is unplugged waits for that disk."""
    for note in settings.HOME.glob("drafts/*.note"):
        with suppress(OSError), _lock(note).acquire(blocking=False):
            _remove(note)
    for lock in settings.HOME.glob("drafts/*.lock"):
        with suppress(OSError):
            if not lock.with_suffix(".note").exists() and time.time() - lock.stat().st_mtime > STALE_AFTER_S:
                lock.unlink()


def _remove(note: Path) -> None:
    if (folder := _folder(note)).exists():
        shutil.rmtree(folder)
    if folder.parent.is_dir():
        note.unlink()


def _folder(note: Path) -> Path:
    return Path(os.fsdecode(note.read_bytes())) / f".backup-{note.stem}"


def _lock(note: Path) -> BaseFileLock:
    """The OS releases this lock as soon as its process dies."""
    return FileLock(note.with_suffix(".lock"))
