import django_tables2 as tables
from django.urls import path
from django.utils.translation import gettext_lazy as _

from grainqc.certificates.columns import VerdictColumn, certificate_column
from grainqc.common.api import routes
from grainqc.common.listing import Action, DecimalColumn, Listing
from grainqc.common.register import Register
from grainqc.common.roles import Role
from grainqc.reports import views
from grainqc.reports.api import ReportViewSet, ScheduleSerializer, ScheduleViewSet, SentReportViewSet
from grainqc.reports.filters import LOTS, OUTCOME_NAMES, LotFilters
from grainqc.reports.models import ReportSchedule, SentReport
from grainqc.reports.selection import FILTERS


class LotListing(Listing):
    filterset = LotFilters


lots = LotListing(
    LOTS,
    columns=(
        *("code", "supplier", "crop", "cultivar", "received_at", "counted_tonnes"),
        *("outcome", "decided_by", "payable_tonnes", "certificate_number"),
    ),
    special_columns={
        "counted_tonnes": DecimalColumn(_("Tonnes")),
        "outcome": VerdictColumn(_("Outcome"), OUTCOME_NAMES),
        "decided_by": tables.Column(_("Decided by")),
        "payable_tonnes": DecimalColumn(_("Payable tonnes")),
        "certificate_number": certificate_column(),
    },
    search=("code", "vehicle", "supplier__name"),
    empty=_("No lot was received in the last 90 days. Choose other dates."),
)
schedules = Register(
    "report-schedules",
    Listing(
        ReportSchedule.objects.all(),
        columns=("name", "frequency", "recipients", *FILTERS),
        search=("name", "recipients"),
        filters=("frequency",),
        empty=_("Add one to have the management report e-mailed each week or month."),
        reader=Role.MANAGER,
        actions=(Action(_("Sent reports"), "sentreport-list", Role.MANAGER),),
    ),
    fields=("name", "frequency", "recipients", *FILTERS),
    serializer=ScheduleSerializer,
    viewset=ScheduleViewSet,
    detail_template=None,
)
sent_reports = Listing(
    SentReport.objects.select_related("job"),
    columns=("schedule", "first", "last", "status_label", "recipients", "created_at", "files"),
    special_columns={
        "status_label": tables.Column(_("Status"), orderable=False),
        "files": tables.TemplateColumn(
            template_name="reports/files.html", verbose_name=_("Files"), orderable=False
        ),
        "first": tables.DateColumn("Y-m-d"),
        "last": tables.DateColumn("Y-m-d"),
    },
    search=("schedule__name", "recipients"),
    filters=("schedule",),
    empty=_("Add a scheduled report. Each one that it sends is listed here."),
    reader=Role.MANAGER,
)

urlpatterns = [
    path("reports/", views.dashboard, name="report"),
    path("reports/lots/", lots.page, name="report-lots"),
    *schedules.pages,
    path("report-schedules/<int:pk>/", views.schedule, name="reportschedule-detail"),
    path("sent-reports/", sent_reports.page, name="sentreport-list"),
]
api = [
    *routes("reports", ReportViewSet, "report"),
    *schedules.api,
    *routes("sent-reports", SentReportViewSet),
]
