"""Objects that were found but not measured, because they may be no part of the sample."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from grainqc.captures.models import Capture, Extraction, Label
from grainqc.captures.selectors import STRUCK_OUT, UNLABELLED
from grainqc.common.storage import stored_path

CLOSE_UP_MARGIN = 1.6  # a close-up's side, as a multiple of its object's


@dataclass(frozen=True)
class DoubtfulObject:
    capture: Capture
    extraction: Extraction
    row: int  # numbered on from the measured objects
    label: int  # a class's id, UNLABELLED, or STRUCK_OUT if it was dismissed

    @property
    def outline(self) -> NDArray[np.float64]:
        return _excluded_outlines(self.extraction.outlines_sha256)[self.row - self.extraction.object_count]

    @property
    def area(self) -> float:
        """In the unit of the measured objects' areas."""
        x, y = self.outline.T * (self.extraction.mm_per_px or 1)
        return float(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2)

    @property
    def box(self) -> list[float]:
        """A square around it: x, y, width and height, as shares of the picture's width and height."""
        low, high = self.outline.min(axis=0), self.outline.max(axis=0)
        side, size = (
            CLOSE_UP_MARGIN * (high - low + 1).max(),
            (self.extraction.width_px, self.extraction.height_px),
        )
        return [round(float(share), 5) for share in (*(low + high - side) / 2 / size, *side / np.array(size))]


def doubtful_objects(captures: Sequence[Capture]) -> list[DoubtfulObject]:
    """Return the doubtful objects of these scans, with what people decided about each."""
    found = [
        (capture, extraction, row, point)
        for capture in captures
        if (extraction := capture.extraction) and capture.role == Capture.Role.PORTION
        for row, point in extraction.doubtful_points.items()
    ]
    decided = Label.objects.filter(
        capture__in={c for c, _, _, point in found if point in c.dismissed}, row=None
    )
    labels: dict[tuple[int, ...], int | None] = {
        (pk, x, y): label for pk, x, y, label in decided.values_list("capture", "x", "y", "defect_class")
    }
    return [
        DoubtfulObject(
            capture,
            extraction,
            row,
            (labels.get((capture.pk, *point)) or STRUCK_OUT) if point in capture.dismissed else UNLABELLED,
        )
        for capture, extraction, row, point in found
    ]


@lru_cache(maxsize=16)
def _excluded_outlines(sha256: str) -> list[NDArray[np.float64]]:
    outlines = json.loads(stored_path(sha256).read_bytes())["excluded"]
    return [np.array(outline, float).reshape(-1, 2) for outline in outlines]
