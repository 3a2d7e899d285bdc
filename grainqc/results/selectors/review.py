"""Which of a sample's objects to show, in what order, and how far their review has come."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from django.db import models
from django.utils.translation import gettext_lazy
from numpy.typing import NDArray

from analysis.learning.contamination.review import Question, ReviewPlan
from grainqc.calibrations.models import DAMAGED
from grainqc.captures.models import Capture
from grainqc.captures.selectors import STRUCK_OUT, UNLABELLED
from grainqc.results.selectors.objects import NO_FRACTION, SampleObjects
from grainqc.results.selectors.traits import SampleTraits
from grainqc.samples.selectors import lab_values_of


class ObjectFilter(models.TextChoices):
    REVIEW = "review", gettext_lazy("To review")
    ALL = "all", gettext_lazy("All")
    UNLABELLED = "unlabelled", gettext_lazy("Unlabelled")
    CLASS = "class", gettext_lazy("One class")
    STRUCK = "struck", gettext_lazy("Not counted")


@dataclass(frozen=True)
class ObjectSelection:
    """Which of a sample's objects the gallery or the API should list."""

    show: str = ObjectFilter.ALL
    defect_class: int | None = None  # DAMAGED for any defect
    fraction: int | None = None  # 0 for unsieved
    capture: int | None = None
    trait: str = ""  # only the objects behind this trait, in its order
    settle: Sequence[int] = ()  # review first for the limits on these classes


@dataclass(frozen=True)
class ReviewProgress:
    """How many of a sample's objects are labelled, flagged by the model and audited."""

    objects: int
    labelled: int
    flagged: int
    flagged_waiting: int
    audited: int
    audit_size: int
    doubtful_waiting: int


def review_progress(objects: SampleObjects) -> ReviewProgress:
    counted, waiting = objects.counted, objects.labels == UNLABELLED
    return ReviewProgress(
        objects=int(counted.sum()),
        labelled=int((counted & ~waiting).sum()),
        flagged=int((counted & objects.flagged).sum()),
        flagged_waiting=int((counted & objects.flagged & waiting).sum()),
        audited=int((objects.picked & ~waiting).sum()),
        audit_size=int(objects.picked.sum()),
        doubtful_waiting=sum(found.label == UNLABELLED for found in objects.doubtful),
    )


class SampleReview:
    """The review of a sample's objects, for the `questions` that its verdict still has.

    `questions` is None where no verdict depends on the scans.
    """

    def __init__(self, objects: SampleObjects, questions: Sequence[Question] | None = None) -> None:
        self.objects, self.questions = objects, questions

    @cached_property
    def progress(self) -> ReviewProgress:
        return review_progress(self.objects)

    @property
    def left(self) -> int | None:
        """How many more objects the verdict needs, if they turn out as predicted."""
        if self.questions is None:
            return None
        return self._plan.left + self.progress.doubtful_waiting if self.questions else 0

    def select(self, selection: ObjectSelection) -> list[dict[str, Any]]:
        """Return a record for each selected object, in the order in which to show them."""
        objects = self.objects
        if selection.show == ObjectFilter.REVIEW:
            chosen, blind, needed = (
                objects.portion.rows[self._plan.kernels],
                self._plan.blind,
                self._plan.left,
            )
        else:
            chosen, needed = self._filtered(selection), 0
            blind = (objects.picked & (objects.labels == UNLABELLED))[chosen]
        scans = {
            capture.pk
            for capture in objects.captures
            if selection.fraction in (None, capture.fraction_id or NO_FRACTION)
            and selection.capture in (None, capture.pk)
        }
        records = self._doubtful_records(selection) + self._records(chosen, blind, needed)
        return [record for record in records if record["capture"] in scans]

    @cached_property
    def _plan(self) -> ReviewPlan:
        return self.objects.portion.review.plan(self.questions or [])

    def _filtered(self, selection: ObjectSelection) -> NDArray[np.intp]:
        objects, shown = self.objects, self._shown(selection)
        if not selection.trait:
            return shown
        result = SampleTraits(objects.sample, lab_values_of(objects.sample)).results.get(selection.trait)
        behind = result.indices_in(objects.captures) if result else shown[:0]
        return behind[np.isin(behind, shown)]

    def _shown(self, selection: ObjectSelection) -> NDArray[np.intp]:
        objects = self.objects
        if selection.show == ObjectFilter.UNLABELLED:
            return np.flatnonzero(objects.labels == UNLABELLED)
        if selection.show == ObjectFilter.STRUCK:
            return np.flatnonzero(objects.labels == STRUCK_OUT)
        if selection.show != ObjectFilter.CLASS:
            return np.arange(len(objects))
        # Listing an audit pick under its predicted class would give the prediction away.
        assumed = np.where((objects.labels == UNLABELLED) & ~objects.picked, objects.calls, objects.labels)
        chosen = np.flatnonzero(objects.counted & self._is_of_class(assumed, selection))
        return chosen[np.argsort(objects.certainty[chosen], kind="stable")]

    def _is_of_class(self, class_ids: Any, selection: ObjectSelection) -> Any:
        if selection.defect_class == DAMAGED:
            return ~np.isin(class_ids, (UNLABELLED, STRUCK_OUT, self.objects.classes[0].pk))
        return class_ids == selection.defect_class

    def _records(
        self, chosen: NDArray[np.intp], blind: NDArray[np.bool_], needed: int
    ) -> list[dict[str, Any]]:
        """A kernel that was drawn at random has no predicted class, which would bias the reviewer."""
        objects = self.objects
        columns = (objects.scan, objects.rows, objects.labels, objects.calls, objects.certainty.round(3))
        rows = zip(*(column[chosen].tolist() for column in columns), blind.tolist(), strict=True)
        return [
            _record(objects.captures[scan], row, label, place < needed)
            | {"audit": hidden}
            | ({"call": call, "certainty": certainty} if call and not hidden else {})
            for place, (scan, row, label, call, certainty, hidden) in enumerate(rows)
        ]

    def _doubtful_records(self, selection: ObjectSelection) -> list[dict[str, Any]]:
        def is_selected(label: int) -> bool:
            if selection.show == ObjectFilter.CLASS:
                return bool(self._is_of_class(label, selection))
            return (selection.show, label) in (
                (ObjectFilter.REVIEW, UNLABELLED),
                (ObjectFilter.STRUCK, STRUCK_OUT),
            )

        needed = selection.show == ObjectFilter.REVIEW and bool(self.questions)
        return [
            _record(found.capture, found.row, found.label, needed) | {"box": found.box}
            for found in self.objects.doubtful
            if is_selected(found.label)
        ]


def label_fields(extraction: int | None, row: int, label: int) -> dict[str, Any]:
    """Return an object's address and label, as the API gives them."""
    return {
        "extraction": extraction,
        "row": row,
        "defect_class": label if label > UNLABELLED else None,
        "struck": label == STRUCK_OUT,
    }


def _record(capture: Capture, row: int, label: int, needed: bool) -> dict[str, Any]:
    return {
        "capture": capture.pk,
        **label_fields(capture.extraction_id, row, label),
        "audit": False,
        "call": None,
        "certainty": None,
        "needed": needed,
        "box": None,
    }
