"""API views for a report's figures and lots, report schedules and sent reports."""

import io

from django.http import FileResponse, Http404, HttpResponseBase
from django.utils.translation import gettext as _
from drf_spectacular.plumbing import resolve_type_hint
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.errors import BadInputError
from grainqc.accounts.authentication import current_user
from grainqc.common.api import FILE_RESPONSE, RecordViewSet, ViewSet
from grainqc.common.exports import attachment_response
from grainqc.common.roles import Role
from grainqc.common.storage import stored_path
from grainqc.reports.api.filters import SELECTION_PARAMETERS, LotFilters, ReportFilters, validated_filters
from grainqc.reports.api.serializers import (
    ReportedLotSerializer,
    ReportScheduleSerializer,
    SentReportSerializer,
)
from grainqc.reports.figure_types import ReportFigures
from grainqc.reports.models import ReportSchedule, SentReport
from grainqc.reports.selectors.figures import compute_figures
from grainqc.reports.selectors.report import REPORT_EXPORTERS, build_report, export_report
from grainqc.reports.selectors.selection import LOTS_WITH_OUTCOME
from grainqc.reports.services.sending import send_report_now


class ReportViewSet(ViewSet):
    queryset = LOTS_WITH_OUTCOME
    serializer_class = ReportedLotSerializer
    filter_backends = []

    @extend_schema(
        parameters=[
            *SELECTION_PARAMETERS,
            OpenApiParameter("export", enum=list(REPORT_EXPORTERS), description="Answer with a file."),
        ],
        responses={(200, "application/json"): resolve_type_hint(ReportFigures), **FILE_RESPONSE},
    )
    @action(detail=False, pagination_class=None)
    def figures(self, request: Request) -> HttpResponseBase:
        selection = validated_filters(ReportFilters(request.query_params)).selection
        if not (kind := request.query_params.get("export")):
            return Response(compute_figures(selection))
        if kind not in REPORT_EXPORTERS:
            raise BadInputError(_("Export as pdf, full-pdf or xlsx."))
        name, content = export_report(build_report(selection), kind)
        return attachment_response(io.BytesIO(content), name)

    @extend_schema(
        parameters=[
            *SELECTION_PARAMETERS,
            *map(
                OpenApiParameter,
                ("outcome", "reason", "factor", "turnaround", "missing", "defect_class", "fraction"),
            ),
        ],
        responses=ReportedLotSerializer(many=True),
    )
    @action(detail=False)
    def lots(self, request: Request) -> Response:
        """The lots behind a figure."""
        page = self.paginate_queryset(
            validated_filters(LotFilters(request.query_params, self.get_queryset())).qs
        )
        return self.get_paginated_response(self.get_serializer(page, many=True).data)


class SentReportViewSet(ViewSet, viewsets.ReadOnlyModelViewSet):
    queryset = SentReport.objects.select_related("job")
    serializer_class = SentReportSerializer
    filterset_fields = ("schedule",)
    search_fields = ("schedule__name", "recipients")
    ordering_fields = ("id", "first")
    reader = Role.MANAGER

    @extend_schema(responses=FILE_RESPONSE)
    @action(detail=True, url_path="files/<str:name>")
    def file(self, request: Request, pk: int, name: str) -> FileResponse:
        if not (sha256 := self.get_object().files.get(name)):
            raise Http404
        return attachment_response(stored_path(sha256).open("rb"), name)


class ReportScheduleViewSet(RecordViewSet):
    queryset = ReportSchedule.objects.all()
    serializer_class = ReportScheduleSerializer
    filterset_fields = ("frequency", "name", "archived")
    search_fields = ("name", "recipients")
    reader = Role.MANAGER
    editor = Role.MANAGER

    @extend_schema(request=None, responses={202: SentReportSerializer})
    @action(detail=True, methods=["post"])
    def send(self, request: Request, pk: int) -> Response:
        """Send an extra report on the last whole week or month."""
        sent = send_report_now(self.get_object(), current_user(request))
        return Response(SentReportSerializer(sent).data, status=202)
