"""Tables as lines of JSON. The models are those of a recorded set of migrations, not today's."""

import base64
import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from django.db import connection, models
from django.db.migrations.loader import MigrationLoader

Model = type[models.Model]

EXCLUDED_APPS = ("axes", "sessions")  # who is logged in, and who tried to
BATCH_ROWS = 2000


def models_after(migrations: Iterable[tuple[str, str]]) -> dict[str, Model]:
    """Return the models as `migrations` leave them, by table name, with the many-to-many tables."""
    state = MigrationLoader(None, replace_migrations=False).project_state(list(migrations))
    return {
        model._meta.db_table: model
        for model in state.apps.get_models(include_auto_created=True)
        if model._meta.managed and not model._meta.proxy and model._meta.app_label not in EXCLUDED_APPS
    }


def fields_of(model: Model) -> dict[str, models.Field]:
    """Return a model's stored fields by column name."""
    return {str(field.column): field for field in model._meta.local_concrete_fields if not field.generated}


def files_named_in(model: Model) -> Iterator[str]:
    """Yield the hashes of the stored files that the rows refer to, in columns ending in `sha256`."""
    for column, field in fields_of(model).items():
        if column.endswith("sha256"):
            hashes = model._base_manager.order_by().values_list(field.attname, flat=True)
            yield from filter(None, hashes.iterator(BATCH_ROWS))


def dump_rows(model: Model) -> Iterator[bytes]:
    """Yield each row as a line of JSON."""
    rows = model._base_manager.order_by("pk").values_list(*(f.attname for f in fields_of(model).values()))
    for row in rows.iterator(BATCH_ROWS):
        yield json.dumps(row, default=_json_text, separators=(",", ":")).encode() + b"\n"


def load_rows(model: Model, columns: list[str], lines: Iterator[bytes]) -> None:
    """Insert lines from `dump_rows`. It uses SQL, since saving a model would reset `auto_now_add` dates."""
    fields, quote = [fields_of(model)[column] for column in columns], connection.ops.quote_name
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


def last_id(model: Model) -> int:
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


def set_last_id(model: Model, value: int) -> None:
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
