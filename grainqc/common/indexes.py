"""Trigram indexes for substring search: `pg_trgm` on PostgreSQL, FTS5 tables on SQLite."""

import sqlite3
from typing import Any

from django.apps import apps
from django.db import connection, models, transaction
from django.db.backends.ddl_references import Statement
from django.db.models.expressions import RawSQL

TRIGRAM_LENGTH = 3

# Where the extension is missing or forbidden, searches are slower but still correct.
ON_POSTGRESQL = """DO $$ BEGIN
    CREATE EXTENSION IF NOT EXISTS pg_trgm;
    CREATE INDEX %(name)s ON %(table)s USING gin (%(trigrams)s);
EXCEPTION WHEN insufficient_privilege OR feature_not_supported OR undefined_file OR undefined_object THEN
    NULL;
END $$"""

FTS_INSERT = "INSERT INTO {words} (rowid, {columns}) VALUES (new.id, {new});"
FTS_DELETE = "INSERT INTO {words} ({words}, rowid, {columns}) VALUES ('delete', old.id, {old});"
TRIGGERS = {
    "insert": f"AFTER INSERT ON {{table}} BEGIN {FTS_INSERT} END",
    "delete": f"AFTER DELETE ON {{table}} BEGIN {FTS_DELETE} END",
    "update": (
        f"AFTER UPDATE ON {{table}} WHEN ({{old}}) IS NOT ({{new}}) BEGIN {FTS_DELETE} {FTS_INSERT} END"
    ),
}


class SearchIndex(models.Index):
    """A trigram index on text fields.

    On SQLite it is an ordinary index, for words too short for the FTS5 table that `ensure_fts_tables` adds.
    """

    def create_sql(self, model: Any, schema_editor: Any, using: str = "", **options: Any) -> Statement:
        plain = super().create_sql(model, schema_editor, using, **options)
        if schema_editor.connection.vendor != "postgresql":
            return plain
        trigrams = ", ".join(f'UPPER("{name}"::text) gin_trgm_ops' for name in self.fields)
        return Statement(ON_POSTGRESQL, **plain.parts, trigrams=trigrams)

    @property
    def fts_table(self) -> str:
        return f"{self.name}_words"


def fts_filter(model: type[models.Model], name: str, word: str, limit: int) -> models.Q | None:
    """Return a filter for up to `limit` rows with `word` in field `name`, using SQLite's FTS5 table.

    Return None if no such table applies.
    """
    index = next((index for index in _search_indexes(model) if name in index.fields), None)
    if not index or len(word) < TRIGRAM_LENGTH or not _supports_fts():
        return None
    phrase = '"{}"'.format(word.replace('"', '""'))
    query = f'SELECT rowid FROM {index.fts_table} WHERE "{name}" MATCH %s LIMIT %s'
    return models.Q(pk__in=RawSQL(query, [phrase, limit]))


def ensure_fts_tables() -> None:
    """Create and fill the FTS5 tables and triggers that are missing or out of date.

    Call it after migrating: SQLite alters a table by copying it, which loses its triggers.
    """
    if not _supports_fts():
        return
    with transaction.atomic(), connection.cursor() as cursor:
        present = {sql for (sql,) in cursor.execute("SELECT sql FROM sqlite_master")}
        for model in apps.get_models():
            for index in _search_indexes(model):
                parts = _fts_statements(model._meta.db_table, index)
                if present >= set(parts.values()):
                    continue
                for part, sql in parts.items():
                    cursor.execute(f"DROP {part}")
                    cursor.execute(sql)
                cursor.execute(f"INSERT INTO {index.fts_table} ({index.fts_table}) VALUES ('rebuild')")


def _fts_statements(table: str, index: SearchIndex) -> dict[str, str]:
    """Map the target of a DROP statement to the CREATE statement, for an FTS5 table and its triggers."""
    words = index.fts_table
    columns, old, new = (", ".join(f'{row}"{name}"' for name in index.fields) for row in ("", "old.", "new."))
    options = f"content={table}, content_rowid=id, columnsize=0, tokenize=trigram"
    parts = {f"TABLE IF EXISTS {words}": f"CREATE VIRTUAL TABLE {words} USING fts5({columns}, {options})"}
    for event, trigger in TRIGGERS.items():
        body = trigger.format(table=table, words=words, columns=columns, old=old, new=new)
        parts[f"TRIGGER IF EXISTS {words}_{event}"] = f"CREATE TRIGGER {words}_{event} {body}"
    return parts


def _search_indexes(model: type[models.Model]) -> list[SearchIndex]:
    return [index for index in model._meta.indexes if isinstance(index, SearchIndex)]


def _supports_fts() -> bool:
    return connection.vendor == "sqlite" and sqlite3.sqlite_version_info >= (3, 34)
