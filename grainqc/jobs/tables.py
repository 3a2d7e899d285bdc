from django.utils.translation import gettext_lazy as _

from grainqc.common.listing import ListAction, Listing
from grainqc.jobs.models import Job

job_listing = Listing(
    Job.objects.all(),
    columns=("title", "status", "queue", "created_at", "finished_at", "error"),
    search=("title", "error"),
    filters=("status", "queue"),
    empty=_("Upload a scan or train a model, and the work appears here."),
    actions=(ListAction(_("Status"), "status"),),
)
