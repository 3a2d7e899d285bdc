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
NEWEST = 1000  # predictions to look through; activation may have made 100,000 of earlier captures
Status = ModelVersion.Status


def raise_alarms(model: ModelVersion) -> None:
    closed = model.alarms.exclude(closed_at=None)
    closed_before = closed.count()
    if signs := _signs(model):
        with transaction.atomic():
            hold_versions(model)
            if closed.count() == closed_before:  # or someone has just answered these very signs
                _sound(model, signs)


def _sound(model: ModelVersion, signs: list[dict[str, str]]) -> None:
    """Add what is new to the model's open alarm, or open one. Managers hear of that, and of suspension."""
    model.refresh_from_db(fields=["status"])
    alarm = model.alarms.filter(closed_at=None).first() or Alarm(model=model)
    if model.status == Status.SUSPENDED and not alarm.pk:
        return
    told = {(sign["target"], sign["rule"]) for sign in alarm.signs}
    new = [sign for sign in signs if (sign["target"], sign["rule"]) not in told]
    if not new:
        return
    suspends = not alarm.suspends and any(sign["rule"] == CUSUM for sign in new)
    is_news = suspends or not alarm.pk
    alarm.signs += new
    alarm.suspends |= suspends
    alarm.save()
    if suspends:
        suspend_model(model)
    if is_news:
        lines = [f"{sign['target']}: {sign['message']}".removeprefix(": ") for sign in alarm.signs]
        tell_managers(str(alarm), "\n".join(lines), alarm.get_absolute_url())


@transaction.atomic
def close_alarm(alarm: Alarm, conclusion: str, by: User) -> None:
    """A suspended model stays suspended until a manager also activates it."""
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
    return model.alarms.filter(suspends=True).aggregate(latest=Max("covers_until"))["latest"]


def share_outside(model: ModelVersion, since: datetime | None = None) -> Rate:
    """Of its latest predictions. Those that activation made of earlier captures are left out."""
    since = max(filter(None, [since, model.activated_at, model.created_at]))
    newest = Prediction.objects.filter(pk__in=model.predictions.order_by("-id").values("pk")[:NEWEST])
    fresh = newest.filter(created_at__gt=since, extractions__created_at__gt=since).distinct()
    inside = [in_domain for _pk, in_domain in fresh.order_by("-id").values_list("id", "in_domain")[:TESTED]]
    outside, n = inside.count(False), len(inside)
    low, high = wilson(outside, n)
    return {"value": outside / n if n else None, "low": low, "high": high, "n": n}


def _signs(model: ModelVersion) -> list[dict[str, str]]:
    """Closing an alarm spends the evidence so far, but only a suspension restarts the CUSUM."""
    closed = model.alarms.aggregate(at=Max("closed_at"), until=Max("covers_until"))
    restart, in_use = cusum_restart(model), model.status != Status.RETIRED
    found = {
        record.target: record.after(restart).stop_signs()
        | (record.after(closed["until"]).signs() if in_use else {})
        for record in track_records(model)
    }
    outside = share_outside(model, closed["at"])
    count = round((outside["value"] or 0) * outside["n"])
    if in_use and count >= FEWEST_OUTSIDE and outside["low"] > USUAL_SHARE_OUTSIDE:
        sentence = _("%(count)d of the last %(n)d predictions were outside the model's domain.")
        found[""] = {"domain": sentence % {"count": count, "n": outside["n"]}}
    return [
        {"target": target, "rule": rule, "message": message}
        for target, signs in found.items()
        for rule, message in signs.items()
    ]
