import django_tables2 as tables
from django.urls import path
from django.utils.translation import gettext_lazy as _

from grainqc.calibrations.models import Schedule, ScheduledRun
from grainqc.calibrations.upkeep import api as endpoints
from grainqc.calibrations.upkeep import views
from grainqc.calibrations.upkeep.forms import ScheduleForm
from grainqc.common.api import routes
from grainqc.common.listing import Action, Listing, MomentColumn
from grainqc.common.register import Register

schedules = Register(
    "schedules",
    Listing(
        Schedule.objects.select_related("model__crop", "model__fraction").defer("model__report"),
        columns=("id", "timing", "enabled", "next_run"),
        special_columns={
            "id": tables.Column(_("Model"), "model__purpose", linkify=True, order_by="model__targets"),
            "timing": tables.Column(_("When"), order_by="cadence"),
            "next_run": MomentColumn(_("Next run"), orderable=False),
        },
        search=("model__crop__name", "model__targets"),
        filters=("cadence", "enabled"),
        empty=_(
            "Train and activate a model. A schedule then retrains it as new lab values or labels arrive."
        ),
        actions=(Action(_("Scheduled runs"), "scheduledrun-list"),),
    ),
    fields=("model", "cadence", "at", "weekday", "day_of_month", "after_values", "enabled"),
    form=ScheduleForm,
    serializer=endpoints.ScheduleSerializer,
    viewset=endpoints.ScheduleViewSet,
    detail_template=None,
)
runs = Listing(
    ScheduledRun.objects.select_related("job", "schedule__model__crop", "schedule__model__fraction")
    .select_related("candidate__crop", "candidate__fraction")
    .defer("schedule__model__report", "candidate__report"),
    columns=("schedule", "created_at", "outcome", "candidate", "message"),
    search=("summary", "job__error", "schedule__model__targets"),
    filters=("job__status",),
    empty=_("No schedule has run yet."),
    actions=(Action(_("Schedules"), "schedule-list"),),
)

pages = [
    path("models/import/", views.take_in, name="modelversion-import"),
    path("models/<int:pk>/compare/", views.compare, name="modelversion-compare"),
    path("models/<int:pk>/training-set/", views.training_set, name="modelversion-training-set"),
    path("models/<int:pk>/export/", views.export, name="modelversion-export"),
    *schedules.pages,
    path("schedules/<int:pk>/", views.schedule, name="schedule-detail"),
    path("scheduled-runs/", runs.page, name="scheduledrun-list"),
]
api = [
    *routes("models", endpoints.ModelFileViewSet),
    *routes("comparisons", endpoints.ComparisonViewSet),
    *routes("corrections", endpoints.CorrectionViewSet),
    *schedules.api,
    *routes("scheduled-runs", endpoints.ScheduledRunViewSet),
]
