"""API views for the results table, its means and columns, and saved views."""

from typing import Any

from django.http import HttpResponseBase
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.errors import BadInputError
from grainqc.common.api import RecordViewSet, ViewSet, validate_data
from grainqc.results_table import exports
from grainqc.results_table.api.serializers import (
    MeansParametersSerializer,
    ResultColumnSerializer,
    ResultRowSerializer,
    ResultsParametersSerializer,
    SavedViewSerializer,
)
from grainqc.results_table.models import SavedView
from grainqc.results_table.selectors.columns import all_columns
from grainqc.results_table.selectors.means import group_means
from grainqc.results_table.selectors.query import OPERATORS, ResultsQuery
from grainqc.results_table.selectors.rows import read_rows
from grainqc.results_table.tables import EXPORT_WAIT_S, ResultsTable

OTHER_PARAMETERS = {"q", "sort", "page", "page_size", "format"}


class SavedViewViewSet(RecordViewSet):
    queryset = SavedView.objects.all()
    serializer_class = SavedViewSerializer
    search_fields = ("name",)


class ResultsViewSet(ViewSet):
    serializer_class = ResultRowSerializer
    filter_backends = ()

    @extend_schema(parameters=[ResultsParametersSerializer])
    def list(self, request: Request) -> HttpResponseBase:
        """A row per sample, with its lab values, predictions, traits and defect shares."""
        table, given = _parse(request, ResultsParametersSerializer)
        ids: Any = table.sorted_ids()
        if "export" in given:
            table.refresh_chosen(table.query.samples)
            ids = list(ids)
            filled = table.filled_results(ids)
        else:  # every page has the same columns
            table.refresh_chosen(ids := self.paginate_queryset(ids) or [])
            filled = table.filled_results()
        columns = table.query.columns([*table.details, *filled])
        lay_out = exports.long_table if given["layout"] == "long" else exports.wide_table
        rows = lay_out(read_rows(ids, columns), columns)
        if "export" in given:
            return exports.download(_("results"), given["export"], rows)
        return self.get_paginated_response(exports.as_records(rows))

    @extend_schema(parameters=[MeansParametersSerializer], responses=OpenApiTypes.ANY)
    @action(detail=False, pagination_class=None)
    def means(self, request: Request) -> HttpResponseBase:
        """The means of the numeric columns, by one or two details or attributes of the samples."""
        table, given = _parse(request, MeansParametersSerializer)
        query = table.query
        table.refresh_chosen(samples := table.samples([]))
        across = query.column(given["across"]) if given.get("across") else None
        means = group_means(samples, query.columns(table.filled_results()), query.column(given["by"]), across)
        rows = exports.long_means(means) if given["layout"] == "long" else exports.wide_means(means)
        if "export" in given:
            return exports.download(_("means"), given["export"], rows)
        return Response(exports.as_records(rows))

    @extend_schema(responses=ResultColumnSerializer(many=True))
    @action(detail=False, pagination_class=None)
    def columns(self, request: Request) -> Response:
        """Every column that the table can have."""
        return Response(ResultColumnSerializer(all_columns().values(), many=True).data)


def _parse(request: Request, serializer: type[serializers.Serializer]) -> tuple[ResultsTable, dict[str, Any]]:
    """Refuse an unknown or repeated parameter, which would otherwise return other samples than meant."""
    parameters = request.query_params
    for name in parameters.keys() - serializer().fields.keys() - OTHER_PARAMETERS:
        if "__" not in name or name.rpartition("__")[2] not in OPERATORS:
            message = _(
                "“%s” is not a parameter. To filter by a column, add __is, __min or __max to its key."
            )
            raise BadInputError(message % name[:60])
    for name, texts in parameters.lists():
        if len(set(texts)) > 1 and name != "columns":
            raise BadInputError(_("“%s” is given more than once. It takes one value.") % name[:60])
    filled = {name: text for name, text in parameters.dict().items() if text}
    return ResultsTable(ResultsQuery(parameters), EXPORT_WAIT_S), validate_data(serializer, filled)
