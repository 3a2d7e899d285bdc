"""What other apps' pages show of the benches, the inbox and the watched folders."""

from typing import Any
from urllib.parse import urlencode

from django import template
from django.db.models import Max, QuerySet

from grainqc.accounts.models import User
from grainqc.arrivals.models import Arrival, BenchSession, WatchedFolder
from grainqc.arrivals.selectors.benches import benches_stamp, results_stamp
from grainqc.samples.models import Sample

register = template.Library()


@register.simple_tag
def inbox_count() -> int:
    return Arrival.objects.waiting().count()


@register.simple_tag
def watched_folders() -> QuerySet[WatchedFolder]:
    folders = WatchedFolder.objects.filter(archived=False).select_related("state", "instrument")
    return folders.annotate(last_file_at=Max("arrivals__created_at"))


@register.simple_tag
def benches_for(sample: Sample, user: User) -> dict[str, Any] | None:
    """Return each watched instrument with the samples open there, or None if no folder is watched."""
    folders = list(WatchedFolder.objects.filter(archived=False).select_related("state", "instrument"))
    if not folders:
        return None
    stamps = {"results": results_stamp(sample), "benches": benches_stamp()}  # first, so no change is missed
    sessions = list(BenchSession.objects.open().select_related("sample", "opened_by"))
    benches = [
        {
            "instrument": instrument,
            "is_open": any(one.instrument_id == instrument.pk and one.sample == sample for one in sessions),
            "others": [
                one
                for one in sessions
                if one.instrument_id == instrument.pk and one.sample != sample and one.opened_by != user
            ],
            "is_down": any(folder.problem for folder in folders if folder.instrument == instrument),
        }
        for instrument in dict.fromkeys(folder.instrument for folder in folders)
        if instrument
    ]
    return {"query": urlencode(stamps), "benches": benches, "waiting": inbox_count()}
