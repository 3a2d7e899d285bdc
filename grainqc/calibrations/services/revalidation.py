"""Validate a model of objects again, if it has older outlines or no held-out scores."""

from collections.abc import Iterable

import numpy as np
from django.db import transaction
from django.utils import timezone

from analysis.features import Features
from analysis.learning.dataset import Dataset
from analysis.learning.domain_checks import resolution_finding
from analysis.learning.splits import MIN_GROUPS
from analysis.learning.validation_scores import ValidationScores
from analysis.pipeline import Lazy
from grainqc.calibrations.models import OBJECT_CLASS, FrozenDataset, ModelVersion, Revalidation
from grainqc.calibrations.selectors.holdout import holdout_cases, merge_defect_classes, training_captures
from grainqc.calibrations.selectors.labelled_scans import labelled_scans
from grainqc.calibrations.selectors.reference_data import current_captures, sound_class_id
from grainqc.calibrations.selectors.references import HoldoutCase, references_for
from grainqc.calibrations.selectors.versions import (
    SCORES_VERSION,
    load_model,
    needs_revalidation,
    validation_scores,
)
from grainqc.calibrations.services.registry import invalidate_predicted_lots, lock_versions
from grainqc.calibrations.services.remeasuring import remeasure_labelled_scans
from grainqc.captures.selectors import UNLABELLED, measurements_of
from grainqc.common.storage import store_arrays, stored_path
from grainqc.jobs.models import Task
from grainqc.jobs.services.queueing import save_and_enqueue
from grainqc.jobs.services.worker import JobRun

MIN_EXAMPLES = 20  # of sound objects, and of defects

# The analysis worker should not load scikit-learn.
score_remeasured = Lazy("analysis.learning.revalidation:score_remeasured")


def request_revalidation(version: ModelVersion) -> None:
    """Queue the version's revalidation if it needs one. One that gave no scores waits for new labels."""
    if not needs_revalidation(version) or validation_scores(version):
        return
    with transaction.atomic():
        lock_versions(version)
        revalidation = version.revalidation or Revalidation(
            model=version, outline_method=version.pipeline_spec.outline_method
        )
        if revalidation.job and (
            revalidation.source
            or revalidation.job.unfinished
            or not references_for(version.pipeline_spec).count_new(version, revalidation.requested_at)
        ):
            return
        revalidation.requested_at = timezone.now()
        save_and_enqueue(revalidation, Task.REVALIDATE, None)


def revalidate(attempt: JobRun) -> None:
    """The revalidation job. With too few labels it ends without scores."""
    revalidation: Revalidation = attempt.job.subject
    version = revalidation.model
    remeasure_labelled_scans(version, attempt)
    source, scores = _best_scores(version, attempt)
    if scores:
        right = scores.probabilities.argmax(axis=1) == scores.classes
        revalidation.source, revalidation.groups = source, len(np.unique(scores.groups))
        revalidation.scores_sha256 = store_arrays("scores", SCORES_VERSION, {}, vars(scores))
        revalidation.classes = [
            {
                "name": name,
                "scored": int((own := scores.classes == index).sum()),
                "right": int(right[own].sum()),
            }
            for index, name in enumerate(load_model(version).targets[0].classes)
        ]
    with attempt.commit():
        lock_versions(version)
        if scores and Revalidation.objects.filter(pk=revalidation.pk, source="").exists():
            revalidation.save(update_fields=["source", "groups", "scores_sha256", "classes"])
            invalidate_predicted_lots(version)


def _best_scores(version: ModelVersion, attempt: JobRun) -> tuple[str, ValidationScores | None]:
    """Return the source and the scores, which are None if there are too few.

    New groups test the model itself, so they come first, unless they are short of one of its classes.
    """
    held_out = _holdout_scores(version)
    if held_out and _is_enough(version, held_out):
        examples = np.bincount(held_out.classes, minlength=len(version.class_ids))
        if examples.min() >= MIN_EXAMPLES:
            return Revalidation.Source.HOLDOUT, held_out
    else:
        held_out = None
    if (crossed := _cross_validation_scores(version, attempt)) and _is_enough(version, crossed):
        return Revalidation.Source.CROSS_VALIDATION, crossed
    return Revalidation.Source.HOLDOUT, held_out


def _is_enough(version: ModelVersion, scores: ValidationScores) -> bool:
    sound = np.count_nonzero(scores.classes == version.class_ids.index(sound_class_id(version.crop)))
    fewest = min(sound, len(scores.classes) - sound)
    return len(np.unique(scores.groups)) >= MIN_GROUPS and bool(fewest >= MIN_EXAMPLES)


def _holdout_scores(version: ModelVersion) -> ValidationScores | None:
    if not (labelled := _scorable_rows(version, holdout_cases(version))):
        return None
    (probabilities,) = load_model(version).predict(labelled.features).probabilities.values()
    return ValidationScores.compact(probabilities, labelled.values[:, 0].astype(np.intp), labelled.groups)


def _cross_validation_scores(version: ModelVersion, attempt: JobRun) -> ValidationScores | None:
    if not (version.run and (frozen := version.run.dataset)):
        return None
    trained = Dataset.load(stored_path(frozen.sha256))
    groups = _training_groups(frozen, trained)
    scans, _outdated = labelled_scans(
        list(current_captures(version).filter(pk__in=training_captures(version)))
    )
    cases = (
        HoldoutCase(scan.capture.sample, groups[scan.capture.pk], scan.features, {OBJECT_CLASS: scan.labels})
        for scan in scans
        if scan.capture.pk in groups
    )
    if not (fresh := _scorable_rows(version, cases)):
        return None
    scores: ValidationScores = score_remeasured(load_model(version), trained, fresh, attempt.progress)
    return scores


def _training_groups(frozen: FrozenDataset, trained: Dataset) -> dict[int, str]:
    """Return each capture's group in a frozen dataset, by the capture's id.

    Captures are recognised by their rows, since samples may have been renamed or regrouped since.
    """
    group_of_row = dict(zip((row.tobytes() for row in trained.features.values), trained.groups, strict=True))
    return {
        extraction.capture_id: group
        for extraction in frozen.extractions.all()
        for row in measurements_of(extraction).features.values
        if (group := group_of_row.get(row.tobytes()))
    }


def _scorable_rows(version: ModelVersion, cases: Iterable[HoldoutCase]) -> Dataset | None:
    """Return the objects that have one of the model's classes, in the scans at its resolution."""
    model = load_model(version)
    readable = [
        case
        for case in cases
        if case.features.columns == model.columns
        and not resolution_finding(model.mm_per_px, case.features.mm_per_px)
    ]
    if not readable:
        return None
    labels = np.concatenate([case.truth[OBJECT_CLASS] for case in readable])
    is_class = (
        merge_defect_classes([version], labels, sound_class_id(version.crop))[:, None] == version.class_ids
    )
    groups = np.repeat([case.group for case in readable], [len(case.features) for case in readable])
    features = Features.stack([case.features for case in readable])
    dataset = Dataset(features, model.targets, is_class.argmax(axis=1), groups, names=groups)
    return dataset.take((labels > UNLABELLED) & is_class.any(axis=1))
