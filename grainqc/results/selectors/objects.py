"""The objects in a sample's scans: their labels and predictions, the order of review, and size histograms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from django.db import models
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from numpy.typing import NDArray

from analysis.learning.contamination.review import (
    AUDIT_KERNELS,
    ReviewQueue,
    audit_keys,
    audit_mask,
    review_order,
)
from grainqc.calibrations.models import DAMAGED
from grainqc.captures.models import Capture
from grainqc.captures.selectors import STRUCK_OUT, UNLABELLED, labels_of, measurements_of
from grainqc.common.charts import Figure, escape_label, make_figure
from grainqc.results.models import Prediction
from grainqc.results.selectors.predictions import (
    current_predictions,
    extractions_digest,
    measured_captures,
    object_predictions,
)
from grainqc.results.selectors.traits import SampleTraits
from grainqc.samples.models import DefectClass, Sample
from grainqc.samples.selectors import lab_values_of

NO_PREDICTION = NO_FRACTION = 0

HISTOGRAM_BINS = 36


class SampleObjects:
    """Every object in a sample's scans, with its label and its predicted class.

    Each array has shape (objects,), scan after scan. `scan` indexes `captures`, and `rows` is the object's
    row in that scan. `labels` holds the class ids that people gave, and `calls` the predicted ones. `counted`
    marks the objects that count towards the sample's results.
    """

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        measured = measured_captures(sample)
        self.captures = [capture for capture in measured if capture.pipeline_spec.labels_objects]
        self.all_predictions = current_predictions(sample, measured)
        by_basis = {prediction.basis: prediction for prediction in self.all_predictions}
        self.predictions: dict[Capture, Prediction] = {
            capture: by_basis[basis]
            for capture in self.captures
            if (basis := extractions_digest([capture])) in by_basis
        }
        labels = labels_of(self.captures)
        self.labels = self._join(lambda capture: labels[capture.pk])
        self.scan = self._join(self.captures.index)
        self.rows = self._join(lambda capture: np.arange(capture.object_count or 0))
        self.fraction_ids = self._join(lambda capture: capture.fraction_id or NO_FRACTION)
        self.calls = self._join(
            lambda c: object_predictions(p).class_ids if (p := self.trusted_prediction(c)) else NO_PREDICTION
        )
        self.certainty = self._join(
            lambda c: object_predictions(p).certainty if (p := self.trusted_prediction(c)) else 1.0, float
        )
        in_portion = self._join(lambda capture: capture.role == Capture.Role.PORTION, bool)
        self.counted = in_portion & (self.labels != STRUCK_OUT)

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def classes(self) -> list[DefectClass]:
        """The sound class first. An archived one stays while this sample's results use it."""
        entered = self.sample.values.values_list("defect_class_id", flat=True)
        learned = (class_id for made in self.predictions.values() for class_id in made.model.class_ids)
        used = {*np.unique(self.labels).tolist(), *learned, *entered}
        return [
            c
            for c in DefectClass.objects.filter(crop_id=self.sample.crop_id)
            if not c.archived or c.pk in used
        ]

    @cached_property
    def keys(self) -> NDArray[np.uint64]:
        """A random audit key per object, made from its position so that measuring again keeps the audit."""
        return self._join(lambda c: audit_keys(c.pk, measurements_of(c.extraction).positions), np.uint64)

    @cached_property
    def audited(self) -> NDArray[np.bool_]:
        in_audit = np.zeros(len(self), bool)
        in_audit[self.counted] = audit_mask(self.keys[self.counted], self.labels[self.counted] != UNLABELLED)
        return in_audit

    @property
    def flagged(self) -> NDArray[np.bool_]:
        """Whether each object is predicted to be a defect."""
        return ~np.isin(self.calls, (NO_PREDICTION, self.classes[0].pk))

    def trusted_prediction(self, capture: Capture) -> Prediction | None:
        """Return the scan's prediction, or None if it has none or is outside the model's domain."""
        prediction = self.predictions.get(capture)
        return prediction if prediction and prediction.in_domain else None

    def column(self, name: str) -> NDArray[np.float64]:
        return self._join(lambda c: measurements_of(c.extraction).features.column(name), float)

    def units(self, name: str) -> NDArray[np.str_]:
        def unit(capture: Capture) -> str:
            columns = measurements_of(capture.extraction).features.columns
            return next(column.unit for column in columns if column.name == name)

        return self._join(unit, "U8")

    def _join(self, of_capture: Callable[[Capture], Any], dtype: Any = np.int64) -> NDArray[Any]:
        """Concatenate what `of_capture` gives for each scan. A scalar is repeated for each object."""
        parts = [np.broadcast_to(of_capture(capture), capture.object_count or 0) for capture in self.captures]
        return np.concatenate([np.empty(0, dtype), *parts], dtype=dtype)


class ObjectFilter(models.TextChoices):
    REVIEW = "review", gettext_lazy("To review")
    ALL = "all", gettext_lazy("All")
    UNLABELLED = "unlabelled", gettext_lazy("Unlabelled")
    CLASS = "class", gettext_lazy("One class")
    STRUCK = "struck", gettext_lazy("Struck out")


@dataclass(frozen=True)
class ObjectSelection:
    """Which of a sample's objects the gallery or the API should list."""

    show: str = ObjectFilter.ALL
    defect_class: int | None = None  # DAMAGED for any defect
    fraction: int | None = None  # 0 for unsieved
    capture: int | None = None
    trait: str = ""  # only the objects behind this trait, in its order
    settle: Sequence[int] = ()  # review only the objects that affect the combined share of these classes


@dataclass(frozen=True)
class ReviewProgress:
    """How many of a sample's objects are labelled, flagged by the model and audited."""

    objects: int
    labelled: int
    flagged: int
    flagged_waiting: int
    audited: int
    audit_size: int


def review_progress(objects: SampleObjects) -> ReviewProgress:
    counted, waiting = objects.counted, objects.labels == UNLABELLED
    audit_size = min(AUDIT_KERNELS, int(counted.sum()))
    return ReviewProgress(
        objects=int(counted.sum()),
        labelled=int((counted & ~waiting).sum()),
        flagged=int((counted & objects.flagged).sum()),
        flagged_waiting=int((counted & objects.flagged & waiting).sum()),
        audited=min(int(objects.audited.sum()), audit_size),
        audit_size=audit_size,
    )


def select_objects(objects: SampleObjects, selection: ObjectSelection) -> list[dict[str, Any]]:
    """Return a record for each selected object, in the order in which to show them.

    An audit pick has no predicted class, which would bias the reviewer.
    """
    reviewing = selection.show == ObjectFilter.REVIEW
    chosen, blind = (
        _review_queue(objects, selection.settle) if reviewing else _filtered_queue(objects, selection)
    )
    keep = np.ones(len(chosen), bool)
    if selection.fraction is not None:
        keep &= objects.fraction_ids[chosen] == selection.fraction
    if selection.capture is not None:
        keep &= np.array([c.pk == selection.capture for c in objects.captures], bool)[objects.scan[chosen]]
    chosen, blind = chosen[keep], blind[keep]
    columns = (objects.scan, objects.rows, objects.labels, objects.calls, objects.certainty.round(3))
    return [
        {
            "capture": objects.captures[scan].pk,
            "extraction": objects.captures[scan].extraction_id,
            "row": row,
            "defect_class": label if label > UNLABELLED else None,
            "struck": label == STRUCK_OUT,
            "audit": hidden,
            "call": None if hidden else call or None,
            "certainty": certainty if call and not hidden else None,
        }
        for scan, row, label, call, certainty, hidden in zip(
            *(column[chosen].tolist() for column in columns), blind.tolist(), strict=True
        )
    ]


def _review_queue(objects: SampleObjects, settle: Sequence[int]) -> ReviewQueue:
    flagged, certainty = objects.flagged, objects.certainty
    if settle:  # any other kernel comes up only as an audit pick
        flagged = np.isin(objects.calls, [*settle, DAMAGED])
        certainty = np.where(flagged, certainty, 1)
    counted = np.flatnonzero(objects.counted)
    labelled = objects.labels[counted] != UNLABELLED
    queue = review_order(objects.keys[counted], labelled, flagged[counted], certainty[counted])
    return ReviewQueue(counted[queue.kernels], queue.blind)


def _filtered_queue(objects: SampleObjects, selection: ObjectSelection) -> ReviewQueue:
    wanted: NDArray[np.bool_] = np.ones(len(objects), bool)
    if selection.show == ObjectFilter.UNLABELLED:
        wanted = objects.labels == UNLABELLED
    elif selection.show == ObjectFilter.STRUCK:
        wanted = objects.labels == STRUCK_OUT
    elif selection.show == ObjectFilter.CLASS:
        assumed_class = np.where(objects.labels == UNLABELLED, objects.calls, objects.labels)
        any_defect = ~np.isin(assumed_class, (UNLABELLED, objects.classes[0].pk))
        wanted = objects.counted & (
            any_defect if selection.defect_class == DAMAGED else assumed_class == selection.defect_class
        )
    chosen = np.flatnonzero(wanted)
    if selection.trait:
        result = SampleTraits(objects.sample, lab_values_of(objects.sample)).results.get(selection.trait)
        behind = result.indices_in(objects.captures) if result else chosen[:0]
        chosen = behind[wanted[behind]]
    elif selection.show == ObjectFilter.CLASS:
        chosen = chosen[np.argsort(objects.certainty[chosen], kind="stable")]
    return ReviewQueue(chosen, np.zeros(len(chosen), bool))


@dataclass(frozen=True)
class SizeHistogram:
    name: str
    unit: str
    n: int
    mean: float
    sd: float
    edges: list[float]
    counts: dict[str, list[int]]  # by fraction

    @property
    def chart(self) -> Figure:
        middles = np.convolve(self.edges, [0.5, 0.5], "valid").round(3).tolist()
        bars = [
            {"type": "bar", "name": escape_label(name), "x": middles, "y": counts}
            for name, counts in self.counts.items()
        ]
        return make_figure(
            bars, x=f"{self.name} ({self.unit})", y=_("count"), height=200, barmode="stack", bargap=0.08
        )


def size_histograms(objects: SampleObjects, name: str) -> list[SizeHistogram]:
    """Return a histogram of one column for each unit, so that pixels never mix with millimetres."""
    values, units = objects.column(name), objects.units(name)
    fractions = {c.fraction_id or 0: str(c.fraction or _("unsieved")) for c in objects.captures}
    histograms = []
    for unit in np.unique(units[objects.counted]).tolist():
        here = objects.counted & (units == unit)
        edges = np.histogram_bin_edges(values[here], HISTOGRAM_BINS)
        parts = {label: values[here & (objects.fraction_ids == pk)] for pk, label in fractions.items()}
        counts = {label: np.histogram(part, edges)[0].tolist() for label, part in parts.items() if len(part)}
        mean, sd = float(values[here].mean()), float(values[here].std())
        histograms.append(SizeHistogram(name, unit, int(here.sum()), mean, sd, edges.tolist(), counts))
    return histograms
