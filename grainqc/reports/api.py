import io
from typing import Any

from django.http import FileResponse, Http404, HttpResponseBase
from django.urls import reverse
from django.utils.translation import gettext
from django_filters.utils import translate_validation
from drf_spectacular.plumbing import resolve_type_hint
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.errors import BadInputError
from grainqc.common.api import FILE, RecordSerializer, RecordViewSet, ViewSet
from grainqc.common.exports import attachment
from grainqc.common.roles import Role, signed_in
from grainqc.common.store import stored_path
from grainqc.reports.figures import figures_of
from grainqc.reports.files import FILES
from grainqc.reports.filters import LOTS, LotFilters, ReportFilters
from grainqc.reports.models import ReportSchedule, SentReport
from grainqc.reports.report import report_on
from grainqc.reports.selection import NONE, UNSIGNED
from grainqc.reports.sending import next_due, send_now
from grainqc.reports.shapes import Figures
from grainqc.samples.models import Lot

SELECTION = [
    OpenApiParameter("first", OpenApiTypes.DATE, description="The first day; by default, 89 days ago."),
    OpenApiParameter("last", OpenApiTypes.DATE, description="The last day; by default, today."),
    OpenApiParameter("crop", int),
    *(OpenApiParameter(name, description=f"An id, or {NONE} for none.") for name in ("cultivar", "supplier")),
    OpenApiParameter("crop_year", int),
]


class ReportedLotSerializer(serializers.ModelSerializer):
    outcome = serializers.CharField()
    decided_by = serializers.CharField(allow_null=True)
    tonnes = serializers.FloatField(source="counted_tonnes", allow_null=True)
    payable_tonnes = serializers.FloatField(allow_null=True)
    certificate = serializers.IntegerField(allow_null=True)

    class Meta:
        model = Lot
        fields = (
            *("id", "code", "supplier", "crop", "cultivar", "crop_year", "received_at"),
            *("outcome", "decided_by", "tonnes", "payable_tonnes", "certificate"),
        )


class ReportViewSet(ViewSet):
    queryset = LOTS.exclude(archived=True, outcome=UNSIGNED)
    serializer_class = ReportedLotSerializer
    filter_backends = []

    @extend_schema(
        parameters=[
            *SELECTION,
            OpenApiParameter("export", enum=list(FILES), description="Answer with a file."),
        ],
        responses={(200, "application/json"): resolve_type_hint(Figures), **FILE},
    )
    @action(detail=False, pagination_class=None)
    def figures(self, request: Request) -> HttpResponseBase:
        selection = _valid(ReportFilters(request.query_params)).selection
        if not (kind := request.query_params.get("export")):
            return Response(figures_of(selection))
        if kind not in FILES:
            raise BadInputError(gettext("Export as pdf or as xlsx."))
        report = report_on(selection)
        return attachment(io.BytesIO(FILES[kind](report)), report.file_name(kind))

    @extend_schema(
        parameters=[*SELECTION, *map(OpenApiParameter, ("outcome", "reason", "factor", "turnaround"))],
        responses=ReportedLotSerializer(many=True),
    )
    @action(detail=False)
    def lots(self, request: Request) -> Response:
        """The lots behind a figure."""
        page = self.paginate_queryset(_valid(LotFilters(request.query_params, self.get_queryset())).qs)
        return self.get_paginated_response(self.get_serializer(page, many=True).data)


class SentReportSerializer(serializers.ModelSerializer):
    status = serializers.ChoiceField(["waiting", "failed", "sent", "unsent"])
    files = serializers.SerializerMethodField()

    class Meta:
        model = SentReport
        exclude = ("mailed",)

    def get_files(self, sent: SentReport) -> list[str]:
        return [reverse("api:sentreport-file", args=[sent.pk, name]) for name in sent.files]


class SentReportViewSet(ViewSet, viewsets.ReadOnlyModelViewSet):
    queryset = SentReport.objects.select_related("job")
    serializer_class = SentReportSerializer
    filterset_fields = ("schedule",)
    search_fields = ("schedule__name", "recipients")
    ordering_fields = ("id", "first")
    reader = Role.MANAGER

    @extend_schema(responses=FILE)
    @action(detail=True, url_path="files/<str:name>")
    def file(self, request: Request, pk: int, name: str) -> FileResponse:
        if not (sha256 := self.get_object().files.get(name)):
            raise Http404
        return attachment(stored_path(sha256).open("rb"), name)


class ScheduleSerializer(RecordSerializer):
    next_due = serializers.SerializerMethodField()

    def get_next_due(self, schedule: ReportSchedule) -> str | None:
        return due.isoformat() if (due := next_due(schedule)) else None


class ScheduleViewSet(RecordViewSet):
    @extend_schema(request=None, responses={202: SentReportSerializer})
    @action(detail=True, methods=["post"])
    def send(self, request: Request, pk: int) -> Response:
        """Send an extra report on the last whole week or month."""
        sent = send_now(self.get_object(), signed_in(request))
        return Response(SentReportSerializer(sent).data, status=202)


def _valid(filters: ReportFilters) -> Any:
    if not filters.is_valid():
        raise translate_validation(filters.errors)
    return filters
