"""Build the dataset of a training run, and the groups of related samples that validation keeps whole."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.features import Features
from analysis.learning.dataset import Dataset, Target
from grainqc.calibrations.models import DAMAGED, OBJECT_CLASS, TrainingRun
from grainqc.calibrations.selectors.reference_data import (
    active_exclusions,
    eligible_captures,
    labels_by_capture,
    pool_by_sample,
    reference_class_name,
    references_by_sample,
)
from grainqc.captures.models import Capture
from grainqc.captures.selectors import UNLABELLED, features_of
from grainqc.samples.models import Analyte, ParsedValue, Sample

Grouping = TrainingRun.Grouping
GroupOf = Callable[[Capture], str]

CaptureOrSample = TypeVar("CaptureOrSample", Capture, Sample)


@dataclass(frozen=True)
class TrainingSet:
    """A run's dataset, the captures that it came from, and notes on what was left out."""

    dataset: Dataset
    captures: list[Capture]
    notes: list[str]
    class_ids: list[int]
    row_samples: list[int] = field(default_factory=list)
    exclusions: list[dict[str, Any]] = field(default_factory=list)


def collect_training_set(run: TrainingRun, leave_out: Container[str] = ()) -> TrainingSet:
    """Collect the dataset that `run` trains on, without the validation groups named in `leave_out`."""
    captures = list(eligible_captures(run).prefetch_related(None))
    group_of = validation_grouper(run.crop_id, run.grouping)
    captures = [capture for capture in captures if group_of(capture) not in leave_out]
    collect = _object_training_set if run.pipeline_spec.labelled == "object" else _sample_training_set
    return collect(run, captures, group_of)


def default_grouping(analytes: Sequence[Analyte]) -> str:
    """Group by cultivar if any analyte is a property of the cultivar, and otherwise by lot.

    A model that had seen a cultivar could predict its type merely by recognising the cultivar.
    """
    by_cultivar = any(analyte.from_cultivar for analyte in analytes)
    return TrainingRun.Grouping.CULTIVAR if by_cultivar else TrainingRun.Grouping.LOT


def group_links(samples: QuerySet[Sample], grouping: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each sample's id and the names of what links it to others, such as "lot 7".

    A link is the sample that it retests and, depending on `grouping`, its cultivar or its lot and plot.
    """
    rows = samples.order_by().values_list("pk", "retest_of", "cultivar", "lot", "group")
    for pk, retest_of, cultivar, lot, plot in rows:
        links: dict[str, object] = {"sample": retest_of}
        if grouping == Grouping.CULTIVAR and cultivar:
            links["cultivar"] = cultivar
        elif grouping != Grouping.SAMPLE:
            links |= {"lot": lot, "plot": plot.casefold()}
        yield pk, [f"{kind} {key}" for kind, key in links.items() if key]


def validation_grouper(crop_id: int, grouping: str) -> GroupOf:
    """Return a function that names the validation group of any capture of this crop.

    Samples in one group are too alike to be split between training and validation. Links are transitive
    (union-find): a retest joins its lot to the sample that it repeats, and a plot joins all of its lots.
    """
    if grouping == Grouping.CAPTURE:
        return lambda capture: f"capture {capture.pk}"
    joined: dict[str, str] = {}

    def root(name: str) -> str:
        while (parent := joined.get(name, name)) != name:
            joined[name] = joined.get(parent, parent)  # path compression
            name = parent
        return name

    for pk, links in group_links(Sample.objects.filter(crop=crop_id), grouping):
        for link in links:
            first, second = sorted([root(f"sample {pk}"), root(link)])
            joined[second] = first
    return lambda capture: root(f"sample {capture.sample_id}")


def _object_training_set(run: TrainingRun, captures: list[Capture], group_of: GroupOf) -> TrainingSet:
    labels = labels_by_capture(captures)
    captures, notes = _drop_outdated(run, list(labels), _("labels"))
    features, unlike = _align_features(run, dict(zip(captures, features_of(captures), strict=True)))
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
    return TrainingSet(dataset, captures, notes + unlike, class_ids)


def _sample_training_set(run: TrainingRun, captures: list[Capture], group_of: GroupOf) -> TrainingSet:
    analytes = run.analytes()
    references = references_by_sample(captures, analytes)
    captures = [capture for capture in captures if capture.sample in references]
    captures, notes = _drop_outdated(run, captures, _("lab values for %s") % ", ".join(map(str, analytes)))
    pooled = {one.sample: one for one in pool_by_sample(captures, notes)}
    if not pooled:
        raise BadInputError(notes[-1])
    cases, unlike = _align_features(run, {sample: one.features for sample, one in pooled.items()})

    columns = list(zip(*(references[sample] for sample in cases), strict=True))
    targets, values = zip(*map(_encode_target, analytes, columns), strict=True)
    sizes = [len(own) for own in cases.values()]
    row_samples = np.repeat([sample.pk for sample in cases], sizes)
    exclusions = _exclusion_records(run, cases)
    dataset = Dataset(
        Features.stack(list(cases.values())),
        targets,
        np.repeat(np.transpose(values), sizes, axis=0),
        groups=np.repeat([group_of(pooled[sample].captures[0]) for sample in cases], sizes),
        names=np.repeat([sample.code for sample in cases], sizes),
        excluded=np.isin(row_samples, [exclusion["sample"] for exclusion in exclusions]),
    )
    captures = [capture for capture in captures if capture.sample in cases]
    return TrainingSet(dataset, captures, notes + unlike, [], row_samples.tolist(), exclusions)


def _exclusion_records(run: TrainingRun, samples: Container[Sample]) -> list[dict[str, Any]]:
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


def _encode_target(analyte: Analyte, values: Sequence[ParsedValue | None]) -> tuple[Target, list[float]]:
    """Return the analyte's target, and its values as numbers or class indices. NaN means missing."""
    if analyte.kind == Analyte.Kind.NUMBER:
        numbers = [np.nan if value is None else float(value) for value in values]
        return Target(analyte.key, analyte.unit, basis=analyte.basis), numbers
    words = [reference_class_name(value) for value in values]
    classes = tuple(sorted(set(words) - {""}))
    return Target(analyte.key, classes=classes), [classes.index(word) if word else np.nan for word in words]


def _drop_outdated(
    run: TrainingRun, captures: list[Capture], reference_kind: str
) -> tuple[list[Capture], list[str]]:
    """Return the captures that the current pipeline version measured, and a note on the rest."""
    current = [c for c in captures if c.measured and c.measured.pipeline_version == run.pipeline_spec.version]
    if not current:
        names = {"crop": run.crop, "instrument": run.instrument, "truth": reference_kind}
        raise BadInputError(
            _("No capture of %(crop)s from %(instrument)s has %(truth)s to learn from.") % names
        )
    return current, _left_out_note(
        _("Left out, being measured by an earlier version: %s."), captures, set(current)
    )


def _align_features(
    run: TrainingRun, measured: dict[CaptureOrSample, Features]
) -> tuple[dict[CaptureOrSample, Features], list[str]]:
    """Keep the features whose resolution and wavelengths match the majority's, on shared columns.

    Also return notes on what was left out.
    """
    aligned = zip(measured, run.pipeline_spec.align_features(list(measured.values())), strict=True)
    matching = {owner: features for owner, features in aligned if features is not None}
    note = _("Left out, being measured at another resolution or at other wavelengths: %s.")
    notes = _left_out_note(note, measured, matching)
    shared, most = (
        len(next(iter(matching.values())).columns),
        max(len(measured[one].columns) for one in matching),
    )
    if shared < most:
        counts = {"shared": shared, "most": most}
        notes.append(_("Only the %(shared)d of %(most)d columns that all samples share were used.") % counts)
    return matching, notes


def _left_out_note(
    sentence: str, candidates: Iterable[CaptureOrSample], kept: Container[CaptureOrSample]
) -> list[str]:
    """Return `sentence` filled with up to ten of those that were not kept, or nothing if all were."""
    if not (others := [str(owner) for owner in candidates if owner not in kept]):
        return []
    return [sentence % (", ".join(others[:10]) + (f" (+{len(others) - 10})" if others[10:] else ""))]
