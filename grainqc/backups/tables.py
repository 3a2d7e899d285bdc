"""Tables as lines of JSON. The models are those of a recorded set of migrations, not today's."""

import base64
import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from django.db import connection, models
from django.db.migrations.loader import MigrationLoader

Model = type[models.Model]

LEFT_OUT_APPS = ("axes", "sessions")  # who is logged in, and who tried to
ROWS_AT_ONCE = 2000


def models_after(migrations: Iterable[tuple[str, str]]) -> dict[str, Model]:
    """By their tables' names; those behind many-to-many fields too."""
    state = MigrationLoader(None, replace_migrations=False).project_state(list(migrations))
    return {
        model._meta.db_table: model
        for model in state.apps.get_models(include_auto_created=True)
        if model._meta.managed and not model._meta.proxy and model._meta.app_label not in LEFT_OUT_APPS
    }


def fields_of(model: Model) -> dict[str, models.Field]:
    return {str(field.column): field for field in model._meta.local_concrete_fields if not field.generated}


def files_named_in(model: Model) -> Iterator[str]:
    """A column whose name ends in `sha256` holds a stored file's hash, or nothing."""
    for column, field in fields_of(model).items():
        if column.endswith("sha256"):
            hashes = model._base_manager.order_by().values_list(field.attname, flat=True)
            yield from filter(None, hashes.iterator(ROWS_AT_ONCE))


def dump_rows(model: Model) -> Iterator[bytes]:
    rows = model._base_manager.order_by("pk").values_list(*(f.attname for f in fields_of(model).values()))
    for row in rows.iterator(ROWS_AT_ONCE):
        yield json.dumps(row, default=_text, separators=(",", ":")).encode() + b"\n"


def load_rows(model: Model, columns: list[str], lines: Iterator[bytes]) -> None:
    """In plain SQL: saving a model would stamp it with today's date."""
    fields, quote = [fields_of(model)[column] for column in columns], connection.ops.quote_name
    names, places = ", ".join(map(quote, columns)), ", ".join(["%s"] * len(columns))
    insert = f"INSERT INTO {quote(model._meta.db_table)} ({names}) VALUES ({places})"
    with connection.cursor() as cursor:
        database = cursor.db  # `connection` is a proxy, which is slow for so many values
        while rows := [json.loads(line) for line in islice(lines, ROWS_AT_ONCE)]:
            values = [
                [
                    f.get_db_prep_save(f.to_python(value), database)
                    for f, value in zip(fields, row, strict=True)
                ]
                for row in rows
            ]
            cursor.executemany(insert, values)


def last_id(model: Model) -> int:
    """The highest id that was ever given; 0 for a table that counts none."""
    if not (field := model._meta.auto_field):
        return 0
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [model._meta.db_table])
        else:
            sequence = [connection.ops.quote_name(model._meta.db_table), field.column]
            cursor.execute("SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s))", sequence)
        return cursor.fetchone()[0] or 0


def set_last_id(model: Model, value: int) -> None:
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


def _text(value: Any) -> str:
    """As a field's `to_python` reads it back. Django's own encoder would drop a time's microseconds."""
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)
