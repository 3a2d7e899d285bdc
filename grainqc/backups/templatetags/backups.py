"""What pages show of the daily backups and the disk."""

from typing import Any

from django import template

from grainqc.backups.models import BackupSchedule
from grainqc.backups.selectors import backup_problems, next_backup_at
from grainqc.jobs.disk import disk_space

register = template.Library()


@register.simple_tag
def backup_overview(schedule: BackupSchedule) -> dict[str, Any]:
    latest = schedule.runs_here.first()
    return {
        "jobs": latest.job.progress_jobs if latest and latest.job else [],
        "next_at": None if schedule.archived else next_backup_at(schedule),
        "last": schedule.last_complete,
        "kept": schedule.runs_here.filter(kept=True),
    }


@register.simple_tag
def storage_problems() -> list[str]:
    return [*backup_problems(), *filter(None, [disk_space().problem])]
