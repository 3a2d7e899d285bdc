"""List a folder again and again at little cost.

It polls, because network shares do not report other computers' changes.
"""

import os
import time
from heapq import nlargest
from pathlib import Path
from typing import NamedTuple

UNFINISHED_SUFFIXES = (".tmp", ".part", ".partial", ".filepart", ".crdownload", ".lock")
RECENT_FILES = 30
MIN_FULL_LISTING_INTERVAL_S = 10
FULL_LISTING_CPU_SHARE = 0.002


class FileState(NamedTuple):
    size_bytes: int
    modified_ns: int


def file_state(path: Path) -> FileState | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return FileState(status.st_size, status.st_mtime_ns)


class FolderListing:
    """The files under a folder. Between full listings, it checks only the folders and the newest files."""

    def __init__(self, folder: Path, follow_links: bool) -> None:
        self.folder, self.follow_links = folder, follow_links
        self.files: dict[Path, FileState] = {}
        self.errors: list[OSError] = []  # of the subfolders that cannot be read
        self._sentinels: dict[Path, FileState | None] = {}
        self._due_s = float("-inf")

    def refresh(self, now_s: float, fully: bool) -> bool:
        """Update `files`, and return whether they changed. Raise `OSError` if the folder cannot be read."""
        unchanged = (file_state(path) == state for path, state in self._sentinels.items())
        if not fully and now_s < self._due_s and all(unchanged):
            return False
        started_s, before = time.thread_time(), self.files
        self._due_s = float("-inf")
        self.errors, self._sentinels = [], {}
        self.files = self._list(self.folder)
        newest = nlargest(RECENT_FILES, self.files.items(), key=lambda item: item[1].modified_ns)
        self._sentinels.update(newest)
        cost_s = time.thread_time() - started_s
        self._due_s = now_s + max(MIN_FULL_LISTING_INTERVAL_S, cost_s / FULL_LISTING_CPU_SHARE)
        return self.files != before

    def _list(self, folder: Path) -> dict[Path, FileState]:
        self._sentinels[folder] = file_state(folder)  # first, so that a file added meanwhile is noticed
        files: dict[Path, FileState] = {}
        for entry in list(os.scandir(folder)):
            try:
                if entry.is_dir(follow_symlinks=False):
                    files |= {} if entry.name.startswith(".") else self._list(folder / entry.name)
                elif entry.name.lower().endswith(UNFINISHED_SUFFIXES):
                    continue
                elif entry.is_file(follow_symlinks=self.follow_links):
                    status = Path(entry).stat()  # on Windows, the entry's own lags while a file is written
                    files[folder / entry.name] = FileState(status.st_size, status.st_mtime_ns)
            except FileNotFoundError:  # it has just been moved
                continue
            except OSError as error:
                self.errors.append(error)
        return files
