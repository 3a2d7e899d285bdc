from django.urls import path

from grainqc.common.api import routes
from grainqc.results.api import PredictionViewSet, SampleResultsViewSet
from grainqc.results.monitoring import views
from grainqc.results.monitoring.api import AlarmViewSet, CheckViewSet, ModelHealthViewSet, ShortlistViewSet
from grainqc.results.monitoring.urls import alarms

# The pages that show a sample's results are in the workbench.
urlpatterns = [
    path("alarms/", alarms.page, name="alarm-list"),
    path("models/<int:pk>/monitoring/", views.monitoring, name="modelversion-monitoring"),
    path("models/<int:pk>/checks/", views.checks, name="modelversion-checks"),
    path("models/<int:pk>/measure-next/", views.measure_next, name="modelversion-measure-next"),
]
api = [
    *routes("alarms", AlarmViewSet),
    *routes("checks", CheckViewSet),
    *routes("shortlists", ShortlistViewSet),
    *routes("models", ModelHealthViewSet),
    *routes("predictions", PredictionViewSet),
    *routes("samples", SampleResultsViewSet),
]
