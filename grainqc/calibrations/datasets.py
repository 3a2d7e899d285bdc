"""Gathering what a run trains on. Only lab values and people's labels are ever taken as truth."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from django.db.models import Prefetch, QuerySet, prefetch_related_objects
from django.utils.translation import gettext as _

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
    dataset: Dataset
    captures: list[Capture]
    notes: list[str]
    class_ids: list[int]
    row_samples: list[int] = field(default_factory=list)
    exclusions: list[dict[str, Any]] = field(default_factory=list)


def gather(run: TrainingRun, leave_out: Container[str] = ()) -> Gathered:
    """`leave_out` names groups."""
    captures = list(captures_for(run).prefetch_related(None))
    group_of = groups_in(run.crop_id, run.grouping)
    captures = [capture for capture in captures if group_of(capture) not in leave_out]
    collect = _labelled_objects if run.method.labelled == "object" else _measured_samples
    return collect(run, captures, group_of)


def captures_for(purpose: Binding) -> QuerySet[Capture]:
    """All that a model for this purpose could learn from."""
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


def _labelled_objects(run: TrainingRun, captures: list[Capture], group_of: GroupOf) -> Gathered:
    labels = labels_of(captures)
    captures = [capture for capture in captures if (labels[capture.pk] > UNLABELLED).any()]
    captures, notes = _current(run, captures, _("labels"))
    features, unlike = _alike(run, dict(zip(captures, features_of(captures), strict=True)))
    captures = list(features)
    rows = {capture: np.flatnonzero(labels[capture.pk] > UNLABELLED) for capture in captures}
    given = np.concatenate([labels[capture.pk][labelled] for capture, labelled in rows.items()])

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
    sources = LabValue.objects.filter(analyte__key__in=[key for one in analytes for key in source_keys(one)])
    prefetch_related_objects(captures, Prefetch("sample__values", sources), "sample__values__analyte")
    references = {
        sample: [reference_value(sample, analyte, sample.values.all()) for analyte in analytes]
        for sample in {capture.sample for capture in captures}
    }
    captures = [c for c in captures if any(value is not None for value in references[c.sample])]
    captures, notes = _current(run, captures, _("lab values for %s") % ", ".join(map(str, analytes)))
    by_sample: dict[Sample, list[Capture]] = {}
    for capture in captures:
        by_sample.setdefault(capture.sample, []).append(capture)
    pooled = {}
    for sample, own in by_sample.items():
        try:
            pooled[sample] = cases_of(own)
        except BadInputError as error:
            notes.append(_("%(sample)s was left out. %(why)s") % {"sample": sample, "why": error})
    if not pooled:
        raise BadInputError(notes[-1])
    cases, unlike = _alike(run, pooled)

    columns = list(zip(*(references[sample] for sample in cases), strict=True))
    targets, values = zip(*map(_encode, analytes, columns), strict=True)
    sizes = [len(own) for own in cases.values()]
    row_samples = np.repeat([sample.pk for sample in cases], sizes)
    exclusions = _exclusions(run, cases)
    dataset = Dataset(
        Features.stack(list(cases.values())),
        targets,
        np.repeat(np.transpose(values), sizes, axis=0),
        groups=np.repeat([group_of(by_sample[sample][0]) for sample in cases], sizes),
        names=np.repeat([sample.code for sample in cases], sizes),
        excluded=np.isin(row_samples, [exclusion["sample"] for exclusion in exclusions]),
    )
    captures = [capture for capture in captures if capture.sample in cases]
    return Gathered(dataset, captures, notes + unlike, [], row_samples.tolist(), exclusions)


def _exclusions(run: TrainingRun, samples: Container[Sample]) -> list[dict[str, Any]]:
    standing = Exclusion.objects.filter(pipeline=run.pipeline, sample__crop=run.crop, archived=False)
    return [
        {
            "id": exclusion.pk,
            "sample": exclusion.sample_id,
            "code": exclusion.sample.code,
            "reason": exclusion.reason,
            "by": str(exclusion.history.latest().history_user or ""),
        }
        for exclusion in standing.select_related("sample")
        if exclusion.sample in samples
    ]


def class_name(value: Value | None) -> str:
    return ("yes" if value else "no") if isinstance(value, bool) else str(value or "")


def _encode(analyte: Analyte, values: Sequence[Value | None]) -> tuple[Target, list[float]]:
    if analyte.kind == Analyte.Kind.NUMBER:
        numbers = [np.nan if value is None else float(value) for value in values]
        return Target(analyte.key, analyte.unit, basis=analyte.basis), numbers
    words = [class_name(value) for value in values]
    classes = tuple(sorted(set(words) - {""}))
    return Target(analyte.key, classes=classes), [classes.index(word) if word else np.nan for word in words]


def _current(run: TrainingRun, captures: list[Capture], truth: str) -> tuple[list[Capture], list[str]]:
    """The captures that today's pipeline measured, and a note on the rest."""
    current = [c for c in captures if c.measured and c.measured.pipeline_version == run.method.version]
    if not current:
        names = {"crop": run.crop, "instrument": run.instrument, "truth": truth}
        raise BadInputError(
            _("No capture of %(crop)s from %(instrument)s has %(truth)s to learn from.") % names
        )
    return current, _note(_("Left out, being measured by an earlier version: %s."), captures, set(current))


def _alike(run: TrainingRun, measured: dict[Owner, Features]) -> tuple[dict[Owner, Features], list[str]]:
    """Those measured like most of the others, and notes on what that leaves out."""
    aligned = zip(measured, run.method.aligned(list(measured.values())), strict=True)
    alike = {owner: features for owner, features in aligned if features is not None}
    note = _("Left out, being measured at another resolution or at other wavelengths: %s.")
    notes = _note(note, measured, alike)
    shared, most = len(next(iter(alike.values())).columns), max(len(measured[one].columns) for one in alike)
    if shared < most:
        counts = {"shared": shared, "most": most}
        notes.append(_("Only the %(shared)d of %(most)d columns that all samples share were used.") % counts)
    return alike, notes


def _note(sentence: str, everyone: Iterable[Owner], kept: Container[Owner]) -> list[str]:
    if not (others := [str(owner) for owner in everyone if owner not in kept]):
        return []
    return [sentence % (", ".join(others[:10]) + (f" (+{len(others) - 10})" if others[10:] else ""))]
