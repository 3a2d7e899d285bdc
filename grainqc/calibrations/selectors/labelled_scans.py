"""Labelled scans as training and scoring read them: always with the pipeline's present outlines."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from analysis.features import Features
from grainqc.captures.models import Capture, Extraction
from grainqc.captures.selectors import UNLABELLED, labels_of, measurements_of


@dataclass(frozen=True, eq=False)
class LabelledScan:
    """A capture's labels, and its extraction that has the present outlines: its own, or a remeasurement."""

    capture: Capture
    extraction: Extraction
    own_labels: NDArray[np.int64]  # for each row of the capture's own extraction

    @property
    def features(self) -> Features:
        return measurements_of(self.extraction).features

    @cached_property
    def rows(self) -> NDArray[np.intp]:
        """For each row of the capture's own extraction, the row of `extraction` at its point, or -1."""
        moved = self.extraction.rows_of_original
        return np.arange(len(self.own_labels)) if moved is None else np.array(moved, np.intp)

    @cached_property
    def labels(self) -> NDArray[np.int64]:
        """The label of each row of `extraction`. Merged objects keep only a label that they share."""
        labels = np.full(self.extraction.object_count, self.capture.tray_class_id or UNLABELLED, np.int64)
        rows, given = self.rows[self.rows >= 0], self.own_labels[self.rows >= 0]
        labels[rows] = given
        labels[rows[labels[rows] != given]] = UNLABELLED
        return labels

    def carry(self, chosen: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Turn a mask of the capture's own rows into a mask of the rows of `extraction`."""
        return np.isin(np.arange(self.extraction.object_count), self.rows[chosen])


def labelled_scans(captures: Sequence[Capture]) -> tuple[list[LabelledScan], list[Capture]]:
    """Return the scans in which an object has a class and, apart, those that need measuring again."""
    labels = labels_of(captures)
    labelled = [capture for capture in captures if (labels[capture.pk] > UNLABELLED).any()]
    if not labelled:
        return [], []
    method = labelled[0].pipeline_spec.outline_method
    remeasured = Extraction.objects.filter(original__isnull=False, outline_method=method)
    by_original = {extraction.original_id: extraction for extraction in remeasured}
    scans, outdated = [], []
    for capture in labelled:
        extraction = by_original.get(capture.extraction_id, capture.extraction)
        if extraction and extraction.outline_method == method:
            scans.append(LabelledScan(capture, extraction, labels[capture.pk]))
        else:
            outdated.append(capture)
    return scans, outdated
