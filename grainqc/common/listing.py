"""The list page: it searches, filters, sorts, pages and exports."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from typing import Any

import django_tables2 as tables
from django import forms
from django.contrib import messages
from django.core.exceptions import FieldDoesNotExist
from django.db import models
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render
from django.urls import reverse
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _
from django_filters import BooleanFilter, FilterSet, ModelChoiceFilter, NumberFilter
from django_filters.filterset import filterset_factory
from django_stubs_ext import StrOrPromise
from django_tables2.columns import BoundColumn
from django_tables2.rows import BoundRow, BoundRows

from grainqc.common.errors import ConflictError
from grainqc.common.exports import EXPORT_FORMATS, download_table
from grainqc.common.models import lookup_field_of, trim_decimal
from grainqc.common.pagination import BoundedPaginator
from grainqc.common.roles import Role
from grainqc.common.search import filter_by_words
from grainqc.common.templatetags.formatting import local_time

ROWS_PER_PAGE = 50

# Given the records' ids, and whether they are exported: each column's heading, and its values by id.
AddedColumns = Callable[[Sequence[int], bool], list[tuple[str, dict[int, Any]]]]


class ListingFilterSet(FilterSet):
    """The base filter set of a `Listing`, with widgets that fit on one row."""

    @classmethod
    def filter_for_lookup(cls, field: models.Field, lookup_type: str) -> tuple[type, dict[str, Any]]:
        if lookup_field_of(field.related_model):  # too many for a drop-down: links set this filter
            return NumberFilter, {"widget": forms.HiddenInput, "max_digits": 18}
        if field.many_to_many:  # a single choice, since a multiple one would not fit the filter row
            return ModelChoiceFilter, {"queryset": field.related_model._default_manager.all()}  # type: ignore[union-attr]
        if isinstance(field, models.BooleanField):
            either = [("", _("All")), ("true", _("Yes")), ("false", _("No"))]
            return BooleanFilter, {"widget": forms.Select(choices=either)}
        return super().filter_for_lookup(field, lookup_type)


@dataclass(frozen=True)
class ListAction:
    """A button above a list."""

    label: StrOrPromise
    page: str
    role: Role = Role.VIEWER

    @property
    def url(self) -> str:
        return reverse(self.page)


@dataclass(frozen=True)
class Listing:
    """The declaration of a list page. Its `page` method is the view."""

    queryset: models.QuerySet
    columns: tuple[str, ...]  # the first leads to the record's page
    search: tuple[str, ...]
    empty: StrOrPromise  # what to do next, when there is nothing to list
    filters: tuple[str, ...] = ()
    special_columns: dict[str, tables.Column] = field(default_factory=dict)
    reader: Role = Role.VIEWER
    actions: tuple[ListAction, ...] = ()  # the last is the main one
    template: str = "common/list.html"
    hides_archived: bool = True
    also_archived: models.Q = field(default_factory=models.Q)  # those listed with the archived ones
    title: StrOrPromise = ""  # by default, the records' plural
    added_columns: AddedColumns | None = None  # read only for the records that are shown, so not sortable
    not_on_phones: tuple[str, ...] = ()  # columns that would push the main ones off a narrow screen

    @cached_property
    def filterset(self) -> type[FilterSet]:
        return filterset_factory(self.queryset.model, ListingFilterSet, self.filters)

    def page(self, request: HttpRequest, **extra_context: Any) -> HttpResponseBase:
        """Render the list, or download all its rows if `export` is in the query string."""
        self.reader.require(request.user)
        title = self.title or capfirst(self.queryset.model._meta.verbose_name_plural)
        archivable = self.hides_archived and self._field("archived") is not None
        found = self.search_records(request.GET.get("q", ""))
        if archivable:
            archived = models.Q(archived=True) | self.also_archived
            found = found.filter(archived if request.GET.get("archived") else ~archived)
        filters = self.filterset(request.GET, found)
        table = self._table(request, filters.qs)
        if (file_format := request.GET.get("export")) in EXPORT_FORMATS:
            try:
                return self._download(table, str(title), str(file_format))
            except ConflictError as error:
                messages.warning(request, str(error))
        paginator = BoundedPaginator(table.data.data, ROWS_PER_PAGE)
        page = paginator.get_page(request.GET.get("page"))
        if self.added_columns:
            table = self._table(request, filters.qs, self.added_columns([one.pk for one in page], False))
        page.object_list = BoundRows(page.object_list, table)
        table.paginator, table.page, table.not_on_phones = paginator, page, self.not_on_phones
        context = {
            "title": title,
            "table": table,
            "filters": filters,
            "listing": self,
            "archivable": archivable,
        }
        context["actions"] = [action for action in self.actions if action.role.held_by(request.user)]
        context["main_action"] = next(reversed(context["actions"]), None)
        return render(request, self.template, context | extra_context)

    def search_records(self, words: str) -> models.QuerySet:
        """Return the records that have every one of the space-separated `words` in a `search` field."""
        return filter_by_words(self.queryset.all(), self.search, words.replace("\0", "").split())

    def _table(
        self, request: HttpRequest, found: models.QuerySet, added: Sequence[tuple[str, dict[int, Any]]] = ()
    ) -> tables.Table:
        columns = [(name, self.special_columns.get(name) or self._column(name)) for name in self.columns]
        columns += [(f"added_{number}", AddedColumn(*column)) for number, column in enumerate(added)]
        related = [name for name in self.columns if getattr(self._field(name), "is_relation", False)]
        table = tables.Table(found.select_related(*related) if related else found, extra_columns=columns)
        tables.RequestConfig(request, paginate=False).configure(table)
        return table

    def _download(self, table: tables.Table, name: str, file_format: str) -> HttpResponseBase:
        records = table.data.data
        added = (
            self.added_columns(list(records.values_list("pk", flat=True)), True) if self.added_columns else []
        )
        header = [*(str(column.header) for column in table.columns), *(heading for heading, _values in added)]
        cells = [_cell_reader(table, column) for column in table.columns]
        rows = (
            [
                *(_exported(cell(record)) for cell in cells),
                *(values.get(record.pk) for _heading, values in added),
            ]
            for record in records.iterator(2000)
        )
        return download_table(name, file_format, header, rows)

    def _column(self, name: str) -> tables.Column:
        shown = self._field(name)
        linked = name == self.columns[0] or hasattr(getattr(shown, "related_model", None), "get_absolute_url")
        if isinstance(shown, models.BooleanField):
            return tables.BooleanColumn(yesno="✓,–")
        if isinstance(shown, models.DateTimeField):
            return LocalTimeColumn(linkify=linked)
        if isinstance(shown, models.DecimalField):
            return DecimalColumn()
        lookup_field = lookup_field_of(getattr(shown, "related_model", None))
        order_by = f"{name}__{lookup_field}" if lookup_field else None  # by the code shown, and not by date
        return tables.Column(linkify=linked, orderable=shown is not None, order_by=order_by)

    def _field(self, name: str) -> Any:
        try:
            return self.queryset.model._meta.get_field(name)
        except FieldDoesNotExist:
            return None


class AddedColumn(tables.Column):
    def __init__(self, heading: str, values: dict[int, Any]) -> None:
        super().__init__(heading, accessor="pk", orderable=False)
        self.values = values

    def render(self, value: int) -> Any:
        return self.values.get(value)


class LocalTimeColumn(tables.Column):
    def render(self, value: datetime) -> str:
        return local_time(value)


class DecimalColumn(tables.Column):
    def render(self, value: Decimal) -> Decimal:
        return trim_decimal(value)


def _cell_reader(table: tables.Table, column: BoundColumn) -> Callable[[models.Model], Any]:
    """Return a function that reads this column's value from a record.

    django-tables2 works out how to read each cell separately, which would take most of an export's time.
    """
    if type(column.column) not in (tables.Column, LocalTimeColumn, DecimalColumn):
        return lambda record: BoundRow(record, table).get_cell_value(column.name)
    labels = dict(getattr(column.accessor.get_field(table.data.model), "flatchoices", ()))
    path = column.accessor.bits

    def read(value: Any) -> Any:
        for name in path:
            if (value := getattr(value, name)) in (None, ""):
                return None
        value = value() if callable(value) else value
        return column.column.render(labels.get(value, value) if labels else value)

    return read


def _exported(value: Any) -> Any:
    if isinstance(value, Decimal):
        return float(value)
    return value if value is None or isinstance(value, int | float) else str(value)
