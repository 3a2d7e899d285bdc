"""The disk that holds the lab's files."""

import errno
import shutil
import time
from contextlib import suppress

from django.conf import settings
from django.utils.translation import gettext_lazy as _

RESERVE_BYTES = 100 * 10**6  # uploads must leave this free, so that lab values can still be saved
STALE_AFTER_S = 24 * 3600
DISK_FULL = _("The server's disk is full, so this was not saved. Free some space, then try again.")


def room_bytes() -> int:
    """Return the free disk space that uploads may use."""
    return shutil.disk_usage(settings.HOME).free - RESERVE_BYTES


def is_disk_full(error: BaseException | None) -> bool:
    """Whether `error`, or one that led to it, is a full disk as the OS, SQLite or PostgreSQL reports it."""
    return error is not None and (
        getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or getattr(error, "sqlite_errorname", None) == "SQLITE_FULL"
        or getattr(error, "sqlstate", None) == "53100"
        or is_disk_full(error.__context__)
    )


def clear_stale_scratch() -> None:
    """Remove the temporary files that killed processes and interrupted uploads left behind."""
    for path in (settings.HOME / "tmp").iterdir():
        with suppress(FileNotFoundError):  # its owner has just finished
            if time.time() - path.lstat().st_mtime < STALE_AFTER_S:
                continue
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
