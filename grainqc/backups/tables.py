"""The register of daily backups."""

import django_tables2 as tables
from django.utils.translation import gettext_lazy as _

from grainqc.backups.api.views import BackupScheduleViewSet
from grainqc.backups.models import BackupSchedule
from grainqc.common.listing import Listing
from grainqc.common.register import Register
from grainqc.common.roles import Role

backup_register = Register(
    "backups",
    Listing(
        BackupSchedule.objects.all(),
        columns=("folder", "at", "condition"),
        special_columns={"condition": tables.Column(_("Status"), orderable=False)},
        search=("folder",),
        empty=_("Add a folder on another disk. GrainQC then copies the lab’s data to it every day."),
        reader=Role.ADMINISTRATOR,
    ),
    viewset=BackupScheduleViewSet,
    detail_template="backups/schedule.html",
)
