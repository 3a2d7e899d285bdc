"""The backup file: a zip of `manifest.json`, `tables/<table>.jsonl` and `files/<SHA-256>`.

A daily backup (version 2) has `files.txt`, a list of hashes, instead of `files/`. Its files are in a folder
`files` beside it, which the other daily backups share.

Tables are dumped and loaded through the models of a recorded set of migrations, not the current ones.
"""

import base64
import hashlib
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from django.db import connection, models
from django.db.migrations.loader import MigrationLoader

from analysis.errors import BadInputError
from grainqc.common.storage import sha256_of

WHOLE_VERSION, SHARING_VERSION = 1, 2
MANIFEST, FILE_LIST = "manifest.json", "files.txt"
ZIP_COMMENT = b"GrainQC backup"
STORED_FILE = re.compile(r"files/([0-9a-f]{64})")

ModelClass = type[models.Model]

EXCLUDED_APPS = ("axes", "sessions")  # who is logged in, and who tried to
EXCLUDED_TABLES = ("results_table_cell", "results_table_stalesample")  # they rebuild themselves
BATCH_ROWS = 2000


@dataclass(frozen=True)
class TableDump:
    """The manifest's description of one dumped table."""

    columns: list[str]
    rows: int
    last_id: int  # even a deleted record's id is never given again, since histories still name it
    sha256: str


@dataclass(frozen=True)
class BackupManifest:
    """The contents of `manifest.json`."""

    made_at: str
    migrations: list[tuple[str, str]]  # the tables are as these left them
    tables: dict[str, TableDump]
    file_count: int
    version: int = WHOLE_VERSION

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


def shared_path(folder: Path, sha256: str) -> Path:
    """Return where the daily backups in `folder` keep a stored file."""
    return folder / "files" / sha256[:2] / sha256


def shared_hashes(archive: ZipFile) -> list[str]:
    """Return the hashes of the files that a daily backup needs beside it."""
    return archive.read(FILE_LIST).decode().split() if FILE_LIST in archive.namelist() else []


def has_shared_file(folder: Path, sha256: str) -> bool:
    """Whether the daily backups in `folder` have a copy of this file that matches its hash."""
    try:
        return sha256_of(shared_path(folder, sha256)) == sha256
    except OSError:
        return False


def is_backup(path: Path) -> bool:
    try:
        with ZipFile(path) as archive:
            return archive.comment == ZIP_COMMENT
    except BadZipFile:
        return False


@contextmanager
def open_verified_backup(path: Path) -> Iterator[tuple[ZipFile, BackupManifest]]:
    """Open a backup, check every table and file in it against its hash, and yield it with its manifest."""
    if path.is_dir():
        found = sorted([*path.glob("*.backup"), *path.glob("*/*.backup")], key=lambda file: file.name)
        example = f", such as {found[-1]}" if found else ""
        raise BadInputError(f"{path}: this is a folder. Name one backup file{example}.")
    if not is_backup(path):
        raise BadInputError(f"{path}: this is not a GrainQC backup, or it is incomplete.")
    with ZipFile(path) as archive:
        try:
            manifest = _read_manifest(archive, path)
            _verify(archive, manifest)
        except BadInputError:
            raise
        except (BadZipFile, EOFError, LookupError, RuntimeError, TypeError, ValueError, zlib.error) as error:
            raise BadInputError(f"{path}: the backup is damaged ({error}).") from error
        yield archive, manifest


def _read_manifest(archive: ZipFile, path: Path) -> BackupManifest:
    fields = json.loads(archive.read(MANIFEST))
    if fields["version"] > SHARING_VERSION:
        raise BadInputError(f"{path}: a later release of GrainQC made this backup. Upgrade first.")
    tables = {name: TableDump(**table) for name, table in fields["tables"].items()}
    migrations = [(app, name) for app, name in fields["migrations"]]
    return BackupManifest(**fields | {"tables": tables, "migrations": migrations})


def _verify(archive: ZipFile, manifest: BackupManifest) -> None:
    files = stored_files(archive)
    if (count := len(files) + len(shared_hashes(archive))) != manifest.file_count:
        raise BadZipFile(f"it has {count} of {manifest.file_count} files")
    tables = {table_member(name): table.sha256 for name, table in manifest.tables.items()}
    for name, sha256 in (tables | files).items():
        with archive.open(name) as member:
            if hashlib.file_digest(member, "sha256").hexdigest() != sha256:  # type: ignore[call-overload]
                raise BadZipFile(f"{name} has changed")


def historical_models(migrations: Iterable[tuple[str, str]]) -> dict[str, ModelClass]:
    """Return the models as `migrations` leave them, by table name, with the many-to-many tables."""
    state = MigrationLoader(None, replace_migrations=False).project_state(list(migrations))
    return {
        model._meta.db_table: model
        for model in state.apps.get_models(include_auto_created=True)
        if model._meta.managed and not model._meta.proxy and model._meta.app_label not in EXCLUDED_APPS
        if model._meta.db_table not in EXCLUDED_TABLES
    }


def fields_by_column(model: ModelClass) -> dict[str, models.Field]:
    """Return a model's stored fields by column name."""
    return {str(field.column): field for field in model._meta.local_concrete_fields if not field.generated}


def referenced_hashes(model: ModelClass) -> Iterator[str]:
    """Yield the hashes of the stored files that the rows refer to, in columns ending in `sha256`."""
    for column, field in fields_by_column(model).items():
        if column.endswith("sha256"):
            hashes = model._base_manager.order_by().values_list(field.attname, flat=True)
            yield from filter(None, hashes.iterator(BATCH_ROWS))


def dump_rows(model: ModelClass) -> Iterator[bytes]:
    """Yield each row as a line of JSON."""
    rows = model._base_manager.order_by("pk").values_list(
        *(f.attname for f in fields_by_column(model).values())
    )
    for row in rows.iterator(BATCH_ROWS):
        yield json.dumps(row, default=_json_text, separators=(",", ":")).encode() + b"\n"


def load_rows(model: ModelClass, columns: list[str], lines: Iterator[bytes]) -> None:
    """Insert lines from `dump_rows`. It uses SQL, since saving a model would reset `auto_now_add` dates."""
    fields, quote = [fields_by_column(model)[column] for column in columns], connection.ops.quote_name
    names, places = ", ".join(map(quote, columns)), ", ".join(["%s"] * len(columns))
    insert = f"INSERT INTO {quote(model._meta.db_table)} ({names}) VALUES ({places})"
    with connection.cursor() as cursor:
        database = cursor.db  # `connection` is a proxy, which is slow for so many values
        while rows := [json.loads(line) for line in islice(lines, BATCH_ROWS)]:
            values = [
                [
                    f.get_db_prep_save(f.to_python(value), database)
                    for f, value in zip(fields, row, strict=True)
                ]
                for row in rows
            ]
            cursor.executemany(insert, values)


def last_id(model: ModelClass) -> int:
    """Return the highest id that was ever assigned, or 0 if the table has no id sequence."""
    if not (field := model._meta.auto_field):
        return 0
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [model._meta.db_table])
        else:
            sequence = [connection.ops.quote_name(model._meta.db_table), field.column]
            cursor.execute("SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s))", sequence)
        return cursor.fetchone()[0] or 0


def set_last_id(model: ModelClass, value: int) -> None:
    """Set the table's id sequence, so that new ids follow `value`."""
    if not (value and (field := model._meta.auto_field)):
        return
    table = model._meta.db_table
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table, value])
        else:
            sequence = [connection.ops.quote_name(table), field.column, value]
            cursor.execute("SELECT setval(pg_get_serial_sequence(%s, %s), %s)", sequence)


def _json_text(value: Any) -> str:
    """Encode a value for the field's `to_python`. Django's JSON encoder would drop microseconds."""
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)
