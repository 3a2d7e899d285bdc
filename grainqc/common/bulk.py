"""Insert, update and delete many records, with their history, in as short a transaction as possible.

This uses SQL because the ORM is too slow for a large lab sheet. In `benchmarks/lab_sheets.py`, 50,000 rows
take 6 s to write and 4 s to undo. With `bulk_create_with_history` and `QuerySet.delete` each takes over 30 s,
while SQLite's other writers wait for the lock. For a few thousand records or fewer,
use django-simple-history's helpers.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from operator import attrgetter
from typing import Any, TypeVar

from django.db import connection, connections, models
from django.db.models.base import ModelState
from django.utils import timezone

from grainqc.common.caseless import FoldedField

Item = TypeVar("Item")
Unsaved = TypeVar("Unsaved", bound=models.Model)
MAX_QUERY_PARAMETERS = 5000
HISTORY_CREATED, HISTORY_CHANGED, HISTORY_DELETED = "+", "~", "-"


def batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    """Split `items` into lists that are short enough for an `__in` lookup."""
    items = list(items)
    return (
        items[start : start + MAX_QUERY_PARAMETERS] for start in range(0, len(items), MAX_QUERY_PARAMETERS)
    )


def clone_unsaved(unsaved: Unsaved) -> Unsaved:
    """Return a shallow copy of an unsaved record, several times faster than `copy` or the constructor."""
    copied = object.__new__(type(unsaved))
    vars(copied).update(vars(unsaved), _state=ModelState())
    copied._state.fields_cache = dict(unsaved._state.fields_cache)
    return copied


def insert_all(model: type[models.Model], records: Sequence[models.Model]) -> None:
    """Insert `records` with no validation, automatic dates or history. Their primary keys stay unset."""
    fields = _stored_fields(model)
    for field in fields:
        for record in records if isinstance(field, FoldedField) else ():
            field.pre_save(record, add=True)
    names = ", ".join(_quoted(field.column) for field in fields)
    sql = f"INSERT INTO {_quoted(model._meta.db_table)} ({names}) VALUES ({', '.join(['%s'] * len(fields))})"
    _execute_many(sql, fields, records)


def create_all(
    model: type[models.Model], records: Iterable[Any], key: Sequence[str], by: Any, reason: str = ""
) -> list[int]:
    """Insert the unsaved ones among `records` with their history, set their ids, and return those.

    `key` names fields that are unique together. It removes duplicates, and matches the new ids to the
    records. Items that are None are skipped.
    """
    new = {tuple(getattr(r, name) for name in key): r for r in records if r and r.pk is None}
    if not new:
        return []
    stored, now = model._default_manager, timezone.now()
    last_id = stored.aggregate(last=models.Max("id"))["last"] or 0
    for record in new.values():
        record.created_at, record._state.adding = record.created_at or now, False
    insert_all(model, list(new.values()))
    for pk, *values in stored.filter(pk__gt=last_id).order_by("pk").values_list("pk", *key):
        if record := new.get(tuple(values)):
            record.pk = pk
    ids = [record.pk for record in new.values()]
    for batch in batches(ids):
        write_history(stored.filter(pk__in=batch), HISTORY_CREATED, by, reason)
    return ids


def update_all(model: type[models.Model], records: Sequence[models.Model]) -> None:
    """Write every field of `records`, with no validation or history."""
    fields = _stored_fields(model)
    assignments = ", ".join(f"{_quoted(field.column)} = %s" for field in fields)
    sql = f"UPDATE {_quoted(model._meta.db_table)} SET {assignments} WHERE id = %s"
    _execute_many(sql, [*fields, model._meta.pk], records)


def delete_all(records: models.QuerySet, by: Any, reason: str) -> None:
    """Delete `records` and add that to their history. Nothing cascades, so no row may refer to them."""
    write_history(records, HISTORY_DELETED, by, reason)
    records._raw_delete(records.db)


def write_history(records: models.QuerySet, action: str, by: Any, reason: str) -> None:
    """Copy the current rows of `records` to their history table. `action` is the `history_type`."""
    versions = records.model.history.model
    history_values = {
        "history_date": models.Value(timezone.now()),
        "history_type": models.Value(action),
        "history_change_reason": models.Value(reason[:100]),
        "history_user_id": models.Value(by.pk if by else None, models.BigIntegerField()),
    }
    names = [field.attname for field in versions.tracked_fields] + list(history_values)
    select, parameters = (
        records.order_by().annotate(**history_values).values_list(*names).query.sql_with_params()
    )
    with connection.cursor() as cursor:
        table = _quoted(versions._meta.db_table)
        cursor.execute(f"INSERT INTO {table} ({', '.join(map(_quoted, names))}) {select}", parameters)


def _stored_fields(model: type[models.Model]) -> list[Any]:
    return [field for field in model._meta.concrete_fields if not field.primary_key]


def _execute_many(sql: str, fields: list[Any], records: Sequence[models.Model]) -> None:
    database = connections["default"]
    columns = []
    for field in fields:
        prepare = partial(field.get_db_prep_save, connection=database)
        values = map(attrgetter(field.attname), records)
        columns.append(map(prepare if isinstance(field, models.JSONField) else cache(prepare), values))
    with database.cursor() as cursor:
        cursor.executemany(sql, list(zip(*columns, strict=True)))


def _quoted(name: str) -> str:
    return connection.ops.quote_name(name)
