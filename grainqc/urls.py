from importlib import import_module

from django.conf import settings
from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

# Each app lists its pages as `urlpatterns` and its API routes as `api`.
stages = [
    import_module(f"{app}.urls")
    for app in settings.INSTALLED_APPS
    if app.startswith("grainqc.") and app != "grainqc.common"
]
api = [route for stage in stages for route in stage.api]

urlpatterns = [
    *(path("", include(stage)) for stage in stages),
    path("api/schema/", SpectacularAPIView.as_view(), name="schema"),
    path("api/docs/", SpectacularSwaggerSplitView.as_view(), name="api-docs"),
    path("api/", include((api, "api"))),
]
handler400 = "grainqc.common.middleware.bad_request"
handler500 = "grainqc.common.middleware.server_error"
