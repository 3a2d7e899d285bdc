"""Finding the records that contain some words, alike on pages and in the API."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Model, Q, QuerySet
from rest_framework.filters import SearchFilter
from rest_framework.request import Request

MAX_WORDS = 10
FEW = 200


def containing(found: QuerySet, fields: Sequence[str], words: Sequence[str]) -> QuerySet:
    """Those with every word in one of the fields.

    Each field is searched by itself, which lets an index serve. Where that finds few records, their ids
    stand in for the search, and counting and paging need not make it again.
    """
    for word in words[:MAX_WORDS]:
        anywhere = Q()
        for name in fields:
            within = _contains(found.model, name, word)
            ids = list(found.filter(within).order_by().values_list("pk", flat=True)[:FEW])
            anywhere |= Q(pk__in=ids) if len(ids) < FEW else within
        found = found.filter(anywhere)
    return found


def _contains(model: type[Model], name: str, word: str) -> Q:
    relation, _, rest = name.partition("__")
    if not rest:
        return Q(**{f"{name}__icontains": word})
    related: Any = model._meta.get_field(relation).related_model
    return Q(**{f"{relation}__in": related._base_manager.filter(_contains(related, rest, word))})


class Search(SearchFilter):
    def filter_queryset(self, request: Request, queryset: Any, view: Any) -> Any:
        return containing(
            queryset, self.get_search_fields(view, request) or (), self.get_search_terms(request)
        )
