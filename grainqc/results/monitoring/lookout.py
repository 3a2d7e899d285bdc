"""Following the lab's changes. Values and labels lie below this app, so it reads their histories."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Max, Q, QuerySet
from django.utils import timezone

from grainqc.calibrations.models import ModelVersion
from grainqc.calibrations.registry import hold_versions
from grainqc.captures.models import Capture, Label
from grainqc.results.models import Check, Lookout, Prediction
from grainqc.results.monitoring.alarms import raise_alarms
from grainqc.results.monitoring.checks import checks_of
from grainqc.samples.models import LabValue, Sample

OVERLAP = timedelta(minutes=5)  # a change is dated when it is made, but only seen once it is committed
SAMPLES_AT_ONCE = 500


def monitor_models() -> None:
    """Bring the checks up to date, and raise any alarms. Running it twice changes nothing."""
    last, since = Lookout.objects.first(), timezone.now() - OVERLAP
    if last and last.stamp == _stamp(last.since):
        return
    stamp, changed = _stamp(since), _changed(last.since) if last else Q()
    for model in ModelVersion.objects.exclude(activated_at=None).defer("report"):
        samples = sorted(set(model.predictions.filter(changed).values_list("sample", flat=True)))
        for start in range(0, len(samples), SAMPLES_AT_ONCE):
            batch = samples[start : start + SAMPLES_AT_ONCE]
            _store(model, batch, checks_of(model, batch))
        if samples or model.status == ModelVersion.Status.ACTIVE:  # its predictions may be leaving its domain
            raise_alarms(model)
    Lookout.objects.update_or_create(pk=1, defaults={"since": since, "stamp": stamp})


def _edits(since: datetime) -> list[QuerySet]:
    return [record.history.filter(history_date__gt=since) for record in (LabValue, Label, Capture, Sample)]


def _stamp(since: datetime) -> list[int | None]:
    """Return a value that changes with every edit after `since`, and with every new prediction."""
    return [*(edits.count() for edits in _edits(since)), Prediction.objects.aggregate(last=Max("id"))["last"]]


def _changed(since: datetime) -> Q:
    """Return a filter for the samples whose values, labels, captures or details changed after `since`."""
    values, labels, captures, samples = _edits(since)
    labelled = Capture.objects.filter(pk__in=labels.values("capture_id"))
    ids = (
        values.values("sample_id"),
        labelled.values("sample"),
        captures.values("sample_id"),
        samples.values("id"),
    )
    return Q(*(Q(sample__in=some) for some in ids), _connector=Q.OR)


@transaction.atomic
def _store(model: ModelVersion, sample_ids: Sequence[int], checks: list[Check]) -> None:
    hold_versions(model)
    stale = model.checks.filter(sample__in=sample_ids)
    # Relabelling moves a label's time, but must not make old evidence look new.
    known = {(sample, target): at for sample, target, at in stale.values_list("sample", "target", "known_at")}
    for check in checks:
        check.known_at = known.get((check.sample_id, check.target), check.known_at)
    stale.delete()
    Check.objects.bulk_create(checks)
