from django.urls import path

from grainqc.arrivals.api.views import ArrivalViewSet, BenchViewSet, WatchedFolderViewSet
from grainqc.arrivals.tables import folder_register
from grainqc.arrivals.views import bench_poll, inbox_page
from grainqc.common.api import viewset_routes

urlpatterns = [
    *folder_register.pages,
    path("inbox/", inbox_page, name="inbox"),
    path("samples/<int:pk>/bench/", bench_poll, name="sample-bench"),
]
api = [
    *viewset_routes("watched-folders", WatchedFolderViewSet),
    *viewset_routes("benches", BenchViewSet, "bench"),
    *viewset_routes("arrivals", ArrivalViewSet, "arrival"),
]
