"""API views for a report's figures and lots, report schedules and sent reports.

The dashboard and the list of lots use the same filtersets.
"""

import io
from typing import Any

import django_filters as filters
from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import Q, QuerySet
from django.http import FileResponse, Http404, HttpResponseBase, QueryDict
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django_filters.utils import translate_validation
from drf_spectacular.plumbing import resolve_type_hint
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.errors import BadInputError
from grainqc.accounts.authentication import current_user
from grainqc.certificates.models import Zone
from grainqc.common.api import FILE_RESPONSE, RecordViewSet, ViewSet
from grainqc.common.dates import MAX_DATE, MIN_DATE
from grainqc.common.exports import attachment_response
from grainqc.common.roles import Role
from grainqc.common.storage import stored_path
from grainqc.reports.api.serializers import (
    ReportedLotSerializer,
    ReportScheduleSerializer,
    SentReportSerializer,
)
from grainqc.reports.delivery_sections import OUTCOME_NAMES, turnaround_band_names
from grainqc.reports.figure_types import ReportFigures
from grainqc.reports.models import ReportSchedule, SentReport
from grainqc.reports.periods import Period, days_until
from grainqc.reports.selectors.figures import compute_figures
from grainqc.reports.selectors.report import REPORT_EXPORTERS, build_report
from grainqc.reports.selectors.sums import (
    LOTS_WITH_OUTCOME,
    NULL_QUERY_VALUE,
    REPORT_FILTER_FIELDS,
    SIGNED,
    TURNAROUND_BAND,
    UNSIGNED,
    ReportSelection,
)
from grainqc.reports.services import send_report_now
from grainqc.samples.models import Crop, Cultivar, Lab, Supplier

DEFAULT_DAYS = 90

SELECTION_PARAMETERS = [
    OpenApiParameter("first", OpenApiTypes.DATE, description="The first day; by default, 89 days ago."),
    OpenApiParameter("last", OpenApiTypes.DATE, description="The last day; by default, today."),
    OpenApiParameter("crop", int),
    *(
        OpenApiParameter(name, description=f"An id, or {NULL_QUERY_VALUE} for none.")
        for name in ("cultivar", "supplier")
    ),
    OpenApiParameter("crop_year", int),
]


class YearFilter(filters.NumberFilter):
    field_class = forms.IntegerField


class PeriodForm(forms.Form):
    def clean(self) -> None:
        first, last = self.cleaned_data.get("first"), self.cleaned_data.get("last")
        if first and last and last < first:
            self.add_error("last", _("This is before the first day."))


def _date_filter(label: Any) -> filters.DateFilter:
    return filters.DateFilter(
        label=label,
        widget=forms.DateInput({"type": "date"}),
        input_formats=["%Y-%m-%d"],
        validators=[MinValueValidator(MIN_DATE), MaxValueValidator(MAX_DATE)],
    )


def _record_filter(model: Any, label: Any, **options: Any) -> filters.ModelChoiceFilter:
    return filters.ModelChoiceFilter(
        queryset=model.objects.all(),
        label=label,
        empty_label=_("All"),
        null_value=NULL_QUERY_VALUE,
        **options,
    )


class ReportFilters(filters.FilterSet):
    """Reads a report's period and filters from a query string. The default period is the last 90 days."""

    first = _date_filter(_("From"))
    last = _date_filter(_("To"))
    crop = _record_filter(Crop, _("Crop"))
    cultivar = _record_filter(Cultivar, _("Cultivar"), null_label=_("(no cultivar)"))
    supplier = _record_filter(Supplier, _("Supplier"), null_label=_("(no supplier)"))
    crop_year = YearFilter(label=_("Crop year"), min_value=MIN_DATE.year, max_value=MAX_DATE.year)

    class Meta:
        form = PeriodForm

    def __init__(self, data: QueryDict, queryset: QuerySet = LOTS_WITH_OUTCOME, **options: Any) -> None:
        data = data.copy()
        for name, day in days_until(timezone.localdate(), DEFAULT_DAYS).query.items():
            data[name] = data.get(name) or day
        super().__init__(data, queryset, **options)

    @property
    def selection(self) -> ReportSelection:
        """The chosen period and filters. Call `is_valid()` first."""
        chosen = self.form.cleaned_data
        stated = {
            name: None if chosen[name] == NULL_QUERY_VALUE else chosen[name]
            for name in REPORT_FILTER_FIELDS
            if chosen[name]
        }
        return ReportSelection(Period(chosen["first"], chosen["last"]), Lab.current().simulated, stated)


class LotFilters(ReportFilters):
    """Narrows a report's lots to those behind one of its figures."""

    outcome = filters.ChoiceFilter(
        label=_("Outcome"),
        choices=[*OUTCOME_NAMES.items(), (SIGNED, _("Any that is signed"))],
        empty_label=_("All"),
    )
    turnaround = filters.ChoiceFilter(
        label=_("Signed within"),
        choices=lambda: list(enumerate(turnaround_band_names())),
        empty_label=_("All"),
    )
    reason = filters.CharFilter(label=_("Decided by"))
    factor = filters.CharFilter(label=_("Has a result for this factor"), widget=forms.HiddenInput)

    def filter_queryset(self, queryset: QuerySet) -> QuerySet:
        if self.errors:
            return queryset.none()
        selection, chosen = self.selection, self.form.cleaned_data
        signed = selection.signed().filter(simulated=selection.simulated)
        if chosen["outcome"] not in ("", SIGNED):
            signed = signed.filter(outcome=chosen["outcome"])
        if chosen["turnaround"]:
            signed = signed.alias(band=TURNAROUND_BAND).filter(band=chosen["turnaround"])
        if chosen["reason"]:
            signed = signed.filter(deciding_name=chosen["reason"]).exclude(outcome="accept")
        if chosen["factor"]:
            complete = Q(results__zone__in={"", *Zone.values} - {Zone.INCOMPLETE})
            signed = signed.filter(complete, results__factor=chosen["factor"], results__value__isnull=False)
        ids = signed.values("lot")
        if chosen["outcome"] in ("", UNSIGNED) and not (
            chosen["turnaround"] or chosen["reason"] or chosen["factor"]
        ):
            ids = ids.union(
                selection.open().filter(reopened=False, simulated=selection.simulated).values("pk"), all=True
            )
        return queryset.filter(pk__in=ids)


class ReportViewSet(ViewSet):
    queryset = LOTS_WITH_OUTCOME.exclude(archived=True, outcome=UNSIGNED)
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
            raise BadInputError(gettext("Export as pdf or as xlsx."))
        report = build_report(selection)
        return attachment_response(io.BytesIO(REPORT_EXPORTERS[kind](report)), report.file_name(kind))

    @extend_schema(
        parameters=[
            *SELECTION_PARAMETERS,
            *map(OpenApiParameter, ("outcome", "reason", "factor", "turnaround")),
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


def validated_filters(filters: ReportFilters) -> Any:
    if not filters.is_valid():
        raise translate_validation(filters.errors)
    return filters
