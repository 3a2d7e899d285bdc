"""The Results page, which shows one query as a table, as means or as a chart."""

from collections.abc import Container, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from analysis.errors import BadInputError
from grainqc.common.listing import ROWS_PER_PAGE
from grainqc.common.pagination import BoundedPaginator, IdPaginator
from grainqc.results_table.charts import Points, histogram_chart, scatter_chart, trend_chart
from grainqc.results_table.models import SavedView
from grainqc.results_table.rendering import means_rows, sample_rows
from grainqc.results_table.selectors.columns import Column
from grainqc.results_table.selectors.means import group_means
from grainqc.results_table.selectors.query import OPERATORS, ResultsQuery
from grainqc.results_table.selectors.rows import read_rows
from grainqc.results_table.tables import PAGE_WAIT_S, ResultsTable, UpdatingError
from grainqc.samples.models import Lot
from grainqc.samples.selectors import recent_attribute_texts

VIEWS = {
    "": _("Table"),
    "means": _("Means"),
    "trend": _("Trend"),
    "histogram": _("Histogram"),
    "scatter": _("Scatter plot"),
}
VIEW_PARAMETERS = ("view", "by", "across", "x", "y", "colour")
GROUPS_PER_PAGE = 200

Context = dict[str, Any]


def results_page(request: HttpRequest) -> HttpResponse:
    parameters = _without(request.GET, ("page", "add"))
    view = name if (name := parameters.get("view", "")) in VIEWS else ""
    saved_views = list(SavedView.objects.filter(archived=False))
    context: Context = {
        "views": VIEWS,
        "view": view,
        "query_string": parameters.urlencode(),
        "saved_views": saved_views,
        "saved": next((one for one in saved_views if _same(QueryDict(one.query), parameters)), None),
    }
    try:
        page = ResultsPage(request.GET)
        context |= page.filters()
        try:
            context |= page.means() if view == "means" else page.chart(view) if view else page.table_page()
        finally:
            context |= page.choices()
    except UpdatingError as updating:
        context["updating"] = updating.count
    except BadInputError as error:
        context["error"] = str(error)
    return render(request, "results_table/page.html", context, status=400 if "error" in context else 200)


class ResultsPage:
    """Builds the parts of the page's context."""

    def __init__(self, parameters: QueryDict) -> None:
        self.parameters, self.query = parameters, ResultsQuery(parameters)
        self.table = ResultsTable(self.query, PAGE_WAIT_S)
        self.filled: list[Column] = []  # the results that have values
        self.shown: list[Column] = self.query.chosen

    def filters(self) -> Context:
        """Return the filter row. It has boxes for each attribute, and for each column that is filtered."""
        query, given, suggested = self.query, self.parameters, recent_attribute_texts()
        filtered = {one.column.key for one in query.conditions} | {given.get("add"), *suggested}
        boxes = [
            {
                "column": column,
                "suggestions": suggested.get(column.key),
                **{operator: given.get(f"{column.key}__{operator}", "") for operator in OPERATORS},
            }
            for column in query.all_columns.values()
            if column.key in filtered
        ]
        kept = ("columns", "sort", *VIEW_PARAMETERS)
        return {
            "form": query.form,
            "boxes": boxes,
            "lot": (lot := query.form.cleaned_data["lot"]) and Lot.objects.filter(pk=lot).first(),
            "is_filtered": bool(query.conditions or any(query.form.cleaned_data.values())),
            "unfiltered_url": f"?{_without(given, given.keys() - kept).urlencode()}",
            "beside_filters": _pairs(_without(given, given.keys() - kept)),
            "beside_columns": _pairs(_without(given, ("columns", "page", "add"))),
            "beside_view": _pairs(_without(given, (*VIEW_PARAMETERS[1:], "page", "add"))),
        }

    def choices(self) -> Context:
        """Return the columns that the page's menus offer."""
        details, wanted = self.table.details, {one.key for one in (*self.filled, *self.shown)}
        results = [one for one in self.query.all_columns.values() if one.is_result and one.key in wanted]
        return {
            "sections": [
                (name, list(own)) for name, own in groupby(details[1:] + results, lambda c: c.section)
            ],
            "shown_keys": {column.key for column in self.shown},
            "has_chosen": bool(self.query.chosen),
            "results": results,
            "numbers": [column for column in results if column.is_number],
            "groupings": details[1:],
        }

    def table_page(self) -> Context:
        ids = self.table.sorted_ids()
        page = IdPaginator(ids, ROWS_PER_PAGE).get_page(self.parameters.get("page"))
        on_page = list(page.object_list)
        self.table.refresh_chosen(on_page)
        self.filled = self.table.filled_results()
        columns = self.query.columns(self._default_columns(self.table.details))
        rows = list(read_rows(on_page, columns))
        if not self.query.chosen:  # a breeder has no lots, and barley no milling rates
            columns = [
                c
                for c in columns
                if c.key in self._used_keys or any(row.value(c) is not None for row in rows)
            ]
        self.shown = columns
        return {
            "page": page,
            "headings": [self._heading(column) for column in columns],
            **sample_rows(rows, columns),
            "export_url": self._export_url("api:results-list"),
        }

    def means(self) -> Context:
        self.table.refresh_chosen(self.table.samples([]))
        self.filled = self.table.filled_results(self.table.first_ids())
        self.shown = self.query.chosen or self._default_columns([])
        by, across = self._picked("by") or self.query.column("cultivar"), self._picked("across")
        means = group_means(self.query.samples, self.shown, by, across)
        page = BoundedPaginator(list(means.samples), GROUPS_PER_PAGE).get_page(self.parameters.get("page"))
        keys = ",".join(column.key for column in self.shown)
        return {
            "by": by,
            "across": across,
            "means": means if means.columns else None,
            "spans": [(column, len(list(own))) for column, own in groupby(one for one, _ in means.columns)],
            "page": page,
            "rows": means_rows(means, page.object_list),
            "export_url": self._export_url("api:results-means", "by", "across", columns=keys),
        }

    def chart(self, view: str) -> Context:
        x, y, colour = self._picked("x"), self._picked("y"), self._picked("colour")
        if not y or (view == "scatter" and not x):
            self.table.refresh_chosen(self.table.samples([]))
        self.filled = self.table.filled_results(self.table.first_ids())
        numbers = [c for c in self.query.chosen or self._default_columns([]) if c.is_number]
        y = y or next(iter(numbers), None)
        x = (x or _partner(y, numbers)) if y and view == "scatter" else None
        plotted = [column for column in (x, y) if column]
        if wrong := [one for one in plotted if not one.is_number]:
            raise BadInputError(_("“%s” is not a number. Choose another column.") % wrong[0].label)
        if colour and colour.is_result:
            raise BadInputError(_("Samples cannot be grouped by “%s”, which is a result.") % colour.label)
        self.filled += plotted
        context: Context = {"x": x, "y": y, "colour": colour}
        if y and (
            points := Points(self.table.samples(plotted), plotted, self.query.column("received"), colour)
        ):
            draw = trend_chart if view == "trend" else histogram_chart
            context["drawn"] = scatter_chart(points, x, y) if x else draw(points, y)
            context["export_url"] = self._export_url("api:results-list")
        return context

    def _default_columns(self, details: Sequence[Column]) -> list[Column]:
        """Return the main columns, and those that the samples are filtered or sorted by."""
        main = {one.key for one in (*details, *self.filled) if one.main}
        return [column for key, column in self.query.all_columns.items() if key in main | self._used_keys]

    @cached_property
    def _used_keys(self) -> set[str]:
        return {one.key for one in (self.query.sorted_by, *(c.column for c in self.query.conditions)) if one}

    def _picked(self, name: str) -> Column | None:
        return self.query.column(key) if (key := self.parameters.get(name)) else None

    def _heading(self, column: Column) -> Context:
        is_sorted = column is self.query.sorted_by
        return {
            "column": column,
            "order": is_sorted and ("descending" if self.query.descending else "ascending"),
            "next_sort": f"-{column.key}" if is_sorted and not self.query.descending else column.key,
        }

    def _export_url(self, route: str, *also: str, **replaced: str) -> str:
        known = {*self.query.form.fields, "columns", "sort", *also}
        known |= {f"{one.column.key}__{one.operator}" for one in self.query.conditions}
        parameters = _without(self.parameters, self.parameters.keys() - known)
        for name, text in replaced.items():
            parameters[name] = text
        return f"{reverse(route)}?{parameters.urlencode()}"


def _partner(column: Column, others: Sequence[Column]) -> Column:
    """Return the column to plot this one against: its prediction or lab value, or else the first other."""
    others = [one for one in others if one.key != column.key]
    return min(others, key=lambda one: one.name != column.name, default=column)


def _without(parameters: QueryDict, names: Container[str]) -> QueryDict:
    """Return a copy without these parameters, and without blank ones."""
    kept = QueryDict(mutable=True)
    for name, text in _pairs(parameters):
        if text and name not in names:
            kept.appendlist(name, text)
    return kept


def _pairs(parameters: QueryDict) -> list[tuple[str, str]]:
    return [(name, text) for name, texts in parameters.lists() for text in texts]


def _same(one: QueryDict, other: QueryDict) -> bool:
    return dict(one.lists()) == dict(other.lists())
