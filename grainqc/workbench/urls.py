from django.urls import URLPattern, path

from grainqc.workbench import curves, gallery, home, password_reset, sample
from grainqc.workbench.search import search

urlpatterns = [
    path("", home.home, name="home"),
    path("healthz", home.healthz, name="healthz"),
    path("search/", search, name="search"),
    path("setup/", home.setup_index, name="setup-index"),
    path("labs/", home.lab_settings, name="lab-settings"),
    path("examples/<str:name>", home.example, name="example"),
    path("samples/<int:pk>/", sample.sample_page, name="sample-detail"),
    path("samples/<int:pk>/kernels/", gallery.gallery, name="gallery"),
    path("samples/<int:pk>/kernels/progress/", gallery.review_progress, name="review-progress"),
    path("spectra/", curves.curves_page, name="curves"),
    path("captures/<int:pk>/", gallery.capture_page, name="capture-detail"),
    path("password/", password_reset.ask, name="password_reset"),
    path("password/sent/", password_reset.asked, name="password_reset_done"),
    path("password/<str:uidb64>/<str:token>/", password_reset.choose, name="password_reset_confirm"),
]
api: list[URLPattern] = [path("spectra/", curves.CurvesView.as_view(), name="curves")]
