from django.urls import path

from grainqc.certificates import views
from grainqc.certificates.api.views import (
    CertificateViewSet,
    DeliveryViewSet,
    LotDecisionViewSet,
    SampleDecisionViewSet,
    SpecificationViewSet,
    VersionViewSet,
    WorklistViewSet,
)
from grainqc.certificates.tables import (
    certificate_listing,
    lot_register,
    specification_register,
    waiting_lot_listing,
)
from grainqc.common.api import viewset_routes

urlpatterns = [
    *lot_register.pages,
    *specification_register.pages,
    path("specifications/<int:pk>/", views.specification_page, name="specification-detail"),
    path("specifications/<int:pk>/limits/", views.edit_limits, name="specification-limits"),
    path("deliveries/new/", views.new_delivery, name="delivery-new"),
    path("worklist/", views.worklist_page, name="worklist"),
    path("worklist/all/", waiting_lot_listing.page, name="standing-list"),
    path("lots/<int:pk>/", views.lot_page, name="lot-detail"),
    path("lots/<int:pk>/sign/", views.sign_page, name="lot-sign"),
    path("certificates/", certificate_listing.page, name="certificate-list"),
    path("certificates/<int:pk>/", views.certificate_page, name="certificate-detail"),
    path("certificates/<int:pk>/results/<int:result_id>/", views.result_trace_page, name="result-trace"),
]
api = [
    *viewset_routes("specifications", SpecificationViewSet),
    *viewset_routes("specification-versions", VersionViewSet),
    *viewset_routes("certificates", CertificateViewSet),
    *viewset_routes("deliveries", DeliveryViewSet, "delivery"),
    *viewset_routes("worklist", WorklistViewSet),
    *viewset_routes("lots", LotDecisionViewSet),
    *viewset_routes("samples", SampleDecisionViewSet),
]
