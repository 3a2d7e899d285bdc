"""Poll for new lab values and labels, and pair each with the prediction made before it, as a `Check`.

The apps that write them come earlier and cannot call this one, so it reads their history tables.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

import numpy as np
from django.db import transaction
from django.db.models import Max, Min, Prefetch, Q, QuerySet
from django.utils import timezone

from analysis.learning.contamination.audit import audit_outcome
from grainqc.calibrations.models import ModelVersion
from grainqc.calibrations.selectors.holdout import (
    DAMAGED_OBJECTS,
    holdout_samples,
    merge_defect_classes,
    sound_and_damaged_masks,
)
from grainqc.calibrations.selectors.reference_data import reference_class_name
from grainqc.calibrations.services.registry import invalidate_predicted_lots, lock_versions
from grainqc.captures.models import Capture, Extraction, Label
from grainqc.captures.selectors import UNLABELLED
from grainqc.results.models import Check, Lookout, Prediction
from grainqc.results.selectors.objects import SampleObjects
from grainqc.results.selectors.predictions import extractions_digest
from grainqc.results.services.alarms import raise_alarms
from grainqc.results.services.shifts import update_shifts
from grainqc.samples.lab_methods import PADDY_MASS
from grainqc.samples.models import Analyte, LabValue, Sample
from grainqc.samples.selectors import reference_value, source_analyte_keys

OVERLAP = timedelta(minutes=5)  # a change is dated when it is made, but only seen once it is committed
SAMPLES_AT_ONCE = 500


def monitor_models() -> None:
    """Bring the checks up to date, and raise any alarms. Running it twice changes nothing."""
    last, since = Lookout.objects.first(), timezone.now() - OVERLAP
    if last and last.stamp == _change_stamp(last.since):
        return
    stamp, changed = _change_stamp(since), _changed_samples(last.since) if last else Q()
    for model in ModelVersion.objects.exclude(activated_at=None).defer("report"):
        samples = sorted(set(model.predictions.filter(changed).values_list("sample", flat=True)))
        for start in range(0, len(samples), SAMPLES_AT_ONCE):
            batch = samples[start : start + SAMPLES_AT_ONCE]
            _replace_checks(model, batch, _build_checks(model, batch))
        if samples or model.status == ModelVersion.Status.ACTIVE:  # its predictions may be leaving its domain
            raise_alarms(model)
            update_shifts(model)
    Lookout.objects.update_or_create(pk=1, defaults={"since": since, "stamp": stamp})


def _edits(since: datetime) -> list[QuerySet]:
    return [record.history.filter(history_date__gt=since) for record in (LabValue, Label, Capture, Sample)]


def _change_stamp(since: datetime) -> list[int | None]:
    """Return a value that changes with every edit after `since`, and with every new prediction."""
    return [*(edits.count() for edits in _edits(since)), Prediction.objects.aggregate(last=Max("id"))["last"]]


def _changed_samples(since: datetime) -> Q:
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
def _replace_checks(model: ModelVersion, sample_ids: Sequence[int], checks: list[Check]) -> None:
    lock_versions(model)
    stale = model.checks.filter(sample__in=sample_ids)
    # Relabelling moves a label's time, but must not make old evidence look new.
    known = {(sample, target): at for sample, target, at in stale.values_list("sample", "target", "known_at")}
    for check in checks:
        check.known_at = known.get((check.sample_id, check.target), check.known_at)
    audited = {check.sample_id: check.audited_defects for check in checks if check.audited_defects}
    if audited != {
        sample: found for sample, found in stale.values_list("sample", "audited_defects") if found
    }:
        invalidate_predicted_lots(model)  # audited defects update its recall
    stale.delete()
    Check.objects.bulk_create(checks)


def _build_checks(model: ModelVersion, sample_ids: Sequence[int]) -> list[Check]:
    """Return unsaved checks for these samples, from their current lab values or audit labels.

    Only predictions made before the reference was known count. Samples related to the training set are
    skipped, because they would make the model look better than it is.
    """
    extractions = Extraction.objects.select_related("capture").only("capture__archived")
    predictions = (
        model.predictions.filter(sample__in=sample_ids, sample__archived=False)
        .select_related("sample__cultivar", "sample__retest_of")
        .prefetch_related(Prefetch("extractions", extractions), "sample__values__analyte")
    )
    made = defaultdict(list)
    for prediction in predictions:
        # A capture that was withdrawn may have been a bad scan, or another sample's.
        if not any(extraction.capture.archived for extraction in prediction.extractions.all()):
            made[prediction.sample].append(prediction)
    new = {sample: made[sample] for sample in holdout_samples(model, made)}
    if model.pipeline_spec.labels_objects:
        return [check for sample, own in new.items() for check in _audit_checks(model, sample, own)]
    return [check for analyte in model.analytes() for check in _lab_value_checks(model, analyte, new)]


def _lab_value_checks(
    model: ModelVersion, analyte: Analyte, made: dict[Sample, list[Prediction]]
) -> Iterator[Check]:
    keys = source_analyte_keys(analyte)
    # Read the history, so that withdrawing a value and entering it again does not make it new.
    history = LabValue.history.filter(sample__in=list(made), analyte__key__in=keys, fraction=None)
    history = history.exclude(analyte__key=PADDY_MASS)  # it is weighed before the milling that gives the rate
    first_entered = dict(history.order_by().values_list("sample").annotate(Min("created_at")))
    for sample, predictions in made.items():
        values = [value for value in sample.values.all() if value.analyte.key in keys]
        if not values or (truth := reference_value(sample, analyte, values)) is None:
            continue
        known_at = first_entered.get(sample.pk) or min(value.created_at for value in values)
        earlier = [one for one in predictions if one.created_at < known_at and one.answers]
        if not earlier:
            continue
        answer = next(answer for answer in earlier[-1].answers if answer["target"] == analyte.key)
        predicted = answer.get("withheld", answer)["value"]
        check = Check(
            model=model, sample=sample, target=analyte.key, known_at=known_at, vouched=not answer["flag"]
        )
        if analyte.kind == Analyte.Kind.NUMBER:
            check.measured, check.predicted = float(truth), predicted
        else:
            check.calls, check.wrong = 1, int(predicted != reference_class_name(truth))
            check.tolerated = _tolerated_error_rates(model, analyte.key).get(reference_class_name(truth), 1)
        yield check


def _audit_checks(model: ModelVersion, sample: Sample, predictions: list[Prediction]) -> Iterator[Check]:
    """Yield a check for the sound and one for the damaged picks of the sample's finished audit."""
    blind = Label.objects.filter(capture__sample=sample, row__isnull=False, origin=Label.Origin.AUDIT)
    if not (known_at := blind.aggregate(first=Min("at"))["first"]):
        return
    objects = ModelObjects(sample, predictions)
    portion, sound_id = objects.portion, objects.classes[0].pk
    if not portion.scores:
        return
    audit, scores = portion.review.audits[0], portion.review.scores[0]
    picks = portion.rows[audit.picks]
    drawn = set(
        zip((objects.captures[scan].pk for scan in objects.scan[picks]), objects.rows[picks], strict=True)
    )
    # People skip the hard kernels, and labels from before the prediction were not given blind to it.
    if UNLABELLED in objects.labels[picks] or 2 * len(
        drawn & set(blind.values_list("capture", "row"))
    ) <= len(drawn):
        return
    outcome = audit_outcome(audit, scores, portion.labels)
    truth, predicted = merge_defect_classes([model], objects.labels[picks], sound_id), objects.calls[picks]
    tolerated = dict(zip(model.class_ids, _tolerated_error_rates(model, model.targets).values(), strict=True))
    for target, rows in sound_and_damaged_masks(truth, sound_id).items():
        if rows.any():
            check = Check(model=model, sample=sample, target=target, known_at=known_at, vouched=True)
            check.calls, check.wrong = int(rows.sum()), int((truth != predicted)[rows].sum())
            check.tolerated = float(
                np.mean([tolerated.get(class_id, 1) for class_id in truth[rows].tolist()])
            )
            if target == DAMAGED_OBJECTS:
                check.miss_evidence, check.audited_defects = (
                    outcome.evidence,
                    [list(d) for d in outcome.defects],
                )
            yield check


class ModelObjects(SampleObjects):
    """A sample's objects with one model's predictions, whether or not those are still the current ones."""

    def __init__(self, sample: Sample, predictions: list[Prediction]) -> None:
        self._made = {prediction.basis: prediction for prediction in predictions if prediction.in_domain}
        super().__init__(sample)

    def trusted_prediction(self, capture: Capture) -> Prediction | None:
        return self._made.get(extractions_digest([capture]))


def _tolerated_error_rates(model: ModelVersion, target: str) -> dict[str, float]:
    """Return, by class, the highest error rate that is consistent with the model's validation."""
    figures = next(one for one in model.report["classification"] if one["target"] == target)
    return {one["name"]: 1 - one["recall"]["low"] for one in figures["classes"]}
