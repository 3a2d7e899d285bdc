"""The objects in a sample's scans: their labels and predictions, and their size histograms."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from django.utils.translation import gettext as _
from numpy.typing import NDArray

from grainqc.captures.models import Capture
from grainqc.captures.selectors import STRUCK_OUT, labels_of, measurements_of
from grainqc.common.charts import Figure, escape_label, make_figure
from grainqc.results.models import Prediction
from grainqc.results.selectors.doubtful import DoubtfulObject, doubtful_objects
from grainqc.results.selectors.portion import ScannedPortion
from grainqc.results.selectors.predictions import (
    current_predictions,
    extractions_digest,
    measured_captures,
    object_predictions,
)
from grainqc.samples.models import DefectClass, Sample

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
        self.labels = self.join(lambda capture: labels[capture.pk])
        self.scan = self.join(self.captures.index)
        self.rows = self.join(lambda capture: np.arange(capture.object_count or 0))
        self.fraction_ids = self.join(lambda capture: capture.fraction_id or NO_FRACTION)
        self.calls = self.join(
            lambda c: object_predictions(p).class_ids if (p := self.trusted_prediction(c)) else NO_PREDICTION
        )
        self.certainty = self.join(
            lambda c: object_predictions(p).certainty if (p := self.trusted_prediction(c)) else 1.0, float
        )
        in_portion = self.join(lambda capture: capture.role == Capture.Role.PORTION, bool)
        self.counted = in_portion & (self.labels != STRUCK_OUT)

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def classes(self) -> list[DefectClass]:
        """The sound class first. An archived one stays while this sample's results use it."""
        entered = self.sample.values.values_list("defect_class_id", flat=True)
        learned = (class_id for made in self.predictions.values() for class_id in made.model.class_ids)
        used = {
            *np.unique(self.labels).tolist(),
            *(found.label for found in self.doubtful),
            *learned,
            *entered,
        }
        return [
            c
            for c in DefectClass.objects.filter(crop_id=self.sample.crop_id)
            if not c.archived or c.pk in used
        ]

    @cached_property
    def class_index(self) -> dict[int, int]:
        """Each class's place in `classes`, by its id."""
        return {defect.pk: index for index, defect in enumerate(self.classes)}

    @cached_property
    def doubtful(self) -> list[DoubtfulObject]:
        return doubtful_objects(self.captures)

    @cached_property
    def portion(self) -> ScannedPortion:
        return ScannedPortion(self, self.class_index)

    @cached_property
    def picked(self) -> NDArray[np.bool_]:
        """Whether each object was drawn for a model's audit."""
        picked = np.zeros(len(self), bool)
        if self.portion.scores:
            picked[self.portion.rows] = self.portion.review.picked[: len(self.portion.rows)]
        return picked

    @cached_property
    def picks(self) -> set[tuple[int | None, int]]:
        """The extraction's id and the row of each audit pick."""
        scans, rows = (column[self.picked].tolist() for column in (self.scan, self.rows))
        return {(self.captures[scan].extraction_id, row) for scan, row in zip(scans, rows, strict=True)}

    @property
    def flagged(self) -> NDArray[np.bool_]:
        """Whether each object is predicted to be a defect."""
        return ~np.isin(self.calls, (NO_PREDICTION, self.classes[0].pk))

    def trusted_prediction(self, capture: Capture) -> Prediction | None:
        """Return the scan's prediction, or None if it has none or is outside the model's domain."""
        prediction = self.predictions.get(capture)
        return prediction if prediction and prediction.in_domain else None

    def column(self, name: str) -> NDArray[np.float64]:
        return self.join(lambda c: measurements_of(c.extraction).features.column(name), float)

    def units(self, name: str) -> NDArray[np.str_]:
        def unit(capture: Capture) -> str:
            columns = measurements_of(capture.extraction).features.columns
            return next(column.unit for column in columns if column.name == name)

        return self.join(unit, "U8")

    def join(self, of_capture: Callable[[Capture], Any], dtype: Any = np.int64) -> NDArray[Any]:
        """Concatenate what `of_capture` gives for each scan. A scalar is repeated for each object."""
        parts = [np.broadcast_to(of_capture(capture), capture.object_count or 0) for capture in self.captures]
        return np.concatenate([np.empty(0, dtype), *parts], dtype=dtype)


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
