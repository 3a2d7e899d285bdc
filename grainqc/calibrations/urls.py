from django.urls import path

from grainqc.calibrations.api.transfers import TransferViewSet
from grainqc.calibrations.api.validation_views import ModelValidationViewSet, RunWorkbookViewSet
from grainqc.calibrations.api.views import (
    ComparisonViewSet,
    CorrectionViewSet,
    ExclusionViewSet,
    ModelFileViewSet,
    ModelVersionViewSet,
    ScheduledRunViewSet,
    ScheduleViewSet,
    TrainingRunViewSet,
)
from grainqc.calibrations.models import ModelVersion
from grainqc.calibrations.tables import exclusions, scheduled_runs, schedules, training_runs
from grainqc.calibrations.views.comparison import model_compare
from grainqc.calibrations.views.import_export import model_export, model_import
from grainqc.calibrations.views.samples import model_predicted_values, model_scores
from grainqc.calibrations.views.schedules import schedule_detail
from grainqc.calibrations.views.training import training_run_detail, training_run_new
from grainqc.calibrations.views.transfers import transfer_detail, transfer_new
from grainqc.calibrations.views.versions import model_detail, model_train_again, model_training_set
from grainqc.common.api import viewset_routes
from grainqc.common.register import history_route

urlpatterns = [
    path("models/import/", model_import, name="modelversion-import"),
    path("models/<int:pk>/compare/", model_compare, name="modelversion-compare"),
    path("models/<int:pk>/training-set/", model_training_set, name="modelversion-training-set"),
    path("models/<int:pk>/scores/", model_scores, name="modelversion-scores"),
    path("models/<int:pk>/predicted-values/", model_predicted_values, name="modelversion-predicted-values"),
    path("models/<int:pk>/train-again/", model_train_again, name="modelversion-train-again"),
    path("models/<int:pk>/export/", model_export, name="modelversion-export"),
    *schedules.pages,
    path("schedules/<int:pk>/", schedule_detail, name="schedule-detail"),
    path("scheduled-runs/", scheduled_runs.page, name="scheduledrun-list"),
    *exclusions.pages,
    path("models/<int:pk>/", model_detail, name="modelversion-detail"),
    history_route("models", ModelVersion),
    path("training-runs/", training_runs.page, name="trainingrun-list"),
    path("training-runs/new/", training_run_new, name="trainingrun-new"),
    path("training-runs/<int:pk>/", training_run_detail, name="trainingrun-detail"),
    path("models/transfers/new/", transfer_new, name="transfer-new"),
    path("models/transfers/<int:pk>/", transfer_detail, name="transfer-detail"),
]
api = [
    *viewset_routes("models", ModelValidationViewSet),
    *viewset_routes("training-runs", RunWorkbookViewSet),
    *viewset_routes("models", ModelFileViewSet),
    *viewset_routes("comparisons", ComparisonViewSet),
    *viewset_routes("corrections", CorrectionViewSet),
    *viewset_routes("schedules", ScheduleViewSet),
    *viewset_routes("scheduled-runs", ScheduledRunViewSet),
    *viewset_routes("exclusions", ExclusionViewSet),
    *viewset_routes("models", ModelVersionViewSet),
    *viewset_routes("training-runs", TrainingRunViewSet),
    *viewset_routes("transfers", TransferViewSet),
]
