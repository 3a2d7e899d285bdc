"""The file format of datasets and models: a zip of one JSON manifest and plain arrays, with no pickle."""

import io
import json
import uuid
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

import numpy as np
from numpy.typing import NDArray

from analysis.errors import BadInputError

MANIFEST = "manifest.json"

# What reading, or first using, the contents of a damaged file can raise.
_DAMAGED_FILE_ERRORS = (
    ArithmeticError,
    AttributeError,
    BadZipFile,
    EOFError,
    LookupError,
    MemoryError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
    zlib.error,
)


def write_archive(
    path: Path, kind: str, version: int, manifest: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
) -> None:
    """Write an archive atomically, by writing a temporary file beside `path` and renaming it."""
    heading = {"format": f"grainqc-{kind}", "format_version": version}
    members = {MANIFEST: json.dumps({**heading, **manifest}, allow_nan=False).encode()}
    for name, array in arrays.items():
        buffer = io.BytesIO()
        np.save(buffer, array, allow_pickle=False)
        members[f"{name}.npy"] = buffer.getvalue()
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with ZipFile(draft, "w") as archive:
            for name, content in members.items():
                archive.writestr(ZipInfo(name), content, ZIP_DEFLATED, compresslevel=1)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def read_archive(
    path: Path, name: str, kind: str, version: int, limit_mb: int
) -> Iterator[tuple[dict[str, Any], dict[str, NDArray[Any]]]]:
    """Yield an archive's manifest and arrays. `name` is what error messages call the file.

    Errors raised in the `with` block are also reported as a damaged file.
    """
    wrong_format = BadInputError(f"{name} is not a GrainQC {kind} file, or it is incomplete.")
    try:
        archive = ZipFile(path)
    except OSError as error:
        raise BadInputError(f"{name} cannot be read: {error.strerror}.") from error
    except _DAMAGED_FILE_ERRORS as error:
        raise wrong_format from error
    try:
        with archive:
            if sum(member.file_size for member in archive.infolist()) > limit_mb * 10**6:
                raise BadInputError(f"{name} unpacks to more than {limit_mb} MB, the limit for a {kind}.")
            manifest = json.loads(_unpack(archive, MANIFEST)) if MANIFEST in archive.namelist() else {}
            if manifest.get("format") != f"grainqc-{kind}":
                raise wrong_format
            if manifest["format_version"] > version:
                raise BadInputError(f"{name} was written by a newer GrainQC. Upgrade GrainQC to read it.")
            arrays = {
                member.removesuffix(".npy"): np.load(io.BytesIO(_unpack(archive, member)), allow_pickle=False)
                for member in archive.namelist()
                if member.endswith(".npy")
            }
        yield manifest, arrays
    except BadInputError:
        raise
    except _DAMAGED_FILE_ERRORS as error:
        raise BadInputError(
            f"{name} is damaged: a part of the {kind} is missing or cannot be read."
        ) from error


def _unpack(archive: ZipFile, member: str) -> bytes:
    # Read only the declared size, so that a member that understates it cannot fill the memory.
    with archive.open(member) as file:
        return file.read(archive.getinfo(member).file_size)
