"""Gathering what a run trains on. Only lab values and people's labels are ever taken as truth."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.features import Features
from analysis.learning.dataset import Dataset, Target
from analysis.learning.likeness import resolution_finding
from grainqc.calibrations.models import DAMAGED, OBJECT_CLASS, TrainingRun
from grainqc.captures.labels import UNLABELLED, labels_of
from grainqc.captures.measurements import measurements_of
from grainqc.captures.models import Capture
from grainqc.samples.models import Analyte, Lab, Sample
from grainqc.samples.models.values import Value
from grainqc.samples.references import reference_value


@dataclass(frozen=True)
class Gathered:
    dataset: Dataset
    captures: list[Capture]
    notes: list[str]
    class_ids: list[int]


def gather(run: TrainingRun) -> Gathered:
    captures = Capture.objects.measured().filter(
        pipeline=run.pipeline,
        instrument=run.instrument,
        sample__crop=run.crop,
        sample__archived=False,
        sample__simulated=Lab.current().simulated,
    )
    if run.fraction:
        captures = captures.filter(fraction=run.fraction)
    captures = captures.select_related("job", "extraction", "sample__cultivar", "sample__retest_of")
    if run.method.labelled == "object":
        return _labelled_objects(run, list(captures))
    return _measured_samples(run, list(captures.prefetch_related("sample__values")))


def group_of(capture: Capture, grouping: str) -> str:
    """A retest stays with the sample that it repeats."""
    first = capture.sample.lineage()[-1]
    if grouping == TrainingRun.Grouping.CAPTURE:
        return f"capture {capture.pk}"
    if grouping == TrainingRun.Grouping.CULTIVAR and first.cultivar_id:
        return f"cultivar {first.cultivar_id}"
    if grouping != TrainingRun.Grouping.SAMPLE and (first.lot_id or first.group):
        return f"lot {first.lot_id}" if first.lot_id else f"plot {first.group.casefold()}"
    return f"sample {first.pk}"


def _labelled_objects(run: TrainingRun, captures: list[Capture]) -> Gathered:
    labels = labels_of(captures)
    captures = [capture for capture in captures if (labels[capture.pk] > UNLABELLED).any()]
    captures, notes = _comparable(run, captures, _("labels"))
    rows = {capture: np.flatnonzero(labels[capture.pk] > UNLABELLED) for capture in captures}
    given = np.concatenate([labels[capture.pk][labelled] for capture, labelled in rows.items()])

    classes = list(run.crop.defect_classes.all())
    names = {defect.pk: defect.name for defect in classes}
    if run.sound_or_damaged:
        sound = next(defect for defect in classes if defect.is_sound)
        given, names = (
            np.where(given == sound.pk, sound.pk, DAMAGED),
            {sound.pk: sound.name, DAMAGED: _("damaged")},
        )
    class_ids = [class_id for class_id in names if class_id in given]
    sizes = [len(labelled) for labelled in rows.values()]
    dataset = Dataset(
        Features.stack([_features(capture).take(labelled) for capture, labelled in rows.items()]),
        [Target(OBJECT_CLASS, classes=tuple(names[class_id] for class_id in class_ids))],
        (given[:, None] == class_ids).argmax(axis=1),
        groups=np.repeat([group_of(capture, run.grouping) for capture in captures], sizes),
        names=np.repeat([capture.sample.code for capture in captures], sizes),
    )
    return Gathered(dataset, captures, notes, class_ids)


def _measured_samples(run: TrainingRun, captures: list[Capture]) -> Gathered:
    analytes = run.analytes()
    references = {
        capture.sample: [reference_value(capture.sample, a, capture.sample.values.all()) for a in analytes]
        for capture in captures
    }
    captures = [c for c in captures if any(value is not None for value in references[c.sample])]
    captures, notes = _comparable(run, captures, _("lab values for %s") % ", ".join(map(str, analytes)))
    by_sample: dict[Sample, list[Capture]] = {}
    for capture in captures:
        by_sample.setdefault(capture.sample, []).append(capture)

    cases = [run.method.cases([_features(capture) for capture in own]) for own in by_sample.values()]
    columns = list(zip(*(references[sample] for sample in by_sample), strict=True))
    targets, values = zip(*map(_encode, analytes, columns), strict=True)
    sizes = [len(own) for own in cases]
    dataset = Dataset(
        Features.stack(cases),
        targets,
        np.repeat(np.transpose(values), sizes, axis=0),
        groups=np.repeat([group_of(own[0], run.grouping) for own in by_sample.values()], sizes),
        names=np.repeat([sample.code for sample in by_sample], sizes),
    )
    return Gathered(dataset, captures, notes, [])


def _encode(analyte: Analyte, values: Sequence[Value | None]) -> tuple[Target, list[float]]:
    if analyte.kind == Analyte.Kind.NUMBER:
        return Target(analyte.key, analyte.unit), [
            np.nan if value is None else float(value) for value in values
        ]
    words = [("yes" if value else "no") if isinstance(value, bool) else value for value in values]
    classes = tuple(sorted({str(word) for word in words if word}))
    return Target(analyte.key, classes=classes), [
        classes.index(str(word)) if word else np.nan for word in words
    ]


def _comparable(run: TrainingRun, captures: list[Capture], truth: str) -> tuple[list[Capture], list[str]]:
    """The captures measured like most of the others, and a note on the rest."""
    current = [c for c in captures if c.measured and c.measured.pipeline_version == run.method.version]
    if not current:
        names = {"crop": run.crop, "instrument": run.instrument, "truth": truth}
        raise BadInputError(
            _("No capture of %(crop)s from %(instrument)s has %(truth)s to learn from.") % names
        )
    measured_as = {c: (_features(c).columns, _features(c).mm_per_px) for c in current}
    (columns, scale), _count = Counter(measured_as.values()).most_common(1)[0]
    alike = [
        c
        for c, (own, own_scale) in measured_as.items()
        if own == columns and not resolution_finding(scale, own_scale)
    ]
    if not (others := sorted(set(captures) - set(alike), key=lambda capture: capture.pk)):
        return alike, []
    note = _(
        "Left out, being measured at another resolution, at other wavelengths or by an earlier version: %s."
    )
    return alike, [
        note % (", ".join(map(str, others[:10])) + (f" (+{len(others) - 10})" if others[10:] else ""))
    ]


def _features(capture: Capture) -> Features:
    assert capture.extraction
    return measurements_of(capture.extraction).features
