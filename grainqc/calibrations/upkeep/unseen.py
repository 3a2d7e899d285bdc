"""What a model has learned from, and the reference data that it has not."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.db.models import Q, QuerySet
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.features import Features
from analysis.learning.contamination.review import audit_keys, audited
from grainqc.calibrations.datasets import captures_for, class_name
from grainqc.calibrations.groups import GroupOf, groups_in, ties_of
from grainqc.calibrations.models import DAMAGED, OBJECT_CLASS, Correction, ModelVersion, TrainingRun
from grainqc.calibrations.registry import load_model
from grainqc.calibrations.runs import usual_grouping
from grainqc.captures.labels import UNLABELLED, labels_of
from grainqc.captures.measurements import cases_of, measurements_of
from grainqc.captures.models import Capture, Label
from grainqc.samples.models import Analyte, Crop, LabValue, Sample
from grainqc.samples.references import reference_value, source_keys

Grouping = TrainingRun.Grouping
COARSEST_FIRST = (Grouping.CULTIVAR, Grouping.LOT, Grouping.SAMPLE, Grouping.CAPTURE)
SOUND_OBJECTS, DAMAGED_OBJECTS = "sound", "damaged"

ByTarget = dict[str, NDArray[Any]]  # numbers, names of classes, or ids of defect classes


@dataclass(frozen=True)
class Case:
    """A sample with its lab values, or the randomly chosen objects of one scan with their labels."""

    sample: Sample
    group: str
    features: Features
    truth: ByTarget


def has_reference(model: ModelVersion) -> Q:
    """A filter for the captures of samples that have lab values or labels for a model to learn from."""
    if model.method.labelled == "object":
        labelled = Label.objects.filter(struck=False).values("capture__sample")
        sorted_trays = Capture.objects.exclude(tray_class=None).values("sample")
        return Q(sample__in=labelled) | Q(sample__in=sorted_trays)
    known = Q(sample__in=lab_values_for(model).values("sample"))
    if any(analyte.from_cultivar for analyte in model.analytes()):
        return known | Q(sample__cultivar__type__gt="")
    return known


def lab_values_for(model: ModelVersion) -> QuerySet[LabValue]:
    keys = [key for analyte in model.analytes() for key in source_keys(analyte)]
    return LabValue.objects.filter(analyte__key__in=keys)


def learned_from(version: ModelVersion) -> QuerySet[Capture]:
    """The captures in its frozen training set, and those of the samples that it was corrected on."""
    ancestry = version.ancestry
    trained = Capture.objects.filter(extractions__datasets__runs=ancestry[-1].run_id or 0)
    corrected = Correction.objects.filter(version__in=ancestry).values("samples")
    return Capture.objects.filter(
        Q(pk__in=trained.values("pk")) | Q(sample__in=corrected, instrument=version.instrument_id)
    )


def grouping_of(version: ModelVersion) -> str:
    run = version.ancestry[-1].run
    return run.grouping if run else usual_grouping(version.analytes())


def strangers_to(version: ModelVersion, samples: Iterable[Sample]) -> set[Sample]:
    """Those that are no sample it learned from, no retest of one, and not of the lot or plot of one.

    A known cultivar is let through, since few others ever come. Unlike `groups_in`, this follows no chain
    of ties through the whole crop, so it is cheap enough to ask after every lab value.
    """

    def names(ids: Any) -> dict[int, set[str]]:
        tied = ties_of(Sample.objects.filter(pk__in=ids), Grouping.LOT)
        return {pk: {f"sample {pk}", *ties} for pk, ties in tied}

    lineages = {sample: [one.pk for one in sample.lineage()] for sample in samples}
    if not lineages:
        return set()
    known = set().union(*names(learned_from(version).values("sample")).values())
    theirs = names(set().union(*lineages.values()))
    return {sample for sample, ids in lineages.items() if all(known.isdisjoint(theirs[pk]) for pk in ids)}


def unseen_cases(*versions: ModelVersion) -> list[Case]:
    """From the groups that none of these versions of one model has learned from, the oldest first."""
    seen = [capture for version in versions for capture in _perhaps_seen(version)]
    return cases_beyond(seen, versions[0], sorted(set(map(grouping_of, versions)), key=COARSEST_FIRST.index))


def cases_beyond(known: Iterable[Capture], version: ModelVersion, groupings: Sequence[str]) -> list[Case]:
    """Those that share no group with a `known` capture, in any of the groupings. The first groups them."""
    groupers = [groups_in(version.crop_id, grouping) for grouping in groupings]
    seen = {(group_of, group_of(capture)) for capture in known for group_of in groupers}
    method = version.method
    captures = [
        capture
        for capture in captures_for(version).filter(extraction__pipeline_version=method.version)
        if seen.isdisjoint((group_of, group_of(capture)) for group_of in groupers)
    ]
    captures.sort(key=lambda capture: (capture.sample.received_at, capture.sample_id))
    if method.labelled == "object":
        return list(_audited_objects(captures, groupers[0]))
    return list(_measured_samples(captures, groupers[0], version.analytes()))


def answers_to(case: Case, version: ModelVersion, in_domain_only: bool = False) -> ByTarget | None:
    """None if the model cannot read measurements like these."""
    model = load_model(version)
    try:
        predicted = model.predict(case.features)
    except BadInputError:
        return None
    if any(finding.code == "resolution" for finding in predicted.findings):
        return None
    if in_domain_only and not predicted.in_domain.all():
        return None
    if version.method.labelled == "object":
        (probabilities,) = predicted.probabilities.values()
        return {OBJECT_CLASS: np.array(version.class_ids)[probabilities.argmax(axis=1)]}
    return {
        target.name: np.array([(target.called(value) or "") if target.classes else value])
        for target, value in zip(model.targets, predicted.values[0], strict=True)
    }


def sound_class_id(crop: Crop) -> int:
    return next(defect.pk for defect in crop.defect_classes.all() if defect.is_sound)


def in_terms_of(versions: Sequence[ModelVersion], class_ids: NDArray[Any], sound_id: int) -> NDArray[Any]:
    """Where one of the models only tells sound from damaged, all defects are one class."""
    if any(DAMAGED in version.class_ids for version in versions):
        return np.where(class_ids == sound_id, sound_id, DAMAGED)
    return class_ids


def sound_and_damaged(truth: NDArray[Any], sound_id: int) -> dict[str, NDArray[np.bool_]]:
    """They are scored apart: defects are so rare that calling everything sound would hardly show."""
    return {SOUND_OBJECTS: truth == sound_id, DAMAGED_OBJECTS: truth != sound_id}


def _perhaps_seen(version: ModelVersion) -> QuerySet[Capture]:
    origin = version.ancestry[-1]
    if not origin.imported_from:
        return learned_from(version)
    # A file does not say which samples it was trained on, so it may have been any that were here by then.
    return learned_from(version) | Capture.objects.filter(
        pipeline=origin.pipeline, sample__crop=origin.crop_id, created_at__lte=origin.created_at
    )


def _audited_objects(captures: Sequence[Capture], group_of: GroupOf) -> Iterator[Case]:
    """Other labels follow the doubts of the model in use, and would count against it."""
    for capture in captures:
        labels = labels_of([capture])[capture.pk]
        if (labels > UNLABELLED).any():
            features, positions = measurements_of(capture.extraction)
            rows = audited(audit_keys(capture.pk, positions), labels != UNLABELLED) & (labels > UNLABELLED)
            if rows.any():
                group = group_of(capture)
                yield Case(capture.sample, group, features.take(rows), {OBJECT_CLASS: labels[rows]})


def _measured_samples(
    captures: Sequence[Capture], group_of: GroupOf, analytes: list[Analyte]
) -> Iterator[Case]:
    by_sample = defaultdict(list)
    for capture in captures:
        by_sample[capture.sample].append(capture)
    for sample, own in by_sample.items():
        truth = {
            analyte.key: np.array(
                [float(value) if analyte.kind == Analyte.Kind.NUMBER else class_name(value)]
            )
            for analyte in analytes
            if (value := reference_value(sample, analyte, sample.values.all())) is not None
        }
        if truth:
            with suppress(BadInputError):  # its captures do not pool, so no model can predict it
                yield Case(sample, group_of(own[0]), cases_of(own), truth)
