import django_tables2 as tables
from django.utils.translation import gettext_lazy as _

from grainqc.calibrations.models import ModelVersion, Schedule, ScheduledRun
from grainqc.calibrations.upkeep import api as endpoints
from grainqc.calibrations.upkeep.forms import ScheduleForm
from grainqc.calibrations.upkeep.unseen import learned_from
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
scheduled_runs = Listing(
    ScheduledRun.objects.select_related("job", "schedule__model__crop", "schedule__model__fraction")
    .select_related("candidate__crop", "candidate__fraction")
    .defer("schedule__model__report", "candidate__report"),
    columns=("schedule", "created_at", "outcome", "candidate", "message"),
    search=("summary", "job__error", "schedule__model__targets"),
    filters=("job__status",),
    empty=_("No schedule has run yet."),
    actions=(Action(_("Schedules"), "schedule-list"),),
)


def training_set_listing(version: ModelVersion) -> Listing:
    return Listing(
        learned_from(version).select_related("sample__lot", "sample__cultivar"),
        columns=("name", "sample", "sample__lot", "sample__cultivar", "fraction", "created_at"),
        search=("name", "sample__code"),
        empty=_("This model was imported, and its file does not say what it was trained on."),
        template="calibrations/upkeep/training_set.html",
        hides_archived=False,
    )
