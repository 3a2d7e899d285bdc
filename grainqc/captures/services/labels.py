"""Store people's labels on the objects in a capture."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from numpy.typing import NDArray
from simple_history.utils import bulk_create_with_history, bulk_update_with_history

from analysis.errors import BadInputError
from grainqc.accounts.models import User
from grainqc.captures.models import Capture, Extraction, Label
from grainqc.captures.selectors import STRUCK_OUT, UNLABELLED, labels_of, measurements_of
from grainqc.common.errors import ConflictError
from grainqc.samples.models import Sample
from grainqc.samples.services.locking import lock_sample


@dataclass(frozen=True)
class LabelEdit:
    """A label to set on one row of an extraction: a defect class's id, `UNLABELLED` or `STRUCK_OUT`."""

    extraction: int  # its id: row numbers change when a capture is measured again
    row: int
    label: int
    origin: str = Label.Origin.REVIEW
    was: int | None = None  # the label that its author saw, if known


class LabelsChangedError(ConflictError):
    """Some edits would overwrite labels that their author has not seen. `current` holds those labels."""

    def __init__(self, current: Sequence[LabelEdit]) -> None:
        message = ngettext(
            "%d kernel was just labelled on another screen. Check its label, then try again.",
            "%d kernels were just labelled on another screen. Check their labels, then try again.",
            len(current),
        )
        super().__init__(message % len(current))
        self.current = current


@transaction.atomic
def set_labels(sample: Sample, marks: Sequence[LabelEdit], by: User | None) -> None:
    """Store all the label edits or none."""
    sample = lock_sample(sample.pk)
    allowed = {UNLABELLED, STRUCK_OUT, *sample.crop.defect_classes.values_list("id", flat=True)}
    if unknown := {mark.label for mark in marks} - allowed:
        raise BadInputError(_("%(crop)s has no class %(id)d.") % {"crop": sample.crop, "id": min(unknown)})
    scans = sample.captures.measured().with_labelled_objects().select_related("extraction")
    current = {scan.extraction_id: scan for scan in scans}
    unseen: list[LabelEdit] = []
    for extraction_id in {mark.extraction for mark in marks}:
        capture = current.get(extraction_id)
        if capture is None or capture.extraction is None:
            raise ConflictError(
                _("That scan was measured again or removed, or it cannot be labelled. Reload the page.")
            )
        own = {mark.row: mark for mark in marks if mark.extraction == extraction_id}
        unseen += _unseen_labels(capture, capture.extraction, own)
        for row, point in capture.extraction.doubtful_points.items():
            if row in own:
                _decide_doubtful(capture, point, own.pop(row).label, by)
        _store_labels(capture, capture.extraction, own, by)
    if unseen:
        raise LabelsChangedError(unseen)


def reattach_labels(extraction: Extraction, mask: NDArray[np.uint16]) -> None:
    """Point each label at the object now found at its position, after the capture was measured again.

    `mask` has shape (height, width) and holds row + 1, or 0 for background. Where two objects became one, the
    later label wins. An object that was split or joined is another object, so its label waits for an undo.
    """
    capture = extraction.capture
    labels = list(capture.labels.order_by("-at", "-id"))
    taken = {-1}
    for label in labels:
        row = int(mask[label.y, label.x]) - 1
        label.row = None
        if row not in taken and label.edit_stamp == extraction.edit_stamp(row):
            label.row = row
            taken.add(row)
    capture.labels.update(row=None)
    Label.objects.bulk_update(labels, ["row"], batch_size=500)


def _unseen_labels(capture: Capture, extraction: Extraction, marks: dict[int, LabelEdit]) -> list[LabelEdit]:
    """Return the stored labels that are neither what a mark's author saw nor what the mark sets."""
    stored = dict(enumerate(labels_of([capture])[capture.pk].tolist()))
    for row, point in extraction.doubtful_points.items():
        stored[row] = UNLABELLED
        if row in marks and point in capture.dismissed:
            decided = capture.labels.filter(row=None, x=point[0], y=point[1])
            stored[row] = decided.values_list("defect_class", flat=True).first() or STRUCK_OUT
    return [
        replace(mark, label=stored[row])
        for row, mark in marks.items()
        if mark.was is not None
        and row in stored
        and stored[row] not in (mark.was, mark.label or capture.tray_class_id or UNLABELLED)
    ]


def _decide_doubtful(capture: Capture, point: list[int], label: int, by: User | None) -> None:
    """Dismiss a doubtful object, and keep any class as a label with no row. Nothing is measured again."""
    x, y = point
    capture.labels.filter(row=None, x=x, y=y).delete()
    if label > UNLABELLED:
        capture.labels.create(
            x=x, y=y, defect_class_id=label, origin=Label.Origin.REVIEW, by=by, at=timezone.now()
        )
    capture.dismissed = [other for other in capture.dismissed if other != point] + [point] * (
        label != UNLABELLED
    )
    capture.revision += 1
    capture.save(update_fields=["dismissed", "revision"])


def _store_labels(
    capture: Capture, extraction: Extraction, marks: dict[int, LabelEdit], by: User | None
) -> None:
    if not all(0 <= row < extraction.object_count for row in marks):
        raise BadInputError(
            _("%(file)s has rows 0 to %(last)d.") % {"file": capture, "last": extraction.object_count - 1}
        )
    positions = measurements_of(extraction).positions.tolist()
    stored = {label.row: label for label in capture.labels.filter(row__in=marks)}
    new: list[Label] = []
    changed: list[Label] = []
    for row, mark in marks.items():
        x, y = positions[row]
        label = stored.get(row) or Label(
            capture=capture, x=x, y=y, row=row, edit_stamp=extraction.edit_stamp(row), origin=mark.origin
        )
        if mark.label != UNLABELLED and not (
            label.pk and mark.label == (label.defect_class_id or STRUCK_OUT)
        ):
            label.struck = mark.label == STRUCK_OUT
            label.defect_class_id = None if label.struck else mark.label
            label.by, label.at = by, timezone.now()
            (changed if label.pk else new).append(label)
    capture.labels.filter(row__in=[row for row, mark in marks.items() if mark.label == UNLABELLED]).delete()
    bulk_create_with_history(new, Label, default_user=by)
    bulk_update_with_history(changed, Label, ["defect_class", "struck", "by", "at"], 500, default_user=by)
