import django_tables2 as tables
from django.db.models import Case, When
from django.template.loader import render_to_string
from django.urls import path
from django.utils.translation import gettext_lazy as _

from grainqc.calibrations import views
from grainqc.calibrations.api import ModelVersionViewSet, TrainingRunViewSet
from grainqc.calibrations.exclusions import exclusions
from grainqc.calibrations.models import ModelVersion, TrainingRun
from grainqc.calibrations.upkeep import urls as upkeep
from grainqc.common.api import routes
from grainqc.common.listing import Action, Listing
from grainqc.common.register import history_route
from grainqc.common.roles import Role

TRAIN = Action(_("Train a model"), "trainingrun-new", Role.TECHNICIAN)
NOTHING_YET = _("Label some kernels, or give lab values to samples that have captures. Then train a model.")
# One comparison of recipes makes a dozen candidates.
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
    *upkeep.pages,
    *exclusions.pages,
    path("models/", versions.page, name="modelversion-list"),
    path("models/<int:pk>/", views.model_version, name="modelversion-detail"),
    history_route("models", ModelVersion),
    path("training-runs/", runs.page, name="trainingrun-list"),
    path("training-runs/new/", views.train, name="trainingrun-new"),
    path("training-runs/<int:pk>/", views.training_run, name="trainingrun-detail"),
]
api = [
    *upkeep.api,
    *exclusions.api,
    *routes("models", ModelVersionViewSet),
    *routes("training-runs", TrainingRunViewSet),
]
