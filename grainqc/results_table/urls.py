from django.urls import path

from grainqc.common.api import viewset_routes
from grainqc.results_table.api.views import ResultsViewSet, SavedViewViewSet
from grainqc.results_table.views import results_page

urlpatterns = [path("results/", results_page, name="results")]
api = [
    *viewset_routes("results", ResultsViewSet, "results"),
    *viewset_routes("saved-views", SavedViewViewSet),
]
