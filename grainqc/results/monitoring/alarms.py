"""Raising alarms, suspending models, and closing alarms."""

from datetime import datetime

from django.db import transaction
from django.db.models import Max
from django.utils import timezone
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.learning.rates import wilson
from analysis.learning.report import Rate
from grainqc.accounts.models import User
from grainqc.calibrations.models import ModelVersion
from grainqc.calibrations.registry import hold_versions, lift_bar, suspend_model, tell_managers
from grainqc.common.errors import ConflictError
from grainqc.results.models import Alarm, Prediction
from grainqc.results.monitoring.record import CUSUM, TESTED, track_records

USUAL_SHARE_OUTSIDE = 0.15
FEWEST_OUTSIDE = 5
NEWEST = 1000  # activation may have predicted 100,000 earlier captures
Status = ModelVersion.Status


def raise_alarms(model: ModelVersion) -> None:
    """Open or extend the model's alarm, if its checks or predictions break a monitoring rule."""
    closed = model.alarms.exclude(closed_at=None)
    closed_before = closed.count()
    if signals := _signs(model):
        with transaction.atomic():
            hold_versions(model)
            if closed.count() == closed_before:  # otherwise someone just closed an alarm for these signals
                _sound(model, signals)


def _sound(model: ModelVersion, signals: list[dict[str, str]]) -> None:
    """Add new signals to the model's open alarm, or open one. A CUSUM signal suspends the model.

    Managers are e-mailed when the alarm opens, and when it suspends the model.
    """
    model.refresh_from_db(fields=["status"])
    alarm = model.alarms.filter(closed_at=None).first() or Alarm(model=model)
    if model.status == Status.SUSPENDED and not alarm.pk:
        return
    known = {(signal["target"], signal["rule"]) for signal in alarm.signs}
    new = [signal for signal in signals if (signal["target"], signal["rule"]) not in known]
    if not new:
        return
    suspends = not alarm.suspends and any(signal["rule"] == CUSUM for signal in new)
    notify = suspends or not alarm.pk
    alarm.signs += new
    alarm.suspends |= suspends
    alarm.save()
    if suspends:
        suspend_model(model)
    if notify:
        lines = [f"{signal['target']}: {signal['message']}".removeprefix(": ") for signal in alarm.signs]
        tell_managers(str(alarm), "\n".join(lines), alarm.get_absolute_url())


@transaction.atomic
def close_alarm(alarm: Alarm, conclusion: str, by: User) -> None:
    """Close an alarm with a conclusion. A suspended model stays so until a manager activates it."""
    hold_versions(alarm.model)
    alarm.refresh_from_db()
    if alarm.closed_at:
        raise ConflictError(_("%s has already closed this alarm.") % alarm.closed_by)
    if not conclusion.strip():
        raise BadInputError(_("Say what you found, and what was done about it."))
    alarm.closed_at, alarm.closed_by, alarm.conclusion = timezone.now(), by, conclusion.strip()
    alarm.covers_until = alarm.model.checks.aggregate(latest=Max("known_at"))["latest"]
    alarm.save()
    if alarm.suspends:
        lift_bar(alarm.model)


def cusum_restart(model: ModelVersion) -> datetime | None:
    """Return the time of the last check that a closed suspension covers. The CUSUM restarts there."""
    return model.alarms.filter(suspends=True).aggregate(latest=Max("covers_until"))["latest"]


def share_outside(model: ModelVersion, since: datetime | None = None) -> Rate:
    """Return the share of the latest predictions that were outside the model's domain.

    The predictions of earlier captures, which activation makes, are left out.
    """
    since = max(filter(None, [since, model.activated_at, model.created_at]))
    newest = Prediction.objects.filter(pk__in=model.predictions.order_by("-id").values("pk")[:NEWEST])
    fresh = newest.filter(created_at__gt=since, extractions__created_at__gt=since).distinct()
    inside = [in_domain for _pk, in_domain in fresh.order_by("-id").values_list("id", "in_domain")[:TESTED]]
    outside, n = inside.count(False), len(inside)
    low, high = wilson(outside, n)
    return {"value": outside / n if n else None, "low": low, "high": high, "n": n}


def _signs(model: ModelVersion) -> list[dict[str, str]]:
    """Return the target, rule and message of each monitoring rule that the model now breaks.

    Checks that a closed alarm covers raise no further warning, but only a suspension restarts the CUSUM.
    """
    closed = model.alarms.aggregate(at=Max("closed_at"), until=Max("covers_until"))
    restart, in_use = cusum_restart(model), model.status != Status.RETIRED
    found = {
        series.target: series.after(restart).suspension_signals()
        | (series.after(closed["until"]).warning_signals() if in_use else {})
        for series in track_records(model)
    }
    outside = share_outside(model, closed["at"])
    count = round((outside["value"] or 0) * outside["n"])
    if in_use and count >= FEWEST_OUTSIDE and outside["low"] > USUAL_SHARE_OUTSIDE:
        sentence = _("%(count)d of the last %(n)d predictions were outside the model's domain.")
        found[""] = {"domain": sentence % {"count": count, "n": outside["n"]}}
    return [
        {"target": target, "rule": rule, "message": message}
        for target, signals in found.items()
        for rule, message in signals.items()
    ]
