from django.urls import path

from grainqc.captures.api.examples import ExampleKernelViewSet
from grainqc.captures.api.views import BatchViewSet, CaptureViewSet, InstrumentViewSet
from grainqc.captures.models import Capture
from grainqc.captures.tables import capture_listing, instrument_register
from grainqc.captures.views import batch_page, extraction_picture
from grainqc.common.api import viewset_routes
from grainqc.common.register import history_route

urlpatterns = [
    *instrument_register.pages,
    path("captures/", capture_listing.page, name="capture-list"),
    path("captures/add/", batch_page, name="capture-batch"),
    history_route("captures", Capture),
    path("extractions/<int:pk>/<slug:kind>/", extraction_picture, name="picture"),
]
api = [
    *viewset_routes("instruments", InstrumentViewSet),
    *viewset_routes("captures", CaptureViewSet),
    *viewset_routes("batches", BatchViewSet),
    *viewset_routes("example-kernels", ExampleKernelViewSet),
]
