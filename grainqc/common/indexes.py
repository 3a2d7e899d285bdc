"""Indexes that find a word anywhere in a column, by its runs of three letters."""

import sqlite3
from typing import Any

from django.apps import apps
from django.db import connection, models, transaction
from django.db.backends.ddl_references import Statement
from django.db.models.expressions import RawSQL

TRIGRAM = 3

# Where the extension is missing or forbidden, searches are slower but no less right.
ON_POSTGRESQL = """DO $$ BEGIN
    CREATE EXTENSION IF NOT EXISTS pg_trgm;
    CREATE INDEX %(name)s ON %(table)s USING gin (%(trigrams)s);
EXCEPTION WHEN insufficient_privilege OR feature_not_supported OR undefined_file OR undefined_object THEN
    NULL;
END $$"""

ADD = "INSERT INTO {words} (rowid, {columns}) VALUES (new.id, {new});"
REMOVE = "INSERT INTO {words} ({words}, rowid, {columns}) VALUES ('delete', old.id, {old});"
TRIGGERS = {
    "insert": f"AFTER INSERT ON {{table}} BEGIN {ADD} END",
    "delete": f"AFTER DELETE ON {{table}} BEGIN {REMOVE} END",
    "update": f"AFTER UPDATE ON {{table}} WHEN ({{old}}) IS NOT ({{new}}) BEGIN {REMOVE} {ADD} END",
}


class SearchIndex(models.Index):
    """On SQLite it is an ordinary index, for words too short for the table that `index_words` adds."""

    def create_sql(self, model: Any, schema_editor: Any, using: str = "", **options: Any) -> Statement:
        plain = super().create_sql(model, schema_editor, using, **options)
        if schema_editor.connection.vendor != "postgresql":
            return plain
        trigrams = ", ".join(f'UPPER("{name}"::text) gin_trgm_ops' for name in self.fields)
        return Statement(ON_POSTGRESQL, **plain.parts, trigrams=trigrams)

    @property
    def word_table(self) -> str:
        return f"{self.name}_words"


def indexed_rows(model: type[models.Model], name: str, word: str, most: int) -> models.Q | None:
    """Some of the rows with the word in that field, where only SQLite's own syntax can find them quickly."""
    index = next((index for index in _search_indexes(model) if name in index.fields), None)
    if not index or len(word) < TRIGRAM or not _has_word_tables():
        return None
    phrase = '"{}"'.format(word.replace('"', '""'))
    query = f'SELECT rowid FROM {index.word_table} WHERE "{name}" MATCH %s LIMIT %s'
    return models.Q(pk__in=RawSQL(query, [phrase, most]))


def index_words() -> None:
    """Call it after migrating: to alter a table, SQLite copies it and leaves its triggers behind."""
    if not _has_word_tables():
        return
    with transaction.atomic(), connection.cursor() as cursor:
        present = {sql for (sql,) in cursor.execute("SELECT sql FROM sqlite_master")}
        for model in apps.get_models():
            for index in _search_indexes(model):
                parts = _word_table(model._meta.db_table, index)
                if present >= set(parts.values()):
                    continue
                for part, sql in parts.items():
                    cursor.execute(f"DROP {part}")
                    cursor.execute(sql)
                cursor.execute(f"INSERT INTO {index.word_table} ({index.word_table}) VALUES ('rebuild')")


def _word_table(table: str, index: SearchIndex) -> dict[str, str]:
    """How to drop each of its parts, and how to create it."""
    words = index.word_table
    columns, old, new = (", ".join(f'{row}"{name}"' for name in index.fields) for row in ("", "old.", "new."))
    options = f"content={table}, content_rowid=id, columnsize=0, tokenize=trigram"
    parts = {f"TABLE IF EXISTS {words}": f"CREATE VIRTUAL TABLE {words} USING fts5({columns}, {options})"}
    for event, trigger in TRIGGERS.items():
        body = trigger.format(table=table, words=words, columns=columns, old=old, new=new)
        parts[f"TRIGGER IF EXISTS {words}_{event}"] = f"CREATE TRIGGER {words}_{event} {body}"
    return parts


def _search_indexes(model: type[models.Model]) -> list[SearchIndex]:
    return [index for index in model._meta.indexes if isinstance(index, SearchIndex)]


def _has_word_tables() -> bool:
    return connection.vendor == "sqlite" and sqlite3.sqlite_version_info >= (3, 34)
