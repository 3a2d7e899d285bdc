"""Files kept under their SHA-256. They never change, so records and backups can share them freely."""

import hashlib
import os
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from django.conf import settings
from django.http import FileResponse, HttpRequest, HttpResponseBase
from django.utils.cache import get_conditional_response


def stored_path(sha256: str) -> Path:
    return settings.HOME.joinpath("files", sha256[:2], sha256)


def sha256_of(path: Path) -> str:
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def keep(path: Path, sha256: str = "") -> str:
    """Copy a file into the store, and return its SHA-256. Pass `sha256` if it is already known."""
    sha256 = sha256 or sha256_of(path)
    target = stored_path(sha256)
    if target.exists():
        return sha256
    if not path.is_relative_to(settings.HOME / "tmp"):
        return keep_saved(partial(shutil.copyfile, path), sha256)
    with path.open("r+b") as written:
        os.fsync(written.fileno())  # a record must never outlive its file in a power cut
    target.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):  # another process was quicker
        target.hardlink_to(path)  # a temporary file of ours: linking avoids writing it twice
    return sha256


def keep_saved(save: Callable[[Path], object], sha256: str = "") -> str:
    """Store the file that `save(path)` writes, and return its SHA-256."""
    draft = settings.HOME / "tmp" / uuid.uuid4().hex  # a folder of its own would cost more than a small file
    try:
        save(draft)
        return keep(draft, sha256)
    finally:
        draft.unlink(missing_ok=True)


def keep_bytes(content: bytes) -> str:
    sha256 = hashlib.sha256(content).hexdigest()
    if stored_path(sha256).exists():
        return sha256
    return keep_saved(lambda path: path.write_bytes(content), sha256)


def serve(request: HttpRequest, sha256: str, content_type: str) -> HttpResponseBase:
    """Return a stored file as a response with an ETag.

    A browser may cache it but must revalidate each time: after a restore, the URL can mean another file.
    """
    etag = f'"{sha256}"'
    unchanged = get_conditional_response(request, etag=etag)
    response = unchanged or FileResponse(stored_path(sha256).open("rb"), content_type=content_type)
    response["ETag"], response["Cache-Control"] = etag, "private, no-cache"
    return response


@contextmanager
def scratch() -> Iterator[Path]:
    """Yield a temporary folder on the store's disk, from which files are stored without copying."""
    with tempfile.TemporaryDirectory(dir=settings.HOME / "tmp") as folder:
        yield Path(folder)
