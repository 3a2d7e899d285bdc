from django.urls import path
from django.utils.translation import gettext_lazy as _
from django.views.generic import DetailView

from grainqc.common.api import routes
from grainqc.common.listing import Action, Listing
from grainqc.jobs import views
from grainqc.jobs.api import JobViewSet, StatusView
from grainqc.jobs.models import Job

jobs = Listing(
    Job.objects.all(),
    columns=("title", "status", "queue", "created_at", "finished_at", "error"),
    search=("title", "error"),
    filters=("status", "queue"),
    empty=_("Upload a scan or train a model, and the work appears here."),
    actions=(Action(_("Status"), "status"),),
)

urlpatterns = [
    path("jobs/", jobs.page, name="job-list"),
    path("jobs/status/", views.status, name="status"),
    path("jobs/progress/", views.progress, name="job-progress"),
    path("jobs/<int:pk>/", DetailView.as_view(model=Job, template_name="jobs/job.html"), name="job-detail"),
]
api = [*routes("jobs", JobViewSet), path("status/", StatusView.as_view(), name="status")]
