"""Raise alarms, suspend models, and close alarms."""

from django.db import transaction
from django.db.models import Max
from django.utils import timezone
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from grainqc.accounts.models import User
from grainqc.calibrations.models import ModelVersion
from grainqc.calibrations.services.registry import (
    allow_activation,
    lock_versions,
    notify_managers,
    suspend_model,
)
from grainqc.common.errors import ConflictError
from grainqc.results.models import Alarm
from grainqc.results.selectors.monitoring import CUSUM, check_series, cusum_restart, out_of_domain_rate

MAX_SHARE_OUT_OF_DOMAIN = 0.15
MIN_OUT_OF_DOMAIN_COUNT = 5
Status = ModelVersion.Status


def raise_alarms(model: ModelVersion) -> None:
    """Open or extend the model's alarm, if its checks or predictions break a monitoring rule."""
    closed = model.alarms.exclude(closed_at=None)
    closed_before = closed.count()
    if signals := _alarm_signals(model):
        with transaction.atomic():
            lock_versions(model)
            if closed.count() == closed_before:  # otherwise someone just closed an alarm for these signals
                _open_or_extend_alarm(model, signals)


def _open_or_extend_alarm(model: ModelVersion, signals: list[dict[str, str]]) -> None:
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
        notify_managers(str(alarm), "\n".join(lines), alarm.get_absolute_url())


@transaction.atomic
def close_alarm(alarm: Alarm, conclusion: str, by: User) -> None:
    """Close an alarm with a conclusion. A suspended model stays so until a manager activates it."""
    lock_versions(alarm.model)
    alarm.refresh_from_db()
    if alarm.closed_at:
        raise ConflictError(_("%s has already closed this alarm.") % alarm.closed_by)
    if not conclusion.strip():
        raise BadInputError(_("Enter what you found and what you did."))
    alarm.closed_at, alarm.closed_by, alarm.conclusion = timezone.now(), by, conclusion.strip()
    alarm.covers_until = alarm.model.checks.aggregate(latest=Max("known_at"))["latest"]
    alarm.save()
    if alarm.suspends:
        allow_activation(alarm.model)


def _alarm_signals(model: ModelVersion) -> list[dict[str, str]]:
    """Return the target, rule and message of each monitoring rule that the model now breaks.

    Checks that a closed alarm covers raise no further warning, but only a suspension restarts the CUSUM.
    """
    closed = model.alarms.aggregate(at=Max("closed_at"), until=Max("covers_until"))
    restart, in_use = cusum_restart(model), model.status != Status.RETIRED
    found = {
        series.target: series.after(restart).suspension_signals()
        | (series.after(closed["until"]).warning_signals() if in_use else {})
        for series in check_series(model)
    }
    outside = out_of_domain_rate(model, closed["at"])
    count = round((outside["value"] or 0) * outside["n"])
    if in_use and count >= MIN_OUT_OF_DOMAIN_COUNT and outside["low"] > MAX_SHARE_OUT_OF_DOMAIN:
        sentence = _(
            "%(count)d of the last %(n)d samples were unlike the training samples. Check the instrument "
            "and the crop."
        )
        found[""] = {"domain": sentence % {"count": count, "n": outside["n"]}}
    return [
        {"target": target, "rule": rule, "message": message}
        for target, signals in found.items()
        for rule, message in signals.items()
    ]
