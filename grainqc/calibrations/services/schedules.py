"""Queue a retraining for each schedule that is due."""

from datetime import datetime

from django.db import transaction
from django.db.models import Max, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from grainqc.accounts.models import User
from grainqc.calibrations.models import ModelVersion, Schedule, ScheduledRun
from grainqc.calibrations.selectors.references import (
    references_for,
)
from grainqc.calibrations.services.registry import lock_versions, notify_managers
from grainqc.common.errors import ConflictError
from grainqc.jobs.models import Job, Task
from grainqc.jobs.services.queueing import save_and_enqueue
from grainqc.samples.models import Lab


def enabled_schedules() -> QuerySet[Schedule]:
    return Schedule.objects.filter(enabled=True, archived=False).select_related("model__crop")


def scheduled_runs_for(version: ModelVersion) -> QuerySet[ScheduledRun]:
    """Return the runs of every schedule that retrains this model."""
    return ScheduledRun.objects.filter(schedule__model__in=version.siblings)


@transaction.atomic
def start_scheduled_run(schedule: Schedule, by: User | None) -> ScheduledRun:
    lock_versions(schedule.model)
    if scheduled_runs_for(schedule.model).filter(job__status__in=Job.UNFINISHED).exists():
        raise ConflictError(_("%s is already being retrained.") % schedule.model.purpose)
    # Count from now, not from when it was due, so that any downtime is followed by only one run.
    Schedule.objects.filter(pk=schedule.pk).update(counted_from=timezone.now())
    return save_and_enqueue(ScheduledRun(schedule=schedule), Task.RETRAIN, by)


def fire_schedules() -> None:
    """Start the schedules that are due. Safe to call at any time, and from several processes."""
    time_zone = Lab.current().time_zone
    for schedule in enabled_schedules():
        if _is_due(schedule, time_zone):
            _start_unless_started(schedule)
    _notify_failures()


def count_new_references(schedule: Schedule) -> int:
    """Count the samples with new lab values, or the newly labelled objects, since the last training."""
    return references_for(schedule.model.pipeline_spec).count_new(schedule.model, _last_trained(schedule))


def _is_due(schedule: Schedule, time_zone: str) -> bool:
    if due := schedule.next_run_in(time_zone):
        return due <= timezone.now()
    return count_new_references(schedule) >= schedule.after_values


@transaction.atomic
def _start_unless_started(schedule: Schedule) -> None:
    lock_versions(schedule.model)
    unchanged = enabled_schedules().filter(pk=schedule.pk, counted_from=schedule.counted_from).exists()
    if unchanged and not scheduled_runs_for(schedule.model).filter(job__status__in=Job.UNFINISHED).exists():
        start_scheduled_run(schedule, None)


def _last_trained(schedule: Schedule) -> datetime:
    """Return when training last started.

    Failed and skipped runs count too. Otherwise the schedule would fire again at once.
    """
    moments = (
        schedule.model.siblings.aggregate(last=Max("run__created_at"))["last"],
        schedule.runs.aggregate(last=Max("created_at"))["last"],
    )
    return max(filter(None, moments), default=schedule.model.created_at)


def _notify_failures() -> None:
    """E-mail the managers once about each failed run. A killed worker could not do so itself."""
    for run in ScheduledRun.objects.filter(job__status=Job.Status.FAILED, failure_told=False):
        with transaction.atomic():
            if ScheduledRun.objects.filter(pk=run.pk, failure_told=False).update(failure_told=True):
                notify_managers(_("%s failed") % run, run.message, run.schedule.get_absolute_url())
