"""The lists of models, training runs, training sets, exclusions and schedules."""

import django_tables2 as tables
from django.db.models import Case, When
from django.template.loader import render_to_string
from django.utils.translation import gettext_lazy as _

from grainqc.calibrations.api.views import ExclusionViewSet, ScheduleViewSet
from grainqc.calibrations.forms import ExclusionForm, ScheduleForm
from grainqc.calibrations.models import Exclusion, ModelVersion, Schedule, ScheduledRun, TrainingRun
from grainqc.calibrations.selectors.holdout import training_set_captures
from grainqc.common.listing import ListAction, Listing, LocalTimeColumn
from grainqc.common.register import Register
from grainqc.common.roles import Role

TRAIN_ACTION = ListAction(_("Train a model"), "trainingrun-new", Role.TECHNICIAN)
EMPTY_MESSAGE = _(
    "There is no model yet. Label some kernels, or enter lab values for scanned samples. Then train a model."
)
# Sort these first, or the dozen candidates from one comparison of recipes would push them down the list.
IN_USE_FIRST = Case(
    When(status__in=(ModelVersion.Status.ACTIVE, ModelVersion.Status.SUSPENDED), then=0), default=1
)


class StatusColumn(tables.Column):
    def render(self, record: ModelVersion) -> str:
        return render_to_string("calibrations/status_badge.html", {"version": record})

    def value(self, record: ModelVersion) -> str:
        return record.get_status_display()


class UseColumn(tables.Column):
    def render(self, value: bool) -> str:
        return str(_("Excluded: validation only") if value else _("Training"))


model_versions = Listing(
    ModelVersion.objects.select_related("crop", "instrument", "fraction")
    .defer("report")
    .order_by(IN_USE_FIRST, "-id"),
    columns=(
        "purpose",
        "version",
        "status",
        "recipe",
        "pipeline",
        "instrument",
        "created_at",
        "activated_at",
    ),
    special_columns={
        "purpose": tables.Column(_("Model"), "subject", linkify=True, order_by=("crop__name", "targets")),
        "status": StatusColumn(),
    },
    search=("crop__name", "targets", "recipe"),
    filters=("pipeline", "crop", "status"),
    empty=EMPTY_MESSAGE,
    actions=(
        ListAction(_("Import"), "modelversion-import", Role.MANAGER),
        ListAction(_("Transfer"), "transfer-new", Role.TECHNICIAN),
        TRAIN_ACTION,
    ),
    template="results/monitoring/models.html",  # the page is in `results`, which adds the models' health
)
training_runs = Listing(
    TrainingRun.objects.select_related("crop", "instrument", "fraction", "job"),
    columns=("purpose", "pipeline", "instrument", "job__status", "created_at"),
    special_columns={
        "purpose": tables.Column(_("Model"), "subject", linkify=True, order_by=("crop__name", "targets")),
        "job__status": tables.Column(_("Status")),
    },
    search=("crop__name", "targets"),
    filters=("pipeline", "crop"),
    empty=EMPTY_MESSAGE,
    actions=(TRAIN_ACTION,),
)


def training_set_listing(version: ModelVersion) -> Listing:
    return Listing(
        training_set_captures(version).select_related("sample__lot", "sample__cultivar"),
        columns=("name", "sample", "sample__lot", "sample__cultivar", "fraction", "created_at", "excluded"),
        special_columns={"excluded": UseColumn(_("Use"))},
        search=("name", "sample__code"),
        empty=_("This model was imported. Its file does not list the training samples."),
        template="calibrations/lifecycle/training_set.html",
        hides_archived=False,
    )


exclusions = Register(
    "exclusions",
    Listing(
        Exclusion.objects.select_related("sample"),
        columns=("reason", "sample", "pipeline", "created_at"),
        search=("reason", "sample__code"),
        filters=("sample",),
        empty=_(
            "No sample is excluded from training. You can exclude unusual samples on a calibration's page."
        ),
    ),
    viewset=ExclusionViewSet,
    form=ExclusionForm,
)

schedules = Register(
    "schedules",
    Listing(
        Schedule.objects.select_related("model__crop", "model__instrument", "model__fraction").defer(
            "model__report"
        ),
        columns=("id", "timing", "enabled", "next_run"),
        special_columns={
            "id": tables.Column(_("Model"), "model__purpose", linkify=True, order_by="model__targets"),
            "timing": tables.Column(_("When"), order_by="cadence"),
            "next_run": LocalTimeColumn(_("Next run"), orderable=False),
        },
        search=("model__crop__name", "model__targets"),
        filters=("cadence", "enabled"),
        empty=_(
            "There is no schedule yet. A schedule trains an active model again when there are new lab "
            "values or labels."
        ),
        actions=(ListAction(_("Scheduled runs"), "scheduledrun-list"),),
    ),
    viewset=ScheduleViewSet,
    form=ScheduleForm,
    detail_template=None,
)
scheduled_runs = Listing(
    ScheduledRun.objects.select_related(
        "job", "schedule__model__crop", "schedule__model__instrument", "schedule__model__fraction"
    )
    .select_related("candidate__crop", "candidate__instrument", "candidate__fraction")
    .defer("schedule__model__report", "candidate__report"),
    columns=("schedule", "created_at", "outcome", "candidate", "message"),
    search=("summary", "job__error", "schedule__model__targets"),
    filters=("job__status",),
    empty=_("No schedule has run yet. Add one under “Schedules”."),
    actions=(ListAction(_("Schedules"), "schedule-list"),),
)
