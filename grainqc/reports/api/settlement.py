"""The API of the settlement list, and of a supplier's statement."""

import io

from django.contrib import messages
from django.http import HttpResponseBase
from django.utils.translation import gettext as _
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.errors import BadInputError
from grainqc.common.api import EXPORT_PARAMETER, FILE_RESPONSE, ViewSet
from grainqc.common.exports import EXPORT_FORMATS, attachment_response
from grainqc.common.roles import Role
from grainqc.reports.api.filters import (
    SELECTION_PARAMETERS,
    LotFilters,
    ReportFilters,
    selected_lots,
    validated_filters,
)
from grainqc.reports.api.serializers import SettledLotSerializer
from grainqc.reports.pdf.statement import statement_pdf
from grainqc.reports.selectors.selection import LOTS_WITH_OUTCOME
from grainqc.reports.selectors.statement import Statement, supplier_statement
from grainqc.reports.services.sending import send_statement
from grainqc.reports.tables import settlement_listing


class SettlementViewSet(ViewSet):
    queryset = LOTS_WITH_OUTCOME
    serializer_class = SettledLotSerializer
    filter_backends = ()

    @extend_schema(parameters=[*SELECTION_PARAMETERS, OpenApiParameter("outcome"), EXPORT_PARAMETER])
    def list(self, request: Request) -> HttpResponseBase:
        """Each lot's weights, deduction, payable tonnes, price and amount."""
        lots = validated_filters(LotFilters(request.query_params, self.get_queryset())).qs
        if request.query_params.get("export") in EXPORT_FORMATS:
            return settlement_listing.page(request)
        return self.get_paginated_response(self.get_serializer(self.paginate_queryset(lots), many=True).data)


class StatementViewSet(ViewSet):
    queryset = LOTS_WITH_OUTCOME
    serializer_class = SettledLotSerializer
    filter_backends = ()
    pagination_class = None
    editor = Role.MANAGER

    @extend_schema(parameters=SELECTION_PARAMETERS, responses=FILE_RESPONSE)
    def list(self, request: Request) -> HttpResponseBase:
        """A supplier's statement as a PDF. It needs `supplier`."""
        statement = _statement(request)
        return attachment_response(io.BytesIO(statement_pdf(statement)), statement.file_name)

    @extend_schema(parameters=SELECTION_PARAMETERS, request=None, responses={202: None})
    @action(detail=False, methods=["post"])
    def send(self, request: Request) -> Response:
        """E-mail a supplier's statement to the supplier."""
        statement = _statement(request)
        send_statement(statement)
        messages.success(request._request, _("The statement is being sent to %s.") % statement.supplier.email)
        return Response(status=202)


def _statement(request: Request) -> Statement:
    selection = validated_filters(ReportFilters(request.query_params)).selection
    if not selection.filters.get("supplier"):
        raise BadInputError(_("A statement is for one supplier. Choose the supplier."))
    return supplier_statement(selection, selected_lots(selection))
