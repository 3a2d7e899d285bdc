"""Finding the records that contain some words, alike on pages and in the API."""

import re
from collections.abc import Sequence
from typing import Any

from django.db import connection
from django.db.models import Model, Q, QuerySet
from rest_framework.filters import SearchFilter
from rest_framework.request import Request

from grainqc.common.indexes import indexed_rows

MAX_WORDS = 10
FEW = 3000


def containing(found: QuerySet, fields: Sequence[str], words: Sequence[str]) -> QuerySet:
    """Those with every word in one of the fields.

    The indexes name the few records that hold a rare word. If all the words are common, reading the list in
    its order soon fills a page.
    """
    narrowed = False
    for word in sorted(words[:MAX_WORDS], key=len, reverse=True) if fields else ():
        if not narrowed and (ids := _few_holding(found.model, fields, word)) is not None:
            found, narrowed = found.filter(pk__in=ids), True
        else:
            found = found.filter(holding(fields, word))
    return found


def holding(fields: Sequence[str], word: str) -> Q:
    if connection.vendor == "sqlite" and not word.isascii():  # its LIKE tells Ł from ł
        return Q(*((f"{name}__iregex", re.escape(word)) for name in fields), _connector=Q.OR)
    return Q(*((f"{name}__icontains", word) for name in fields), _connector=Q.OR)


def _few_holding(model: type[Model], fields: Sequence[str], word: str) -> set[int] | None:
    """None if there are many. Each field is searched by itself, which lets its index serve."""
    ids: set[int] = set()
    for name in fields:
        relation, _, rest = name.partition("__")
        if rest:
            other: Any = model._meta.get_field(relation).related_model
            if (related := _few_holding(other, [rest], word)) is None:
                return None
            within = Q(**{f"{relation}__in": related})
        else:
            within = indexed_rows(model, name, word, FEW) or holding([name], word)
        ids.update(model._base_manager.filter(within).order_by().values_list("pk", flat=True)[:FEW])
        if len(ids) >= FEW:
            return None
    return ids


class Search(SearchFilter):
    def filter_queryset(self, request: Request, queryset: Any, view: Any) -> Any:
        return containing(
            queryset, self.get_search_fields(view, request) or (), self.get_search_terms(request)
        )
