from django.urls import path

from grainqc.common.api import routes
from grainqc.samples.api import LabValueViewSet, SampleValuesView
from grainqc.samples.imports import views as import_views
from grainqc.samples.imports.api import SheetViewSet
from grainqc.samples.registers import REGISTERS, labs, lots
from grainqc.samples.views import edit_values

# The pages of lots show verdicts, so they are in `certificates`.
urlpatterns = [
    *(page for register in REGISTERS for page in register.pages),
    # There is only one lab.
    *(page for page in labs.pages if page.name not in ("lab-list", "lab-new")),
    path("samples/<int:pk>/values/", edit_values, name="sample-values"),
    path("imports/", import_views.sheets.page, name="sheetimport-list"),
    path("imports/new/", import_views.upload, name="sheetimport-new"),
    path("imports/<int:pk>/", import_views.detail, name="sheetimport-detail"),
    path("imports/<int:pk>/act/", import_views.act, name="sheetimport-act"),
]
api = [
    *(route for register in (*REGISTERS, lots, labs) for route in register.api),
    *routes("lab-values", LabValueViewSet),
    *routes("imports", SheetViewSet),
    path("samples/<int:pk>/values/", SampleValuesView.as_view(), name="sample-values"),
]
