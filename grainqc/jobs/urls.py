from django.urls import path
from django.views.generic import DetailView

from grainqc.common.api import viewset_routes
from grainqc.jobs import views
from grainqc.jobs.api.views import JobViewSet, RepairView, StatusView
from grainqc.jobs.models import Job
from grainqc.jobs.tables import job_listing

urlpatterns = [
    path("jobs/", job_listing.page, name="job-list"),
    path("jobs/status/", views.status_page, name="status"),
    path("jobs/progress/", views.job_progress, name="job-progress"),
    path("jobs/<int:pk>/", DetailView.as_view(model=Job, template_name="jobs/job.html"), name="job-detail"),
]
api = [
    *viewset_routes("jobs", JobViewSet),
    path("status/", StatusView.as_view(), name="status"),
    path("status/repair/", RepairView.as_view(), name="repair"),
]
