from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from rest_framework.pagination import PageNumberPagination


def records_on(page: Page, found: QuerySet) -> QuerySet:
    """Only ids are sorted and skipped, and not whole rows with all that is joined to them."""
    order = found.query.order_by or found.model._meta.ordering
    # Without a last word on ties, a record could be on two pages or on none.
    found = found.order_by(*order, "-pk" if order and str(order[-1]).startswith("-") else "pk")
    ids = found.values_list("pk", flat=True)[max(page.start_index() - 1, 0) : page.end_index()]
    return found.filter(pk__in=list(ids))


class Pages(Paginator):
    def page(self, number: Any) -> Page:
        page = super().page(number)
        if isinstance(self.object_list, QuerySet):
            page.object_list = records_on(page, self.object_list)
        return page


class Paging(PageNumberPagination):
    django_paginator_class = Pages
    page_size = 50
    page_size_query_param = "page_size"
    max_page_size = 1000
