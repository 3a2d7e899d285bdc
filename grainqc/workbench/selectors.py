"""What the gallery and the scan viewer show of a sample's objects."""

from collections import defaultdict
from collections.abc import Sequence
from math import ceil, sqrt
from typing import Any

from django.urls import reverse
from django.utils.translation import gettext as _

from grainqc.calibrations.models import DAMAGED
from grainqc.captures.models import ExampleKernel
from grainqc.captures.selectors import classes_before_strike
from grainqc.common.charts import COLOURS
from grainqc.results.selectors.objects import SampleObjects
from grainqc.results.selectors.review import ObjectFilter, ObjectSelection, SampleReview
from grainqc.samples.models import DefectClass

SCREENFUL = 30  # kernels at most. The order is worked out again after each screenful.
CLASS_KEYS = "1234567890qwertyuiop"
SOUND_COLOUR = "#2f8f5b"

Records = list[dict[str, Any]]


def screenful(review: SampleReview) -> Records:
    """Return the next objects to review, and no more than the verdict should need.

    Each has the class that one key confirms, as `proposed`. Those with none come first, and the others are
    grouped by class, so that a wrong one stands out.
    """
    objects, queue = review.objects, review.select(ObjectSelection(ObjectFilter.REVIEW))
    shown = ([record for record in queue if record["needed"]] or queue)[:SCREENFUL]
    for record in shown:
        # Without a model, a kernel that was drawn at random is confirmed like any other.
        record["audit"] = (record["extraction"], record["row"]) in objects.picks
        needs_answer = record["audit"] or record["box"] or record["call"] == DAMAGED
        record["proposed"] = None if needs_answer else record["call"] or objects.classes[0].pk

    def place(record: dict[str, Any]) -> tuple[int, ...]:
        if record["audit"]:  # the queue's order would give their scores away
            return (1, record["extraction"], record["row"])
        return (2, -objects.class_index[record["proposed"]]) if record["proposed"] else (0,)

    return sorted(shown, key=place)


def labelling_data(objects: SampleObjects, records: Records) -> dict[str, Any]:
    """Return the objects, classes and label URL that the gallery's and the viewer's scripts need."""
    trays = {capture.pk: capture.tray_class_id for capture in objects.captures}
    earlier = classes_before_strike(objects.captures)
    for record in records:
        if tray_class := trays[record["capture"]]:
            record["tray_class"] = tray_class
        if record["struck"]:
            record["before_strike"] = earlier.get((record["capture"], record["row"]))
    defect_colours = [colour for colour in COLOURS if colour != COLOURS[2]]  # green is reserved for sound
    classes = [
        {
            "id": defect.pk,
            "name": defect.name,
            "key": CLASS_KEYS[place : place + 1],
            "colour": SOUND_COLOUR if defect.is_sound else defect_colours[(place - 1) % len(defect_colours)],
        }
        for place, defect in enumerate(objects.classes)
    ]
    return {
        "objects": records,
        "classes": classes,
        "damaged": {"id": DAMAGED, "name": _("damaged"), "colour": COLOURS[1]},
        "labelsUrl": reverse("api:sample-labels", args=[objects.sample.pk]),
    }


def with_close_ups(objects: SampleObjects, records: Records) -> Records:
    """Return the records, each with a CSS `background` that cuts its close-up from a stored picture.

    That is the scan's sheet of crops. A doubtful object has no crop, so it is cut from the whole scan.
    """
    counts = {scan.extraction_id: scan.object_count or 0 for scan in objects.captures}
    urls = {
        (extraction, kind): reverse("picture", args=[extraction, kind])
        for extraction in counts
        for kind in ("crops", "overview")
    }

    def style(extraction: int, row: int, box: list[float] | None) -> str:
        url = urls[extraction, "overview" if box else "crops"]
        return _background(url, box or _crop_box(row, counts[extraction]))

    return [one | {"background": style(one["extraction"], one["row"], one["box"])} for one in records]


def example_close_ups(classes: Sequence[DefectClass]) -> list[tuple[DefectClass, Records]]:
    """Return the classes that have example kernels, each with its examples and their CSS `background`."""
    by_class = defaultdict(list)
    examples = ExampleKernel.objects.valid().filter(defect_class__in=classes)
    for example in examples.select_related("extraction__capture__sample"):
        url = reverse("picture", args=[example.extraction_id, "crops"])
        background = _background(url, _crop_box(example.row, example.extraction.object_count))
        by_class[example.defect_class_id].append(
            {"id": example.pk, "sample": example.extraction.capture.sample, "background": background}
        )
    return [(defect, by_class[defect.pk]) for defect in classes if defect.pk in by_class]


def _crop_box(row: int, object_count: int) -> list[float]:
    """Return a row's place in its square sheet of crops: x, y, width and height, as shares of the sheet."""
    side = ceil(sqrt(object_count))
    return [row % side / side, row // side / side, 1 / side, 1 / side]


def _background(url: str, box: list[float]) -> str:
    left, top, width, height = box
    place = f"{left / (1 - width or 1):.4%} {top / (1 - height or 1):.4%}"
    return f"url({url}) {place} / {1 / width:.2%} {1 / height:.2%} no-repeat"
