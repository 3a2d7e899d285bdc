from django.urls import URLPattern, path

from grainqc.workbench.api.views import CurvesView
from grainqc.workbench.views.chalk import chalk_page
from grainqc.workbench.views.gallery import gallery_page, next_screen, review_progress
from grainqc.workbench.views.home import download_example, healthz, home_page, lab_settings, setup_index
from grainqc.workbench.views.intake import intake_page, new_delivery
from grainqc.workbench.views.manual import manual_chapter, manual_contents, manual_picture
from grainqc.workbench.views.password_reset import password_reset, password_reset_confirm, password_reset_done
from grainqc.workbench.views.samples import (
    capture_page,
    sample_page,
    spectra_page,
)
from grainqc.workbench.views.search import search_page

urlpatterns = [
    path("", home_page, name="home"),
    path("healthz", healthz, name="healthz"),
    path("search/", search_page, name="search"),
    path("manual/", manual_contents, name="manual"),
    path("manual/<slug:name>/", manual_chapter, name="manual-chapter"),
    path("manual/pictures/<str:name>", manual_picture, name="manual-picture"),
    path("setup/", setup_index, name="setup-index"),
    path("labs/", lab_settings, name="lab-settings"),
    path("examples/<str:name>", download_example, name="example"),
    path("deliveries/new/", new_delivery, name="delivery-new"),
    path("lots/<int:pk>/intake/", intake_page, name="lot-intake"),
    path("samples/<int:pk>/", sample_page, name="sample-detail"),
    path("samples/<int:pk>/kernels/", gallery_page, name="gallery"),
    path("samples/<int:pk>/kernels/progress/", review_progress, name="review-progress"),
    path("samples/<int:pk>/kernels/screen/", next_screen, name="gallery-screen"),
    path("samples/<int:pk>/chalk/", chalk_page, name="chalk"),
    path("spectra/", spectra_page, name="curves"),
    path("captures/<int:pk>/", capture_page, name="capture-detail"),
    path("password/", password_reset, name="password_reset"),
    path("password/sent/", password_reset_done, name="password_reset_done"),
    path("password/<str:uidb64>/<str:token>/", password_reset_confirm, name="password_reset_confirm"),
]
api: list[URLPattern] = [path("spectra/", CurvesView.as_view(), name="curves")]
