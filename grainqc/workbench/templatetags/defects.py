"""Template tags that show close-ups: the defects found in a sample, and each class's example kernels."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django import template

from grainqc.calibrations.models import DAMAGED
from grainqc.results.selectors.contamination import ContaminationRow
from grainqc.results.selectors.objects import SampleObjects
from grainqc.results.selectors.review import ObjectFilter, ObjectSelection, SampleReview
from grainqc.samples.models import DefectClass
from grainqc.workbench.selectors import example_close_ups, with_close_ups

register = template.Library()

CLOSE_UPS_PER_CLASS = 12
LEAST_SHOWN = 0.00005  # a smaller share prints as 0.00%


@register.inclusion_tag("workbench/defects_found.html")
def defects_found(objects: SampleObjects, rows: Sequence[ContaminationRow]) -> dict[str, Any]:
    """List each defect's share of the whole sample, with its kernels: checked ones first, then predicted."""
    records = SampleReview(objects).select(ObjectSelection(ObjectFilter.CLASS, DAMAGED))
    by_class = defaultdict(list)
    for record in sorted(records, key=lambda one: (not one["defect_class"], -(one["certainty"] or 0))):
        by_class[record["defect_class"] or record["call"]].append(record)
    found = []
    absent: list[str] = []
    unassessed: list[str] = []
    for row in (row for row in rows if not row.is_sound):
        kernels, share = by_class[row.class_id], row.whole_share
        if kernels or row.is_total or (share and share.value >= LEAST_SHOWN):
            checked = sum(bool(kernel["defect_class"]) for kernel in kernels)
            close_ups = with_close_ups(objects, kernels[:CLOSE_UPS_PER_CLASS])
            counts = {"checked": checked, "predicted": len(kernels) - checked}
            found.append({"row": row, "close_ups": close_ups, **counts})
        else:
            (absent if share else unassessed).append(row.name)
    return {"found": found, "absent": absent, "unassessed": unassessed}


@register.simple_tag
def example_kernels(classes: DefectClass | Sequence[DefectClass]) -> list[Any]:
    return example_close_ups([classes] if isinstance(classes, DefectClass) else classes)
