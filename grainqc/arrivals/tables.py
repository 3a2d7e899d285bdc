"""The register of watched folders."""

import django_tables2 as tables
from django.utils.translation import gettext_lazy as _

from grainqc.arrivals.api.views import WatchedFolderViewSet
from grainqc.arrivals.models import WatchedFolder
from grainqc.common.listing import Listing
from grainqc.common.register import Register
from grainqc.common.roles import Role

folder_register = Register(
    "watched-folders",
    Listing(
        WatchedFolder.objects.select_related("state"),
        columns=("name", "path", "instrument", "condition"),
        special_columns={"condition": tables.Column(_("Status"), orderable=False)},
        search=("name", "path"),
        empty=_("Add the folder in which a scanner or an analyser saves its files."),
        reader=Role.ADMINISTRATOR,
    ),
    viewset=WatchedFolderViewSet,
    detail_template="arrivals/folder.html",
)
