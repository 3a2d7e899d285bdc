"""Writing many records, with their history, while other writers wait as briefly as possible.

Django's bulk methods spend ten times longer on building statements than the database does on running them.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from operator import attrgetter
from typing import Any, TypeVar

from django.db import connection, connections, models
from django.utils import timezone

Item = TypeVar("Item")
MOST_PARAMETERS = 5000
CREATED, CHANGED, DELETED = "+", "~", "-"


def batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    """In portions that fit an `__in` lookup."""
    items = list(items)
    return (items[start : start + MOST_PARAMETERS] for start in range(0, len(items), MOST_PARAMETERS))


def insert_all(model: type[models.Model], records: Sequence[models.Model]) -> None:
    """Nothing is checked or filled in, and the records do not learn their ids."""
    fields = _stored_fields(model)
    names = ", ".join(_quoted(field.column) for field in fields)
    sql = f"INSERT INTO {_quoted(model._meta.db_table)} ({names}) VALUES ({', '.join(['%s'] * len(fields))})"
    _run_for_each(sql, fields, records)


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
