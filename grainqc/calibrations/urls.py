import django_tables2 as tables
from django.db.models import Case, When
from django.template.loader import render_to_string
from django.urls import path
from django.utils.translation import gettext_lazy as _

from grainqc.calibrations.api import ModelVersionViewSet, TrainingRunViewSet
from grainqc.calibrations.exclusions import exclusions
from grainqc.calibrations.models import ModelVersion, TrainingRun
from grainqc.calibrations.upkeep.api import (
    ComparisonViewSet,
    CorrectionViewSet,
    ModelFileViewSet,
    ScheduledRunViewSet,
)
from grainqc.calibrations.upkeep.urls import scheduled_runs, schedules
from grainqc.calibrations.upkeep.views import compare, export, schedule, take_in, training_set
from grainqc.calibrations.views import model_version, train, training_run
from grainqc.common.api import routes
from grainqc.common.listing import Action, Listing
from grainqc.common.register import history_route
from grainqc.common.roles import Role

TRAIN = Action(_("Train a model"), "trainingrun-new", Role.TECHNICIAN)
NOTHING_YET = _("Label some kernels, or give lab values to samples that have captures. Then train a model.")
# Sort these first, or the dozen candidates from one comparison of recipes would push them down the list.
IN_USE_FIRST = Case(
    When(status__in=(ModelVersion.Status.ACTIVE, ModelVersion.Status.SUSPENDED), then=0), default=1
)


class StatusColumn(tables.Column):
    def render(self, record: ModelVersion) -> str:
        return render_to_string("calibrations/status.html", {"version": record})

    def value(self, record: ModelVersion) -> str:
        return record.get_status_display()


versions = Listing(
    ModelVersion.objects.select_related("crop", "fraction").defer("report").order_by(IN_USE_FIRST, "-id"),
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
        "purpose": tables.Column(_("Model"), linkify=True, order_by=("crop__name", "targets")),
        "status": StatusColumn(),
    },
    search=("crop__name", "targets", "recipe"),
    filters=("pipeline", "crop", "status"),
    empty=NOTHING_YET,
    actions=(
        Action(_("Import"), "modelversion-import", Role.MANAGER),
        TRAIN,
    ),
)
runs = Listing(
    TrainingRun.objects.select_related("crop", "fraction", "job"),
    columns=("purpose", "pipeline", "instrument", "job__status", "created_at"),
    special_columns={
        "purpose": tables.Column(_("Model"), linkify=True, order_by=("crop__name", "targets")),
        "job__status": tables.Column(_("Status")),
    },
    search=("crop__name", "targets"),
    filters=("pipeline", "crop"),
    empty=NOTHING_YET,
    actions=(TRAIN,),
)

urlpatterns = [
    path("models/import/", take_in, name="modelversion-import"),
    path("models/<int:pk>/compare/", compare, name="modelversion-compare"),
    path("models/<int:pk>/training-set/", training_set, name="modelversion-training-set"),
    path("models/<int:pk>/export/", export, name="modelversion-export"),
    *schedules.pages,
    path("schedules/<int:pk>/", schedule, name="schedule-detail"),
    path("scheduled-runs/", scheduled_runs.page, name="scheduledrun-list"),
    *exclusions.pages,
    path("models/", versions.page, name="modelversion-list"),
    path("models/<int:pk>/", model_version, name="modelversion-detail"),
    history_route("models", ModelVersion),
    path("training-runs/", runs.page, name="trainingrun-list"),
    path("training-runs/new/", train, name="trainingrun-new"),
    path("training-runs/<int:pk>/", training_run, name="trainingrun-detail"),
]
api = [
    *routes("models", ModelFileViewSet),
    *routes("comparisons", ComparisonViewSet),
    *routes("corrections", CorrectionViewSet),
    *schedules.api,
    *routes("scheduled-runs", ScheduledRunViewSet),
    *exclusions.api,
    *routes("models", ModelVersionViewSet),
    *routes("training-runs", TrainingRunViewSet),
]
