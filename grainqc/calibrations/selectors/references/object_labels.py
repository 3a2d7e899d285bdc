"""References for a model that gives each object a class: the labels that people gave."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

import numpy as np
from django.db.models import Q, Sum
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.features import Features
from analysis.learning.contamination.review import audit_keys, audit_mask
from analysis.learning.dataset import Dataset, Target
from analysis.learning.model import Model, Predicted
from grainqc.calibrations.models import DAMAGED, OBJECT_CLASS, ModelVersion, TrainingRun
from grainqc.calibrations.selectors.labelled_scans import LabelledScan, labelled_scans
from grainqc.calibrations.selectors.reference_data import eligible_captures, sound_class_id
from grainqc.calibrations.selectors.references.base import (
    ArraysByTarget,
    GroupOf,
    HoldoutCase,
    References,
    TrainingSet,
    align_features,
    drop_outdated,
    left_out_note,
    match_names,
)
from grainqc.captures.models import Capture, Label
from grainqc.captures.selectors import UNLABELLED, measurements_of
from grainqc.samples.models import Analyte, Crop


class ObjectLabels(References):
    def check_targets(self, run: TrainingRun, analytes: Sequence[Analyte]) -> None:
        if analytes:
            raise BadInputError(
                _("A model for “%s” learns from labelled kernels. It cannot predict analytes.")
                % run.pipeline_spec.title
            )

    def has_reference(self, model: ModelVersion) -> Q:
        labelled = Label.objects.filter(struck=False).values("capture__sample")
        sorted_trays = Capture.objects.exclude(tray_class=None).values("sample")
        return Q(sample__in=labelled) | Q(sample__in=sorted_trays)

    def count_new(self, model: ModelVersion, since: datetime) -> int:
        """Count the newly labelled objects."""
        captures = eligible_captures(model)
        trays = captures.filter(tray_class__isnull=False, created_at__gt=since)
        labels = Label.objects.filter(capture__in=captures, struck=False, at__gt=since)
        return labels.count() + (trays.aggregate(n=Sum("extraction__object_count"))["n"] or 0)

    def training_set(self, run: TrainingRun, captures: list[Capture], group_of: GroupOf) -> TrainingSet:
        found, outdated = labelled_scans(captures)
        failed = left_out_note(
            _("These were left out, because they could not be measured again: %s."), outdated, ()
        )
        if failed and not found:
            raise BadInputError(failed[0])
        scans = {scan.capture: scan for scan in found}
        captures, notes = drop_outdated(run, list(scans), _("labels"))
        features, unlike = align_features(run, {capture: scans[capture].features for capture in captures})
        captures = list(features)
        labels = {capture: scans[capture].labels for capture in captures}
        rows = {capture: np.flatnonzero(labels[capture] > UNLABELLED) for capture in captures}
        given = np.concatenate([labels[capture][labelled] for capture, labelled in rows.items()])

        classes = list(run.crop.defect_classes.all())
        names = {defect.pk: defect.name for defect in classes}
        if run.sound_or_damaged:
            sound = next(defect for defect in classes if defect.is_sound)
            given = np.where(given == sound.pk, sound.pk, DAMAGED)
            names = {sound.pk: sound.name, DAMAGED: _("damaged")}
        class_ids = [class_id for class_id in names if class_id in given]
        sizes = [len(labelled) for labelled in rows.values()]
        dataset = Dataset(
            Features.stack([features[capture].take(labelled) for capture, labelled in rows.items()]),
            [Target(OBJECT_CLASS, classes=tuple(names[class_id] for class_id in class_ids))],
            (given[:, None] == class_ids).argmax(axis=1),
            groups=np.repeat([group_of(capture) for capture in captures], sizes),
            names=np.repeat([capture.sample.code for capture in captures], sizes),
        )
        used = [scans[capture] for capture in captures]
        notes += unlike + failed + _remeasured_note(used)
        return TrainingSet(dataset, captures, [scan.extraction.pk for scan in used], notes, class_ids)

    def advice_on_more_groups(self) -> str:
        return _("Scan %(more)d more, label sound and damaged kernels in each, and train again.")

    def holdout_cases(
        self, version: ModelVersion, captures: Sequence[Capture], group_of: GroupOf
    ) -> Iterator[HoldoutCase]:
        """Yield a case for each capture, with only the objects of its random audit.

        Other objects were labelled because the active model doubted them, which would bias its score down.
        """
        for scan in labelled_scans(captures)[0]:
            capture = scan.capture
            keys = audit_keys(capture.pk, measurements_of(capture.extraction).positions)
            rows = scan.carry(audit_mask(keys, scan.own_labels != UNLABELLED)) & (scan.labels > UNLABELLED)
            if rows.any():
                truth = {OBJECT_CLASS: scan.labels[rows]}
                yield HoldoutCase(capture.sample, group_of(capture), scan.features.take(rows), truth)

    def read_predictions(self, version: ModelVersion, model: Model, predicted: Predicted) -> ArraysByTarget:
        (probabilities,) = predicted.probabilities.values()
        return {OBJECT_CLASS: np.array(version.class_ids)[probabilities.argmax(axis=1)]}

    def match_targets(
        self, model: Model, purpose: ModelVersion, basis: str
    ) -> tuple[list[Target], list[int]]:
        class_ids = _match_defect_classes(model, purpose.crop)
        return [replace(model.targets[0], name=OBJECT_CLASS)], class_ids


def _remeasured_note(scans: Sequence[LabelledScan]) -> list[str]:
    """Return a note on the scans that were measured again, or nothing if none was."""
    if not (again := [scan for scan in scans if scan.extraction.original_id]):
        return []
    counts = {
        "scans": len(again),
        "before": sum(np.count_nonzero(scan.own_labels > UNLABELLED) for scan in again),
        "after": sum(np.count_nonzero(scan.labels > UNLABELLED) for scan in again),
    }
    note = _(
        "Scans measured again with the new outlines, for training only: %(scans)d. "
        "They had %(before)d labelled kernels, and now have %(after)d."
    )
    return [note % counts]


def _match_defect_classes(model: Model, crop: Crop) -> list[int]:
    """Return the id of the crop's defect class for each of the model's classes, matched by name."""
    if len(model.targets) != 1:
        raise BadInputError(
            _("The model predicts more than one property. A kernel model must give each kernel one class.")
        )
    classes, sound_id = model.targets[0].classes, sound_class_id(crop)
    known = dict(crop.defect_classes.filter(archived=False).values_list("name", "id"))
    catch_all = {_("damaged"): DAMAGED} if len(classes) == 2 else {}
    ids = catch_all | known
    class_ids = [ids[name] for name in match_names(classes, list(ids), str(crop))]
    if sound_id not in class_ids:
        raise BadInputError(_("The model has no class for sound %s.") % crop)
    return class_ids
