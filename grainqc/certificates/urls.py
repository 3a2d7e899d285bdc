from django.urls import path

from grainqc.certificates import views
from grainqc.certificates.api.review import SampleReviewViewSet
from grainqc.certificates.api.views import (
    CertificateViewSet,
    DeliveryViewSet,
    LotDecisionViewSet,
    SampleDecisionViewSet,
    SpecificationViewSet,
    UsualSpecificationViewSet,
    VersionViewSet,
    WorklistViewSet,
)
from grainqc.certificates.api.weighbridge import WeighbridgeSheetViewSet
from grainqc.certificates.tables import (
    certificate_listing,
    lot_register,
    specification_register,
    usual_specification_register,
    waiting_lot_listing,
    weighbridge_sheet_listing,
)
from grainqc.certificates.weighbridge import views as weighbridge
from grainqc.common.api import viewset_routes

urlpatterns = [
    *lot_register.pages,
    *specification_register.pages,
    *usual_specification_register.pages,
    path("specifications/<int:pk>/", views.specification_page, name="specification-detail"),
    path("specifications/<int:pk>/limits/", views.edit_limits, name="specification-limits"),
    path("worklist/", views.worklist_page, name="worklist"),
    path("weighbridge-sheets/", weighbridge_sheet_listing.page, name="weighbridgesheet-list"),
    path("weighbridge-sheets/new/", weighbridge.upload_page, name="weighbridgesheet-new"),
    path("weighbridge-sheets/<int:pk>/", weighbridge.sheet_page, name="weighbridgesheet-detail"),
    path("worklist/sign/", views.sign_many_page, name="standing-sign"),
    path("worklist/all/", waiting_lot_listing.page, name="standing-list"),
    path("lots/<int:pk>/", views.lot_page, name="lot-detail"),
    path("certificates/", certificate_listing.page, name="certificate-list"),
    path("certificates/<int:pk>/", views.certificate_page, name="certificate-detail"),
    path("certificates/<int:pk>/results/<int:result_id>/", views.result_trace_page, name="result-trace"),
]
api = [
    *viewset_routes("specifications", SpecificationViewSet),
    *viewset_routes("specification-versions", VersionViewSet),
    *viewset_routes("certificates", CertificateViewSet),
    *viewset_routes("deliveries", DeliveryViewSet, "delivery"),
    *viewset_routes("usual-specifications", UsualSpecificationViewSet),
    *viewset_routes("weighbridge-sheets", WeighbridgeSheetViewSet),
    *viewset_routes("worklist", WorklistViewSet),
    *viewset_routes("lots", LotDecisionViewSet),
    *viewset_routes("samples", SampleDecisionViewSet),
    *viewset_routes("samples", SampleReviewViewSet),
]
