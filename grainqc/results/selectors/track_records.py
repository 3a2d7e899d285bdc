"""What is known of the defects that a kernel model finds and misses: its validation and its pooled audit."""

from collections.abc import Mapping
from contextlib import suppress

from django.db.models import Count

from analysis.errors import BadInputError
from analysis.learning.contamination.audit import POOLED_SAMPLES
from analysis.learning.contamination.recall import MIN_VALIDATED, AuditedDefect, TrackRecord
from analysis.learning.validation_scores import ValidationScores
from grainqc.calibrations.models import DAMAGED, ModelVersion
from grainqc.calibrations.selectors.holdout import DAMAGED_OBJECTS, training_captures
from grainqc.calibrations.selectors.versions import load_model, validation_scores
from grainqc.captures.models import Label
from grainqc.results.models import Prediction
from grainqc.samples.models import Sample

SOUND_INDEX = 0  # the sound class comes first among a sample's classes


def track_record(
    sample: Sample, prediction: Prediction, outline_method: str, class_index: Mapping[int, int]
) -> TrackRecord | None:
    """Return the record of the prediction's model, or None if it has no validation scores.

    Only audits from before the prediction count, so that later samples do not change a finished review.
    `class_index` numbers the sample's classes by their ids.
    """
    model = prediction.model
    if not (validation := _scores_when_judged(sample, model, outline_method)):
        return None
    stands_for = [
        {
            class_index[pk]
            for pk in ([class_id] if class_id in class_index else _trained_defects(model, class_index))
        }
        for class_id in model.class_ids
    ]
    audits = model.checks.filter(target=DAMAGED_OBJECTS, known_at__lt=prediction.created_at).exclude(
        sample=sample
    )
    pooled = audits.reverse().values_list("audited_defects", flat=True)[:POOLED_SAMPLES]
    defects = [AuditedDefect(*defect) for found in pooled for defect in found]
    return TrackRecord(validation, stands_for, SOUND_INDEX, defects)


def _scores_when_judged(sample: Sample, model: ModelVersion, outline_method: str) -> ValidationScores | None:
    """Return the model's validation scores, unless it only got them after the sample was signed."""
    with suppress(BadInputError):  # a model that no longer loads shortens no review
        scores = validation_scores(model, outline_method)
        if not sample.locked_at or scores is load_model(model).validation_scores:
            return scores
        earlier = model.revalidations.filter(outline_method=outline_method, requested_at__lt=sample.locked_at)
        return scores if earlier.exclude(scores_sha256="").exists() else None
    return None


def _trained_defects(model: ModelVersion, class_index: Mapping[int, int]) -> set[int]:
    """Return the ids of the classes that a sound-or-damaged model learned as "damaged"."""
    defects = {pk for pk, index in class_index.items() if index != SOUND_INDEX} - {DAMAGED}
    if len(defects) == 1:
        return defects
    scans = training_captures(model)
    labels = (
        Label.objects.filter(capture__in=scans, at__lt=model.created_at).order_by().values("defect_class")
    )
    labelled = (
        labels.annotate(n=Count("id")).filter(n__gte=MIN_VALIDATED).values_list("defect_class", flat=True)
    )
    return defects & {*labelled, *scans.values_list("tray_class", flat=True)}
