"""Every object in a sample's scans, with what people and models have said of each."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.learning.contamination.review import audit_keys, audited
from grainqc.captures.labels import STRUCK, UNLABELLED, labels_of
from grainqc.captures.measurements import measurements_of
from grainqc.captures.models import Capture
from grainqc.results.calls import calls_of
from grainqc.results.current import basis_of, current_predictions, measured_captures
from grainqc.results.models import Prediction
from grainqc.samples.models import DefectClass, Sample

NO_CALL = NO_FRACTION = 0


class SampleObjects:
    """Every object in a sample's scans, with its label and its predicted class.

    Each array has shape (objects,), scan after scan. `scan` indexes `captures`, and `rows` is the object's
    row in that scan. `labels` holds the class ids that people gave, and `calls` the predicted ones. `counted`
    marks the objects that count towards the sample's results.
    """

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        measured = measured_captures(sample)
        self.captures = [capture for capture in measured if capture.method.labelled == "object"]
        self.all_predictions = current_predictions(sample, measured)
        by_basis = {prediction.basis: prediction for prediction in self.all_predictions}
        self.predictions: dict[Capture, Prediction] = {
            capture: by_basis[basis]
            for capture in self.captures
            if (basis := basis_of([capture])) in by_basis
        }
        labels = labels_of(self.captures)
        self.labels = self._join(lambda capture: labels[capture.pk])
        self.scan = self._join(self.captures.index)
        self.rows = self._join(lambda capture: np.arange(capture.object_count or 0))
        self.fraction_ids = self._join(lambda capture: capture.fraction_id or NO_FRACTION)
        self.calls = self._join(lambda c: calls_of(p).class_ids if (p := self.trusted(c)) else NO_CALL)
        self.certainty = self._join(lambda c: calls_of(p).certainty if (p := self.trusted(c)) else 1.0, float)
        in_portion = self._join(lambda capture: capture.role == Capture.Role.PORTION, bool)
        self.counted = in_portion & (self.labels != STRUCK)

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
        in_audit[self.counted] = audited(self.keys[self.counted], self.labels[self.counted] != UNLABELLED)
        return in_audit

    @property
    def flagged(self) -> NDArray[np.bool_]:
        """Whether each object is predicted to be a defect."""
        return ~np.isin(self.calls, (NO_CALL, self.classes[0].pk))

    def trusted(self, capture: Capture) -> Prediction | None:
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
