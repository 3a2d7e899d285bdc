from django.utils.translation import gettext_lazy as _

from grainqc.common.listing import ListAction, Listing
from grainqc.jobs.models import Job

job_listing = Listing(
    Job.objects.all(),
    columns=("title", "status", "queue", "created_at", "finished_at", "error"),
    search=("title", "error"),
    filters=("status", "queue"),
    empty=_("There are no jobs yet. A job starts when you upload a scan or train a model."),
    actions=(ListAction(_("Status"), "status"),),
)
