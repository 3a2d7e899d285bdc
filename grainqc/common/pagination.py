"""Pages of a list, at a cost that does not grow with its length."""

from contextlib import suppress
from functools import cached_property, partial
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from rest_framework.pagination import PageNumberPagination
from rest_framework.request import Request
from rest_framework.response import Response

MAX_COUNT, MAX_API_COUNT = 10_000, 200_000
MAX_PAGE_NUMBER = 10**9


class BoundedPaginator(Paginator):
    """A paginator that counts at most `count_limit` records from the start of the requested page."""

    object_list: Any

    def __init__(self, records: Any, per_page: int, count_limit: int | None = None) -> None:
        super().__init__(records, per_page)
        self.count_limit = count_limit or MAX_COUNT

    def validate_number(self, number: Any) -> int:
        if "count" not in vars(self):
            with suppress(TypeError, ValueError):
                self.count_limit += (min(max(int(number), 1), MAX_PAGE_NUMBER) - 1) * self.per_page
        return super().validate_number(number)

    def page(self, number: Any) -> Page:
        page = super().page(number)
        if isinstance(self.object_list, QuerySet):
            page.object_list = _records_on(page, self.object_list)
        return page

    @cached_property
    def count(self) -> int:
        if not isinstance(self.object_list, QuerySet):
            return len(self.object_list)
        return self.object_list.order_by().values("pk")[: self.count_limit + 1].count()

    @property
    def counted_all(self) -> bool:
        """Whether `count` is the true total, and not only the limit."""
        return self.count <= self.count_limit or not isinstance(self.object_list, QuerySet)


class IdPaginator(BoundedPaginator):
    """Pages a queryset of ids, whose order must have no ties."""

    def page(self, number: Any) -> Page:
        return Paginator.page(self, number)


def _records_on(page: Page, found: QuerySet) -> QuerySet:
    """Return the page's records. Only ids are sorted and skipped, which is faster than joined rows."""
    order = found.query.order_by or found.model._meta.ordering
    # Without a tie-breaker, a record could be on two pages or on none.
    found = found.order_by(*order, "-pk" if order and str(order[-1]).startswith("-") else "pk")
    ids = found.values_list("pk", flat=True)[max(page.start_index() - 1, 0) : page.end_index()]
    return found.filter(pk__in=list(ids))


class BoundedPagination(PageNumberPagination):
    """The API's pagination. `count` is null when there are more records than the paginator counts."""

    page: Any
    page_size = 50
    page_size_query_param = "page_size"
    max_page_size = 1000
    last_page_strings = ()  # the last is not always known

    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list | None:
        # Each hit of a search costs far more to count than a row of a plain list.
        limit = MAX_COUNT if request.query_params.get("search") else MAX_API_COUNT
        self.django_paginator_class = partial(BoundedPaginator, count_limit=limit)  # type: ignore[assignment]
        return super().paginate_queryset(queryset, request, view)

    def get_paginated_response(self, data: Any) -> Response:
        response = super().get_paginated_response(data)
        if not self.page.paginator.counted_all:
            response.data["count"] = None
        return response

    def get_paginated_response_schema(self, schema: Any) -> dict[str, Any]:
        paged = super().get_paginated_response_schema(schema)
        paged["properties"]["count"] |= {"nullable": True, "description": "Null if there are very many."}
        return paged
