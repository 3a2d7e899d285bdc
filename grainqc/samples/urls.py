from django.urls import path

from grainqc.common.api import viewset_routes
from grainqc.samples.api.views import (
    AnalyteViewSet,
    AttributeViewSet,
    CropViewSet,
    CultivarViewSet,
    DefectClassViewSet,
    LabValueViewSet,
    LabViewSet,
    LotViewSet,
    SampleValuesView,
    SampleViewSet,
    SheetImportViewSet,
    SieveSetViewSet,
    SizeFractionViewSet,
    SupplierViewSet,
)
from grainqc.samples.tables import REGISTERS, lab_register, sheet_import_listing
from grainqc.samples.views import edit_lab_kind, edit_values, import_action, import_detail, import_upload

# The pages of lots show verdicts, so they are in `certificates`.
urlpatterns = [
    *(page for register in REGISTERS for page in register.pages),
    # There is only one lab.
    *(page for page in lab_register.pages if page.name not in ("lab-list", "lab-new")),
    path("crops/tested/", edit_lab_kind, name="lab-kind-edit"),
    path("samples/<int:pk>/values/", edit_values, name="sample-values"),
    path("imports/", sheet_import_listing.page, name="sheetimport-list"),
    path("imports/new/", import_upload, name="sheetimport-new"),
    path("imports/<int:pk>/", import_detail, name="sheetimport-detail"),
    path("imports/<int:pk>/act/", import_action, name="sheetimport-act"),
]
api = [
    *viewset_routes("samples", SampleViewSet),
    *viewset_routes("lots", LotViewSet),
    *viewset_routes("suppliers", SupplierViewSet),
    *viewset_routes("crops", CropViewSet),
    *viewset_routes("cultivars", CultivarViewSet),
    *viewset_routes("defect-classes", DefectClassViewSet),
    *viewset_routes("sieve-sets", SieveSetViewSet),
    *viewset_routes("fractions", SizeFractionViewSet),
    *viewset_routes("analytes", AnalyteViewSet),
    *viewset_routes("attributes", AttributeViewSet),
    *viewset_routes("labs", LabViewSet),
    *viewset_routes("lab-values", LabValueViewSet),
    *viewset_routes("imports", SheetImportViewSet),
    path("samples/<int:pk>/values/", SampleValuesView.as_view(), name="sample-values"),
]
