"""Writing many records, with their history, while other writers wait as briefly as possible.

Django's bulk methods spend ten times longer on building statements than the database does on running them.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from operator import attrgetter
from typing import Any, TypeVar

from django.db import connection, connections, models
from django.db.models.base import ModelState
from django.utils import timezone

Item = TypeVar("Item")
Unsaved = TypeVar("Unsaved", bound=models.Model)
MOST_PARAMETERS = 5000
CREATED, CHANGED, DELETED = "+", "~", "-"


def batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    """In portions that fit an `__in` lookup."""
    items = list(items)
    return (items[start : start + MOST_PARAMETERS] for start in range(0, len(items), MOST_PARAMETERS))


def clone(unsaved: Unsaved) -> Unsaved:
    """Several times quicker than `copy`, or than making the record afresh."""
    twin = object.__new__(type(unsaved))
    vars(twin).update(vars(unsaved), _state=ModelState())
    twin._state.fields_cache = dict(unsaved._state.fields_cache)
    return twin


def insert_all(model: type[models.Model], records: Sequence[models.Model]) -> None:
    """Nothing is checked or filled in, and the records do not learn their ids."""
    fields = _stored_fields(model)
    names = ", ".join(_quoted(field.column) for field in fields)
    sql = f"INSERT INTO {_quoted(model._meta.db_table)} ({names}) VALUES ({', '.join(['%s'] * len(fields))})"
    _run_for_each(sql, fields, records)


def create_all(
    model: type[models.Model], records: Iterable[Any], key: Sequence[str], by: Any, reason: str = ""
) -> list[int]:
    """Store those that are unsaved, with their history, and give them their ids. `key` tells them apart."""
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
        write_history(stored.filter(pk__in=batch), CREATED, by, reason)
    return ids


def update_all(model: type[models.Model], records: Sequence[models.Model]) -> None:
    fields = _stored_fields(model)
    settings = ", ".join(f"{_quoted(field.column)} = %s" for field in fields)
    sql = f"UPDATE {_quoted(model._meta.db_table)} SET {settings} WHERE id = %s"
    _run_for_each(sql, [*fields, model._meta.pk], records)


def delete_all(records: models.QuerySet, by: Any, reason: str) -> None:
    """Nothing may refer to them."""
    write_history(records, DELETED, by, reason)
    records._raw_delete(records.db)


def write_history(records: models.QuerySet, action: str, by: Any, reason: str) -> None:
    """Add the records, as they now stand, to their history."""
    versions = records.model.history.model
    told = {
        "history_date": models.Value(timezone.now()),
        "history_type": models.Value(action),
        "history_change_reason": models.Value(reason[:100]),
        "history_user_id": models.Value(by.pk if by else None, models.BigIntegerField()),
    }
    names = [field.attname for field in versions.tracked_fields] + list(told)
    select, parameters = records.order_by().annotate(**told).values_list(*names).query.sql_with_params()
    with connection.cursor() as cursor:
        table = _quoted(versions._meta.db_table)
        cursor.execute(f"INSERT INTO {table} ({', '.join(map(_quoted, names))}) {select}", parameters)


def _stored_fields(model: type[models.Model]) -> list[Any]:
    return [field for field in model._meta.concrete_fields if not field.primary_key]


def _run_for_each(sql: str, fields: list[Any], records: Sequence[models.Model]) -> None:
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
