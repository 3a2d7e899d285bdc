from typing import Any

from django.db import models
from django.db.backends.ddl_references import Statement

# Where the extension is missing or forbidden, searches are slower but no less right.
TRIGRAMS = """DO $$ BEGIN
    CREATE EXTENSION IF NOT EXISTS pg_trgm;
    CREATE INDEX %(name)s ON %(table)s USING gin (%(trigrams)s);
EXCEPTION WHEN insufficient_privilege OR feature_not_supported OR undefined_file OR undefined_object THEN
    NULL;
END $$"""


class SearchIndex(models.Index):
    """For `icontains`. On SQLite it is an ordinary index, which is at least quicker to read than the rows."""

    def create_sql(self, model: Any, schema_editor: Any, using: str = "", **options: Any) -> Statement:
        plain = super().create_sql(model, schema_editor, using, **options)
        if schema_editor.connection.vendor != "postgresql":
            return plain
        trigrams = ", ".join(f'UPPER("{name}"::text) gin_trgm_ops' for name in self.fields)
        return Statement(TRIGRAMS, **plain.parts, trigrams=trigrams)
