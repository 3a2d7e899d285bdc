"""Gathering what a run trains on. Only lab values and people's labels are ever taken as truth."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np
from django.db.models import Prefetch, QuerySet, prefetch_related_objects
from django.utils.translation import gettext as _
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.features import Features
from analysis.learning.dataset import Dataset, Target
from grainqc.calibrations.groups import GroupOf, groups_in
from grainqc.calibrations.models import DAMAGED, OBJECT_CLASS, Binding, Exclusion, TrainingRun
from grainqc.captures.labels import UNLABELLED, labels_of
from grainqc.captures.measurements import cases_of, features_of
from grainqc.captures.models import Capture
from grainqc.samples.models import Analyte, Lab, LabValue, Sample
from grainqc.samples.models.values import Value
from grainqc.samples.references import reference_value, source_keys

Owner = TypeVar("Owner", Capture, Sample)


@dataclass(frozen=True)
class Gathered:
    """A run's dataset, the captures that it came from, and notes on what was left out."""

    dataset: Dataset
    captures: list[Capture]
    notes: list[str]
    class_ids: list[int]
    row_samples: list[int] = field(default_factory=list)
    exclusions: list[dict[str, Any]] = field(default_factory=list)


class PooledSample(NamedTuple):
    """A sample, its captures, and the feature rows that a model reads from them together."""

    sample: Sample
    captures: list[Capture]
    features: Features


def gather(run: TrainingRun, leave_out: Container[str] = ()) -> Gathered:
    """Collect the dataset that `run` trains on, without the validation groups named in `leave_out`."""
    captures = list(captures_for(run).prefetch_related(None))
    group_of = groups_in(run.crop_id, run.grouping)
    captures = [capture for capture in captures if group_of(capture) not in leave_out]
    collect = _labelled_objects if run.method.labelled == "object" else _measured_samples
    return collect(run, captures, group_of)


def captures_for(purpose: Binding) -> QuerySet[Capture]:
    """Return the measured captures that a model for this purpose could learn from."""
    captures = Capture.objects.measured().filter(
        pipeline=purpose.pipeline,
        instrument=purpose.instrument_id,
        sample__crop=purpose.crop_id,
        sample__archived=False,
        sample__simulated=Lab.current().simulated,
    )
    if purpose.fraction_id:
        captures = captures.filter(fraction=purpose.fraction_id)
    captures = captures.select_related("job", "extraction", "sample__cultivar")
    if purpose.method.labelled == "object":
        return captures
    return captures.prefetch_related("sample__values__analyte")


def current_captures(purpose: Binding) -> QuerySet[Capture]:
    """Return the eligible captures that the current version of the pipeline measured."""
    return captures_for(purpose).filter(extraction__pipeline_version=purpose.method.version)


def source_lab_values(analytes: Iterable[Analyte]) -> QuerySet[LabValue]:
    """Return the lab values from which these analytes' reference values are computed."""
    return LabValue.objects.filter(analyte__key__in=[key for one in analytes for key in source_keys(one)])


def references_by_sample(
    captures: Sequence[Capture], analytes: Sequence[Analyte]
) -> dict[Sample, list[Value | None]]:
    """Return each sample's reference value for each analyte. Samples that have none are left out."""
    sources = Prefetch("sample__values", source_lab_values(analytes))
    prefetch_related_objects(captures, sources, "sample__values__analyte")
    references = {
        sample: [reference_value(sample, analyte, sample.values.all()) for analyte in analytes]
        for sample in {capture.sample for capture in captures}
    }
    return {sample: row for sample, row in references.items() if any(value is not None for value in row)}


def labels_by_capture(captures: Sequence[Capture]) -> dict[Capture, NDArray[np.int64]]:
    """Return the label of each object, for the captures in which at least one object has a class."""
    labels = labels_of(captures)
    return {capture: labels[capture.pk] for capture in captures if (labels[capture.pk] > UNLABELLED).any()}


def pool_by_sample(captures: Iterable[Capture], notes: list[str] | None = None) -> Iterator[PooledSample]:
    """Yield each sample's pooled features, in the order of `captures`.

    A sample whose captures cannot be pooled can be neither trained on nor predicted. It is skipped, and the
    reason is appended to `notes`.
    """
    by_sample: dict[Sample, list[Capture]] = {}
    for capture in captures:
        by_sample.setdefault(capture.sample, []).append(capture)
    for sample, own in by_sample.items():
        try:
            features = cases_of(own)
        except BadInputError as error:
            if notes is not None:
                notes.append(_("%(sample)s was left out. %(why)s") % {"sample": sample, "why": error})
        else:
            yield PooledSample(sample, own, features)


def active_exclusions(purpose: Binding) -> QuerySet[Exclusion]:
    return Exclusion.objects.filter(pipeline=purpose.pipeline, sample__crop=purpose.crop_id, archived=False)


def _labelled_objects(run: TrainingRun, captures: list[Capture], group_of: GroupOf) -> Gathered:
    labels = labels_by_capture(captures)
    captures, notes = _current(run, list(labels), _("labels"))
    features, unlike = _alike(run, dict(zip(captures, features_of(captures), strict=True)))
    captures = list(features)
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
    return Gathered(dataset, captures, notes + unlike, class_ids)


def _measured_samples(run: TrainingRun, captures: list[Capture], group_of: GroupOf) -> Gathered:
    analytes = run.analytes()
    references = references_by_sample(captures, analytes)
    captures = [capture for capture in captures if capture.sample in references]
    captures, notes = _current(run, captures, _("lab values for %s") % ", ".join(map(str, analytes)))
    pooled = {one.sample: one for one in pool_by_sample(captures, notes)}
    if not pooled:
        raise BadInputError(notes[-1])
    cases, unlike = _alike(run, {sample: one.features for sample, one in pooled.items()})

    columns = list(zip(*(references[sample] for sample in cases), strict=True))
    targets, values = zip(*map(_encode, analytes, columns), strict=True)
    sizes = [len(own) for own in cases.values()]
    row_samples = np.repeat([sample.pk for sample in cases], sizes)
    exclusions = _exclusions(run, cases)
    dataset = Dataset(
        Features.stack(list(cases.values())),
        targets,
        np.repeat(np.transpose(values), sizes, axis=0),
        groups=np.repeat([group_of(pooled[sample].captures[0]) for sample in cases], sizes),
        names=np.repeat([sample.code for sample in cases], sizes),
        excluded=np.isin(row_samples, [exclusion["sample"] for exclusion in exclusions]),
    )
    captures = [capture for capture in captures if capture.sample in cases]
    return Gathered(dataset, captures, notes + unlike, [], row_samples.tolist(), exclusions)


def _exclusions(run: TrainingRun, samples: Container[Sample]) -> list[dict[str, Any]]:
    """Describe the active exclusions of these samples, as `FrozenDataset.exclusions` stores them."""
    return [
        {
            "id": exclusion.pk,
            "sample": exclusion.sample_id,
            "code": exclusion.sample.code,
            "reason": exclusion.reason,
            "by": str(exclusion.history.latest().history_user or ""),
        }
        for exclusion in active_exclusions(run).select_related("sample")
        if exclusion.sample in samples
    ]


def class_name(value: Value | None) -> str:
    """Return the class that a categorical or yes/no reference value stands for; "" for none."""
    return ("yes" if value else "no") if isinstance(value, bool) else str(value or "")


def _encode(analyte: Analyte, values: Sequence[Value | None]) -> tuple[Target, list[float]]:
    """Return the analyte's target, and its values as numbers or class indices. NaN means missing."""
    if analyte.kind == Analyte.Kind.NUMBER:
        numbers = [np.nan if value is None else float(value) for value in values]
        return Target(analyte.key, analyte.unit, basis=analyte.basis), numbers
    words = [class_name(value) for value in values]
    classes = tuple(sorted(set(words) - {""}))
    return Target(analyte.key, classes=classes), [classes.index(word) if word else np.nan for word in words]


def _current(
    run: TrainingRun, captures: list[Capture], reference_kind: str
) -> tuple[list[Capture], list[str]]:
    """Return the captures that the current pipeline version measured, and a note on the rest."""
    current = [c for c in captures if c.measured and c.measured.pipeline_version == run.method.version]
    if not current:
        names = {"crop": run.crop, "instrument": run.instrument, "truth": reference_kind}
        raise BadInputError(
            _("No capture of %(crop)s from %(instrument)s has %(truth)s to learn from.") % names
        )
    return current, _note(_("Left out, being measured by an earlier version: %s."), captures, set(current))


def _alike(run: TrainingRun, measured: dict[Owner, Features]) -> tuple[dict[Owner, Features], list[str]]:
    """Keep the features whose resolution and wavelengths match the majority's, on shared columns.

    Also return notes on what was left out.
    """
    aligned = zip(measured, run.method.aligned(list(measured.values())), strict=True)
    matching = {owner: features for owner, features in aligned if features is not None}
    note = _("Left out, being measured at another resolution or at other wavelengths: %s.")
    notes = _note(note, measured, matching)
    shared, most = (
        len(next(iter(matching.values())).columns),
        max(len(measured[one].columns) for one in matching),
    )
    if shared < most:
        counts = {"shared": shared, "most": most}
        notes.append(_("Only the %(shared)d of %(most)d columns that all samples share were used.") % counts)
    return matching, notes


def _note(sentence: str, candidates: Iterable[Owner], kept: Container[Owner]) -> list[str]:
    """Return `sentence` filled with up to ten of those that were not kept, or nothing if all were."""
    if not (others := [str(owner) for owner in candidates if owner not in kept]):
        return []
    return [sentence % (", ".join(others[:10]) + (f" (+{len(others) - 10})" if others[10:] else ""))]
