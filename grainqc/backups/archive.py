"""The backup file: a zip of `manifest.json`, `tables/<table>.jsonl` and `files/<SHA-256>`."""

import hashlib
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from analysis.errors import BadInputError

VERSION = 1
MANIFEST = "manifest.json"
ZIP_COMMENT = b"GrainQC backup"
STORED_FILE = re.compile(r"files/([0-9a-f]{64})")


@dataclass(frozen=True)
class Table:
    """The manifest's description of one dumped table."""

    columns: list[str]
    rows: int
    last_id: int  # even a deleted record's id is never given again, since histories still name it
    sha256: str


@dataclass(frozen=True)
class Manifest:
    """The contents of `manifest.json`."""

    made_at: str
    migrations: list[tuple[str, str]]  # the tables are as these left them
    tables: dict[str, Table]
    file_count: int
    version: int = VERSION

    @property
    def summary(self) -> str:
        rows = sum(table.rows for table in self.tables.values())
        return f"{rows:,} rows and {self.file_count:,} files, as of {self.made_at}"

    def write(self, archive: ZipFile) -> None:
        archive.writestr(MANIFEST, json.dumps(asdict(self), indent=1))
        archive.comment = ZIP_COMMENT


def table_member(table: str) -> str:
    """Return the name of a table's file in the archive."""
    return f"tables/{table}.jsonl"


def stored_files(archive: ZipFile) -> dict[str, str]:
    """Map each stored file's name in the archive to its SHA-256."""
    return {name: found[1] for name in archive.namelist() if (found := STORED_FILE.fullmatch(name))}


def is_backup(path: Path) -> bool:
    try:
        with ZipFile(path) as archive:
            return archive.comment == ZIP_COMMENT
    except BadZipFile:
        return False


@contextmanager
def open_verified(path: Path) -> Iterator[tuple[ZipFile, Manifest]]:
    """Open a backup, check every table and file against its hash, and yield it with its manifest."""
    if not is_backup(path):
        raise BadInputError(f"{path}: this is not a GrainQC backup, or it is cut short.")
    with ZipFile(path) as archive:
        try:
            manifest = _read_manifest(archive, path)
            _verify(archive, manifest)
        except BadInputError:
            raise
        except (BadZipFile, EOFError, LookupError, RuntimeError, TypeError, ValueError, zlib.error) as error:
            raise BadInputError(f"{path}: the backup is damaged ({error}).") from error
        yield archive, manifest


def _read_manifest(archive: ZipFile, path: Path) -> Manifest:
    fields = json.loads(archive.read(MANIFEST))
    if fields["version"] > VERSION:
        raise BadInputError(f"{path}: a later release of GrainQC made this backup. Upgrade first.")
    tables = {name: Table(**table) for name, table in fields["tables"].items()}
    migrations = [(app, name) for app, name in fields["migrations"]]
    return Manifest(**fields | {"tables": tables, "migrations": migrations})


def _verify(archive: ZipFile, manifest: Manifest) -> None:
    files = stored_files(archive)
    if len(files) != manifest.file_count:
        raise BadZipFile(f"it has {len(files)} of {manifest.file_count} files")
    tables = {table_member(name): table.sha256 for name, table in manifest.tables.items()}
    for name, sha256 in (tables | files).items():
        with archive.open(name) as member:
            if hashlib.file_digest(member, "sha256").hexdigest() != sha256:  # type: ignore[call-overload]
                raise BadZipFile(f"{name} has changed")
