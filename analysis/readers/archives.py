"""Unpack untrusted zips, with limits on their size and their members' paths."""

import errno
import lzma
import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path, PureWindowsPath

from analysis.errors import BadInputError
from analysis.extraction import File

MAX_UNPACKED_BYTES = 32 * 10**9
MAX_MEMBERS = 50_000
MAX_EXPANSION = 100  # real cubes pack about 2 to 1
ALWAYS_ALLOWED_BYTES = 250 * 10**6  # up to this size, MAX_EXPANSION does not apply


def is_zip(file: File) -> bool:
    return file.name.lower().endswith(".zip")


def unpack_zip(archive: File, scratch: Path) -> list[File]:
    """Unpack a zip into `scratch`, and return its files, named `archive/member`.

    They are stored by number, never under their own paths.
    """
    try:
        with zipfile.ZipFile(archive.path) as opened:
            members = [member for member in opened.infolist() if not member.is_dir()]
            _check(archive, members, shutil.disk_usage(scratch).free)
            folder = Path(tempfile.mkdtemp(dir=scratch))
            files = []
            for number, member in enumerate(members):
                path = folder / str(number)
                # zipfile stops at the declared size, so a member that lies about it fails its checksum.
                with opened.open(member) as packed, path.open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)
                files.append(File(f"{archive.name}/{member.filename}", path))
            return files
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, UnicodeError, OSError) as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise  # a disk error; no errno is a broken bzip2 stream, and EINVAL a seek before the start
        raise BadInputError(
            f"{archive.name}: the zip is damaged or not fully copied. Copy it again."
        ) from None
    except NotImplementedError:
        raise BadInputError(
            f"{archive.name}: the zip's compression method is not supported. Unpack it, and upload the files."
        ) from None


def _check(archive: File, members: list[zipfile.ZipInfo], free_bytes: int) -> None:
    if not 0 < len(members) <= MAX_MEMBERS:
        raise BadInputError(
            f"{archive.name}: the zip holds {len(members):,} files. It must hold 1 to {MAX_MEMBERS:,}."
        )
    for member in members:
        path = PureWindowsPath(member.filename)  # this understands both kinds of slash, and drives
        if path.anchor or ".." in path.parts:
            raise BadInputError(
                f"{archive.name}: {member.filename!r} points outside the zip's own folder. Make the zip "
                "again."
            )
        if member.flag_bits & 1:
            raise BadInputError(
                f"{archive.name}: the zip is protected by a password. Unpack it, and upload the files."
            )
    size = sum(member.file_size for member in members)
    limit = min(MAX_UNPACKED_BYTES, max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * archive.path.stat().st_size))
    if size > limit:
        raise BadInputError(
            f"{archive.name}: the zip expands to {size / 1e6:,.0f} MB. The limit is {MAX_EXPANSION} times "
            f"its own size, or {MAX_UNPACKED_BYTES / 1e9:.0f} GB. Unpack it, and upload the files."
        )
    if size > free_bytes:
        raise BadInputError(
            f"{archive.name}: the zip expands to {size / 1e6:,.0f} MB, more than the disk has free."
        )
