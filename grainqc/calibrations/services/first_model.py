"""Train a crop's first model of objects without being asked, once people have labelled enough."""

from collections import Counter
from datetime import timedelta

import numpy as np
from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from analysis.learning.splits import MIN_GROUPS
from grainqc.calibrations.models import OBJECT_CLASS, ModelVersion, TrainingRun
from grainqc.calibrations.selectors.datasets import validation_grouper
from grainqc.calibrations.selectors.reference_data import eligible_captures, sound_class_id
from grainqc.calibrations.services.registry import lock_versions
from grainqc.calibrations.services.training import start_training
from grainqc.captures.models import Capture, Label
from grainqc.captures.selectors import UNLABELLED, labels_of
from grainqc.jobs.models import Job

MIN_SOUND, MIN_DEFECTS = 100, 30
PAUSE = timedelta(minutes=2)  # since the last label or scan, so that training does not start in mid-review


def train_first_models() -> None:
    """Start a run for each crop and instrument with enough labels and no model. Safe to call at any time."""
    same_purpose = {"pipeline": OuterRef("pipeline"), "crop": OuterRef("sample__crop")}
    has_model = Exists(ModelVersion.objects.filter(**same_purpose, instrument=OuterRef("instrument")))
    scans = Capture.objects.with_labelled_objects().filter(
        ~has_model, archived=False, instrument__archived=False, sample__crop__archived=False
    )
    for pipeline, crop, instrument in (
        scans.order_by().values_list("pipeline", "sample__crop", "instrument").distinct()
    ):
        purpose = TrainingRun(pipeline=pipeline, crop_id=crop, instrument_id=instrument, targets=OBJECT_CLASS)
        if _is_due(purpose) and _has_enough_labels(purpose):
            with transaction.atomic():
                if not lock_versions(purpose).exists() and _is_due(purpose):
                    start_training(None, pipeline, crop=purpose.crop, instrument=purpose.instrument)


def _is_due(purpose: TrainingRun) -> bool:
    """Whether labelling has paused, and has gone on since any run that failed or was cancelled."""
    runs, scans = TrainingRun.objects.filter(**purpose.binding), eligible_captures(purpose)
    labels, trays = Label.objects.filter(capture__in=scans), scans.exclude(tray_class=None)
    if last := runs.order_by("id").last():
        if runs.filter(job__status__in=Job.UNFINISHED).exists():
            return False
        labels, trays = labels.filter(at__gt=last.created_at), trays.filter(created_at__gt=last.created_at)
    lately = timezone.now() - PAUSE
    return (labels.count() >= MIN_SOUND or trays.exists()) and not (
        labels.filter(at__gt=lately).exists() or trays.filter(created_at__gt=lately).exists()
    )


def _has_enough_labels(purpose: TrainingRun) -> bool:
    """Whether sound kernels and defects are each labelled often enough, in enough validation groups."""
    is_labelled = Q(tray_class__isnull=False) | Exists(Label.objects.filter(capture=OuterRef("pk")))
    scans = list(eligible_captures(purpose).filter(is_labelled))
    group_of, sound_id = (
        validation_grouper(purpose.crop_id, TrainingRun.Grouping.LOT),
        sound_class_id(purpose.crop),
    )
    sound, defects = Counter[str](), Counter[str]()
    for scan, labels in zip(scans, labels_of(scans).values(), strict=True):
        sound[group_of(scan)] += int(np.sum(labels == sound_id))
        defects[group_of(scan)] += int(np.sum((labels > UNLABELLED) & (labels != sound_id)))
    return all(
        counts.total() >= least and len(+counts) >= MIN_GROUPS
        for counts, least in ((sound, MIN_SOUND), (defects, MIN_DEFECTS))
    )
