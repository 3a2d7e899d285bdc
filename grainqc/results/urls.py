from django.urls import URLPattern

from grainqc.common.api import routes
from grainqc.results.api import PredictionViewSet, SampleResultsViewSet

urlpatterns: list[URLPattern] = []  # results are shown by the workbench
api = [*routes("predictions", PredictionViewSet), *routes("samples", SampleResultsViewSet)]
