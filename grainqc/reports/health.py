"""How the lab's models fared in a period."""

from django.db.models import Count, Q

from grainqc.calibrations.models import ModelVersion
from grainqc.reports.selection import Selection
from grainqc.reports.shapes import ModelHealth
from grainqc.results.health import health_of
from grainqc.results.models import Alarm, Check
from grainqc.results.monitoring.record import TESTED

IN_USE = (ModelVersion.Status.ACTIVE, ModelVersion.Status.SUSPENDED)


def model_health(selection: Selection) -> list[ModelHealth]:
    """Return the health of each model that is in use, or was checked or raised an alarm in the period."""
    start, end = selection.period.start, selection.period.end
    checks = Check.objects.filter(vouched=True, known_at__gte=start, known_at__lt=end)
    checked = dict(checks.values_list("model").annotate(Count("sample", distinct=True)))
    alarms = dict(
        Alarm.objects.filter(raised_at__gte=start, raised_at__lt=end)
        .values_list("model")
        .annotate(Count("id"))
    )
    versions = ModelVersion.objects.filter(Q(status__in=IN_USE) | Q(pk__in=[*checked, *alarms]))
    if crop := selection.filters.get("crop"):
        versions = versions.filter(crop=crop)
    return [
        ModelHealth(
            id=version.pk,
            name=str(version),
            simulated=version.simulated,
            checked_samples=checked.get(version.pk, 0),
            alarms=alarms.get(version.pk, 0),
            state=str(health.label if version.status in IN_USE else version.get_status_display()),
            summary="\n".join(f"{target.name}: {target.summary}" for target in health.targets),
        )
        for version in versions.select_related("crop", "fraction")
        for health in [health_of(version, TESTED)]
    ]
