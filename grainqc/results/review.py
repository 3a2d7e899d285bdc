"""Which of a sample's objects a person is shown, and recording what they say."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from django.db import models
from django.utils.translation import gettext_lazy
from numpy.typing import NDArray

from analysis.learning.contamination.review import AUDIT_KERNELS, Queue, review_order
from grainqc.accounts.models import User
from grainqc.calibrations.models import DAMAGED
from grainqc.captures.labels import STRUCK, UNLABELLED, Mark, set_labels
from grainqc.captures.models import Label
from grainqc.results.objects import SampleObjects
from grainqc.samples.models import Sample


class Show(models.TextChoices):
    REVIEW = "review", gettext_lazy("To review")
    ALL = "all", gettext_lazy("All")
    UNLABELLED = "unlabelled", gettext_lazy("Unlabelled")
    CLASS = "class", gettext_lazy("One class")
    STRUCK = "struck", gettext_lazy("Struck out")


@dataclass(frozen=True)
class Selection:
    """Which of a sample's objects the gallery or the API should list."""

    show: str = Show.ALL
    defect_class: int | None = None  # DAMAGED for any defect
    fraction: int | None = None  # 0 for unsieved
    capture: int | None = None
    settle: Sequence[int] = ()  # review only the objects that affect the combined share of these classes


@dataclass(frozen=True)
class Progress:
    """How many of a sample's objects are labelled, flagged by the model and audited."""

    objects: int
    labelled: int
    flagged: int
    flagged_waiting: int
    audited: int
    audit_size: int


def progress_of(objects: SampleObjects) -> Progress:
    counted, waiting = objects.counted, objects.labels == UNLABELLED
    audit_size = min(AUDIT_KERNELS, int(counted.sum()))
    return Progress(
        objects=int(counted.sum()),
        labelled=int((counted & ~waiting).sum()),
        flagged=int((counted & objects.flagged).sum()),
        flagged_waiting=int((counted & objects.flagged & waiting).sum()),
        audited=min(int(objects.audited.sum()), audit_size),
        audit_size=audit_size,
    )


def selected(objects: SampleObjects, selection: Selection) -> list[dict[str, Any]]:
    """Return a record for each selected object, in the order in which to show them.

    An audit pick has no predicted class, which would bias the reviewer.
    """
    reviewing = selection.show == Show.REVIEW
    chosen, blind = _queue(objects, selection.settle) if reviewing else _matching(objects, selection)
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
            "struck": label == STRUCK,
            "audit": hidden,
            "call": None if hidden else call or None,
            "certainty": certainty if call and not hidden else None,
        }
        for scan, row, label, call, certainty, hidden in zip(
            *(column[chosen].tolist() for column in columns), blind.tolist(), strict=True
        )
    ]


def record_review(sample: Sample, marks: Sequence[Mark], by: User) -> None:
    """Store a reviewer's labels.

    A label is stored as an audit only if the client says that it was given blind, and the object really is an
    audit pick.
    """
    picked = set()
    if any(mark.origin == Label.Origin.AUDIT for mark in marks):
        offered = selected(SampleObjects(sample), Selection(Show.REVIEW))
        picked = {(found["extraction"], found["row"]) for found in offered if found["audit"]}
    targeted = Label.Origin.REVIEW
    set_labels(
        sample, [m if (m.extraction, m.row) in picked else replace(m, origin=targeted) for m in marks], by
    )


def _queue(objects: SampleObjects, settle: Sequence[int]) -> Queue:
    flagged, certainty = objects.flagged, objects.certainty
    if settle:  # any other kernel comes up only as an audit pick
        flagged = np.isin(objects.calls, [*settle, DAMAGED])
        certainty = np.where(flagged, certainty, 1)
    counted = np.flatnonzero(objects.counted)
    labelled = objects.labels[counted] != UNLABELLED
    queue = review_order(objects.keys[counted], labelled, flagged[counted], certainty[counted])
    return Queue(counted[queue.kernels], queue.blind)


def _matching(objects: SampleObjects, selection: Selection) -> Queue:
    wanted: NDArray[np.bool_] = np.ones(len(objects), bool)
    if selection.show == Show.UNLABELLED:
        wanted = objects.labels == UNLABELLED
    elif selection.show == Show.STRUCK:
        wanted = objects.labels == STRUCK
    elif selection.show == Show.CLASS:
        assumed_class = np.where(objects.labels == UNLABELLED, objects.calls, objects.labels)
        any_defect = ~np.isin(assumed_class, (UNLABELLED, objects.classes[0].pk))
        wanted = objects.counted & (
            any_defect if selection.defect_class == DAMAGED else assumed_class == selection.defect_class
        )
    chosen = np.flatnonzero(wanted)
    if selection.show == Show.CLASS:
        chosen = chosen[np.argsort(objects.certainty[chosen], kind="stable")]
    return Queue(chosen, np.zeros(len(chosen), bool))
