from django.urls import path

from grainqc.common.api import viewset_routes
from grainqc.reports import views
from grainqc.reports.api.settlement import SettlementViewSet, StatementViewSet
from grainqc.reports.api.views import ReportScheduleViewSet, ReportViewSet, SentReportViewSet
from grainqc.reports.tables import report_schedule_register, sent_report_listing

urlpatterns = [
    path("reports/", views.dashboard, name="report"),
    path("reports/lots/", views.report_lots_page, name="report-lots"),
    path("suppliers/<int:pk>/", views.supplier_page, name="supplier-detail"),
    path("destinations/", views.destination_list, name="destination-list"),
    path("destinations/one/", views.destination_page, name="destination"),
    path("settlement/", views.settlement_page, name="settlement"),
    *report_schedule_register.pages,
    path("report-schedules/<int:pk>/", views.report_schedule_page, name="reportschedule-detail"),
    path("sent-reports/", sent_report_listing.page, name="sentreport-list"),
]
api = [
    *viewset_routes("reports", ReportViewSet, "report"),
    *viewset_routes("reports/settlement", SettlementViewSet, "settlement"),
    *viewset_routes("reports/statement", StatementViewSet, "statement"),
    *viewset_routes("report-schedules", ReportScheduleViewSet),
    *viewset_routes("sent-reports", SentReportViewSet),
]
