from django.urls import path

from grainqc.common.api import viewset_routes
from grainqc.results.api.views import (
    AlarmViewSet,
    CheckViewSet,
    ModelHealthViewSet,
    PredictionViewSet,
    SampleResultsViewSet,
    SeedViewSet,
    ShortlistViewSet,
)
from grainqc.results.tables import alarms
from grainqc.results.views import measure_next, model_checks, model_list, model_monitoring

# The pages that show a sample's results are in the workbench.
urlpatterns = [
    path("models/", model_list, name="modelversion-list"),
    path("alarms/", alarms.page, name="alarm-list"),
    path("models/<int:pk>/monitoring/", model_monitoring, name="modelversion-monitoring"),
    path("models/<int:pk>/checks/", model_checks, name="modelversion-checks"),
    path("models/<int:pk>/measure-next/", measure_next, name="modelversion-measure-next"),
]
api = [
    *viewset_routes("captures", SeedViewSet),
    *viewset_routes("alarms", AlarmViewSet),
    *viewset_routes("checks", CheckViewSet),
    *viewset_routes("shortlists", ShortlistViewSet),
    *viewset_routes("models", ModelHealthViewSet),
    *viewset_routes("predictions", PredictionViewSet),
    *viewset_routes("samples", SampleResultsViewSet),
]
