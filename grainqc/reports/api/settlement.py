"""The API of the settlement list."""

from django.http import HttpResponseBase
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request

from grainqc.common.api import EXPORT_PARAMETER, ViewSet
from grainqc.common.exports import EXPORT_FORMATS
from grainqc.reports.api.serializers import SettledLotSerializer
from grainqc.reports.api.views import SELECTION_PARAMETERS, LotFilters, ReportViewSet, validated_filters
from grainqc.reports.tables import settlement_listing


class SettlementViewSet(ViewSet):
    queryset = ReportViewSet.queryset
    serializer_class = SettledLotSerializer
    filter_backends = ()

    @extend_schema(parameters=[*SELECTION_PARAMETERS, OpenApiParameter("outcome"), EXPORT_PARAMETER])
    def list(self, request: Request) -> HttpResponseBase:
        """Each lot's weights, deduction, payable tonnes, price and amount."""
        lots = validated_filters(LotFilters(request.query_params, self.get_queryset())).qs
        if request.query_params.get("export") in EXPORT_FORMATS:
            return settlement_listing.page(request)
        return self.get_paginated_response(self.get_serializer(self.paginate_queryset(lots), many=True).data)
