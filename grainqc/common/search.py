"""Finding the records that contain some words, alike on pages and in the API."""

import re
from collections.abc import Sequence
from typing import Any

from django.db import connection
from django.db.models import Model, Q, QuerySet
from rest_framework.filters import SearchFilter
from rest_framework.request import Request

from grainqc.common.indexes import fts_filter

MAX_WORDS = 10
MAX_RARE_MATCHES = 3000


def filter_by_words(found: QuerySet, fields: Sequence[str], words: Sequence[str]) -> QuerySet:
    """Filter `found` to the records that have every word in one of the fields.

    A rare word is looked up in the indexes, which give a few ids. If all the words are common, scanning the
    list in its order soon fills a page.
    """
    narrowed = False
    for word in sorted(words[:MAX_WORDS], key=len, reverse=True) if fields else ():
        if not narrowed and (ids := _ids_if_rare(found.model, fields, word)) is not None:
            found, narrowed = found.filter(pk__in=ids), True
        else:
            found = found.filter(word_filter(fields, word))
    return found


def word_filter(fields: Sequence[str], word: str) -> Q:
    """Return a filter for records with `word` in any of the fields, ignoring case."""
    if connection.vendor == "sqlite" and not word.isascii():  # its LIKE ignores case only in ASCII
        return Q(*((f"{name}__iregex", re.escape(word)) for name in fields), _connector=Q.OR)
    return Q(*((f"{name}__icontains", word) for name in fields), _connector=Q.OR)


def _ids_if_rare(model: type[Model], fields: Sequence[str], word: str) -> set[int] | None:
    """Return the ids of the records that contain `word`, or None if there are too many.

    Each field is searched separately, so that its index can be used.
    """
    ids: set[int] = set()
    for name in fields:
        relation, _, rest = name.partition("__")
        if rest:
            other: Any = model._meta.get_field(relation).related_model
            if (related := _ids_if_rare(other, [rest], word)) is None:
                return None
            within = Q(**{f"{relation}__in": related})
        else:
            within = fts_filter(model, name, word, MAX_RARE_MATCHES) or word_filter([name], word)
        ids.update(
            model._base_manager.filter(within).order_by().values_list("pk", flat=True)[:MAX_RARE_MATCHES]
        )
        if len(ids) >= MAX_RARE_MATCHES:
            return None
    return ids


class WordSearchFilter(SearchFilter):
    """The API's `search` parameter, which matches as the list pages do."""

    def filter_queryset(self, request: Request, queryset: Any, view: Any) -> Any:
        return filter_by_words(
            queryset, self.get_search_fields(view, request) or (), self.get_search_terms(request)
        )
