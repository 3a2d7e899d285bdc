"""Which captures a model was trained on, and the reference data that it has not seen and can be scored on."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from django.db.models import Q, QuerySet
from numpy.typing import NDArray

from analysis.errors import BadInputError
from grainqc.calibrations.models import DAMAGED, Correction, ModelVersion, TrainingRun
from grainqc.calibrations.selectors.datasets import default_grouping, group_links, validation_grouper
from grainqc.calibrations.selectors.reference_data import (
    current_captures,
)
from grainqc.calibrations.selectors.references import ArraysByTarget, HoldoutCase, references_for
from grainqc.calibrations.selectors.versions import load_model
from grainqc.captures.models import Capture
from grainqc.samples.models import Sample

Grouping = TrainingRun.Grouping
COARSEST_FIRST = (Grouping.CULTIVAR, Grouping.LOT, Grouping.SAMPLE, Grouping.CAPTURE)
SOUND_OBJECTS, DAMAGED_OBJECTS = "sound", "damaged"


def training_captures(version: ModelVersion) -> QuerySet[Capture]:
    """Return the captures in the version's frozen dataset, and those that it was corrected on."""
    ancestry = version.ancestry
    trained = Capture.objects.filter(extractions__datasets__runs=ancestry[-1].run_id or 0)
    corrected = Correction.objects.filter(version__in=ancestry).values("samples")
    return Capture.objects.filter(
        Q(pk__in=trained.values("pk")) | Q(sample__in=corrected, instrument=version.instrument_id)
    )


def training_set_captures(version: ModelVersion) -> QuerySet[Capture]:
    """Return the training captures with `excluded`, which marks those that were only scored."""
    run = version.origin.run
    excluded = run.dataset.excluded_sample_ids if run and run.dataset else []
    return training_captures(version).annotate(excluded=Q(sample__in=excluded))


def grouping_of(version: ModelVersion) -> str:
    """Return the grouping that the version was validated with, or the default for an imported one."""
    run = version.origin.run
    return run.grouping if run else default_grouping(version.analytes())


def holdout_samples(version: ModelVersion, samples: Iterable[Sample]) -> set[Sample]:
    """Return those of `samples` that are independent of the version's training set.

    Left out are the training samples, their retests, and samples that share a lot or plot with one. Sharing a
    cultivar is allowed, because few new cultivars ever arrive. Unlike `validation_grouper`, this does not
    follow links transitively through the whole crop, so it is cheap enough to call after every lab value.
    """

    def names(ids: Any) -> dict[int, set[str]]:
        linked = group_links(Sample.objects.filter(pk__in=ids), Grouping.LOT)
        return {pk: {f"sample {pk}", *links} for pk, links in linked}

    lineages = {sample: [one.pk for one in sample.lineage()] for sample in samples}
    if not lineages:
        return set()
    known = set().union(*names(training_captures(version).values("sample")).values())
    theirs = names(set().union(*lineages.values()))
    return {sample for sample, ids in lineages.items() if all(known.isdisjoint(theirs[pk]) for pk in ids)}


def holdout_cases(*versions: ModelVersion) -> list[HoldoutCase]:
    """Return the cases from groups that none of these versions of one model trained on, oldest first."""
    seen = [capture for version in versions for capture in _possible_training_captures(version)]
    # Scans from before a new lamp say nothing about a version that was made for it.
    newest = max(versions, key=lambda version: version.scans_from.timestamp() if version.scans_from else 0)
    return cases_in_other_groups(seen, newest, sorted(set(map(grouping_of, versions)), key=_fineness))


def _fineness(grouping: str) -> tuple[int, str]:
    """Sort key that puts the coarsest grouping first. An attribute counts as coarser than all others."""
    return COARSEST_FIRST.index(grouping) if grouping in COARSEST_FIRST else -1, grouping


def cases_in_other_groups(
    known: Iterable[Capture], version: ModelVersion, groupings: Sequence[str]
) -> list[HoldoutCase]:
    """Return the cases that share no group with a `known` capture under any of the groupings.

    They are sorted oldest first. The first grouping gives each case its `group`.
    """
    groupers = [validation_grouper(version.crop_id, grouping) for grouping in groupings]
    seen = {(group_of, group_of(capture)) for capture in known for group_of in groupers}
    captures = [
        capture
        for capture in current_captures(version)
        if seen.isdisjoint((group_of, group_of(capture)) for group_of in groupers)
    ]
    captures.sort(key=lambda capture: (capture.sample.received_at, capture.sample_id))
    return list(references_for(version.pipeline_spec).holdout_cases(version, captures, groupers[0]))


def predict_case(
    case: HoldoutCase, version: ModelVersion, in_domain_only: bool = False
) -> ArraysByTarget | None:
    """Return the version's predictions by target, or None if it cannot be applied to the case."""
    model = load_model(version)
    try:
        predicted = model.predict(case.features)
    except BadInputError:
        return None
    if any(finding.code == "resolution" for finding in predicted.findings):
        return None
    if in_domain_only and not predicted.in_domain.all():
        return None
    return references_for(version.pipeline_spec).read_predictions(version, model, predicted)


def merge_defect_classes(
    versions: Sequence[ModelVersion], class_ids: NDArray[Any], sound_id: int
) -> NDArray[Any]:
    """Map every defect class to `DAMAGED`, if any of the versions only separates sound from damaged."""
    if any(DAMAGED in version.class_ids for version in versions):
        return np.where(class_ids == sound_id, sound_id, DAMAGED)
    return class_ids


def sound_and_damaged_masks(truth: NDArray[Any], sound_id: int) -> dict[str, NDArray[np.bool_]]:
    """Return masks of the truly sound and the truly damaged objects.

    They are scored separately: defects are so rare that predicting "sound" for everything would hardly raise
    the overall error.
    """
    return {SOUND_OBJECTS: truth == sound_id, DAMAGED_OBJECTS: truth != sound_id}


def _possible_training_captures(version: ModelVersion) -> QuerySet[Capture]:
    """Return the training captures and, for an imported model, all that predate the import."""
    origin = version.origin
    if not origin.imported_from:
        return training_captures(version)
    # A file does not say which samples it was trained on, so it may have been any that were here by then.
    return training_captures(version) | Capture.objects.filter(
        pipeline=origin.pipeline, sample__crop=origin.crop_id, created_at__lte=origin.created_at
    )
