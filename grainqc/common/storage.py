"""The file store, the upload handler that feeds it, and the disk that holds it.

A file is stored under its SHA-256 and never changes, so records and backups can share it freely. It is
checked against that hash when it is read, and storing the same content again repairs it.

A file that no row mentions is first set aside, and deleted a week later. Reading or storing it meanwhile
brings it back, so removal needs no lock against uploads, jobs or backups.
"""

import errno
import hashlib
import os
import shutil
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, BinaryIO

from django.conf import settings
from django.core.files.uploadhandler import TemporaryFileUploadHandler
from django.http import FileResponse, HttpRequest, HttpResponseBase
from django.utils.cache import get_conditional_response
from django.utils.translation import gettext_lazy as _
from numpy.typing import NDArray

from analysis.learning.archive import read_archive, write_archive
from grainqc.common.damage import DamagedFileError, damage_note, describe_damage

MAX_ARRAYS_MB = 4000

CHECK_LASTS_S = 60  # one table or reference can serve a thousand captures

RENEW_AFTER_S = 3600  # renewing a file's time makes `is_intact` hash it again

STRIDE_BYTES = 8 * 2**20

RESERVE_BYTES = 100 * 10**6  # uploads must leave this free, so that lab values can still be saved
STALE_AFTER_S = 24 * 3600
DISK_FULL = _("The server's disk is full, so this was not saved. Free some space, then try again.")


def stored_path(sha256: str) -> Path:
    """Return a stored file's path. If it is missing or damaged, note that and raise `DamagedFileError`."""
    if not is_intact(sha256):
        damage_note(sha256).touch()
        raise DamagedFileError(*describe_damage([sha256]))
    return unchecked_path(sha256)


def unchecked_path(sha256: str) -> Path:
    return settings.HOME.joinpath("files", sha256[:2], sha256)


def set_aside_path(sha256: str) -> Path:
    return settings.HOME.joinpath("unused", sha256)


def stored_hashes() -> set[str]:
    return {path.name for path in (settings.HOME / "files").glob(f"??/{'?' * 64}")}


def is_stored(sha256: str) -> bool:
    """Whether the store has this file, whole or not. One that was set aside is brought back."""
    path = unchecked_path(sha256)
    if not path.exists() and (aside := set_aside_path(sha256)).exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError, FileExistsError):  # another process was quicker
            aside.rename(path)
    return path.exists()


def open_stored(sha256: str) -> BinaryIO:
    """Open a stored file without checking its hash, even if it is being set aside at this moment."""
    try:
        return unchecked_path(sha256).open("rb")
    except FileNotFoundError:
        is_stored(sha256)
        return unchecked_path(sha256).open("rb")


def is_intact(sha256: str) -> bool:
    path = unchecked_path(sha256)
    try:
        is_stored(sha256)
        stat = path.stat()
        times = (stat.st_ctime_ns, stat.st_mtime_ns, time.monotonic() // CHECK_LASTS_S)
        return _recent_sha256(path, (stat.st_ino, stat.st_size, times)) == sha256
    except OSError:
        return False


@lru_cache(maxsize=4096)
def _recent_sha256(path: Path, _state: object) -> str:
    return sha256_of(path)


def sha256_of(path: Path) -> str:
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def store_file(path: Path, sha256: str = "") -> str:
    """Copy a file into the store, and return its SHA-256. Pass `sha256` if it is already known."""
    sha256 = sha256 or sha256_of(path)
    if _reuse(sha256):
        return sha256
    if not path.is_relative_to(settings.HOME / "tmp"):
        return store_output(partial(shutil.copyfile, path), sha256)
    target = _prepare_to_store(path, sha256)
    try:
        target.hardlink_to(path)  # a temporary file of ours: linking avoids writing it twice
    except OSError:  # the disk has no hard links, or a damaged or brand-new copy is there
        return store_output(partial(shutil.copyfile, path), sha256)
    return sha256


def _reuse(sha256: str) -> bool:
    """Whether a good copy is stored already. Renew its time, so that the clean-up leaves it."""
    if not is_stored(sha256):
        return False
    with suppress(OSError):
        if time.time() - (path := unchecked_path(sha256)).stat().st_mtime > RENEW_AFTER_S:
            os.utime(path)
    return is_intact(sha256)


def _prepare_to_store(draft: Path, sha256: str) -> Path:
    """Sync and date a file that is about to enter the store, and return its place there."""
    os.utime(draft)
    with draft.open("r+b") as written:
        os.fsync(written.fileno())  # a record must never outlive its file in a power cut
    target = unchecked_path(sha256)
    target.parent.mkdir(parents=True, exist_ok=True)
    return target


def repair_file(path: Path, sha256: str = "") -> bool:
    """Store the file if it is a good copy of one that is noted as damaged. Return whether it is."""
    sha256 = sha256 or sha256_of(path)
    return damage_note(sha256).exists() and bool(store_file(path, sha256))


def store_output(save: Callable[[Path], object], sha256: str = "") -> str:
    """Store the file that `save(path)` writes, and return its SHA-256."""
    draft = settings.HOME / "tmp" / uuid.uuid4().hex  # a folder of its own would cost more than a small file
    try:
        save(draft)
        sha256 = sha256 or sha256_of(draft)
        if not _reuse(sha256):
            try:
                draft.replace(_prepare_to_store(draft, sha256))
            except PermissionError:  # on Windows: another process has just stored it, and has it open
                if not is_intact(sha256):
                    raise
        return sha256
    finally:
        draft.unlink(missing_ok=True)


def store_bytes(content: bytes) -> str:
    sha256 = hashlib.sha256(content).hexdigest()
    if _reuse(sha256):
        return sha256
    return store_output(lambda path: path.write_bytes(content), sha256)


def stored_file_response(request: HttpRequest, sha256: str, content_type: str) -> HttpResponseBase:
    """Return a stored file as a response with an ETag.

    A browser may cache it but must revalidate each time: after a restore, the URL can mean another file.
    """
    etag = f'"{sha256}"'
    unchanged = get_conditional_response(request, etag=etag)
    response = unchanged or FileResponse(stored_path(sha256).open("rb"), content_type=content_type)
    response["ETag"], response["Cache-Control"] = etag, "private, no-cache"
    return response


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield a temporary folder on the store's disk, from which files are stored without copying."""
    with tempfile.TemporaryDirectory(dir=settings.HOME / "tmp", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def store_arrays(
    kind: str, version: int, manifest: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
) -> str:
    """Store arrays in the pickle-free archive that models and datasets use, and return its SHA-256."""
    return store_output(lambda path: write_archive(path, kind, version, manifest, arrays))


def read_arrays(sha256: str, kind: str, version: int) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """Return the manifest and the read-only arrays of a file from `store_arrays`."""
    with read_archive(
        stored_path(sha256), f"The stored file {sha256}", kind, version, MAX_ARRAYS_MB
    ) as contents:
        for array in contents[1].values():
            array.flags.writeable = False  # callers cache and share them
        return contents


class _BackgroundThread:
    """Runs one call at a time in a thread. Its errors are raised by the next `start` or `wait`."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)  # started by the first step; ends when this is collected
        self._step: Future | None = None

    @property
    def busy(self) -> bool:
        return bool(self._step and not self._step.done())

    def start(self, step: Callable[..., object], *arguments: object) -> None:
        self.wait()
        self._step = self._thread.submit(step, *arguments)

    def wait(self) -> None:
        if self._step:
            self._step.result()


class HashingUploadHandler(TemporaryFileUploadHandler):
    """An upload handler that gives each file a `sha256` attribute.

    It hashes and syncs to disk in threads while the rest is read. For a cube, each of these takes as long as
    reading the request.
    """

    def new_file(self, *arguments: Any, **options: Any) -> None:
        super().new_file(*arguments, **options)
        self.digest, self.hashed_bytes = hashlib.sha256(), 0
        self.chunks: list[bytes] = []
        self.hashing, self.syncing = _BackgroundThread(), _BackgroundThread()

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        super().receive_data_chunk(raw_data, start)
        self.chunks.append(raw_data)
        if start - self.hashed_bytes >= STRIDE_BYTES:
            self.hashing.start(self._hash, self.chunks)
            self.chunks, self.hashed_bytes = [], start
            if not self.syncing.busy:
                self.syncing.start(os.fsync, self.file.fileno())

    def file_complete(self, file_size: int) -> Any:
        self.hashing.wait()
        self._hash(self.chunks)
        self.syncing.wait()
        file: Any = super().file_complete(file_size)
        file.sha256 = self.digest.hexdigest()
        return file

    def _hash(self, chunks: list[bytes]) -> None:
        for chunk in chunks:
            self.digest.update(chunk)


def available_bytes() -> int:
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
        with suppress(OSError):  # its owner has just finished or, on Windows, has it open
            if time.time() - path.lstat().st_mtime < STALE_AFTER_S:
                continue
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
