"""Template tags that chart and outline captures, for any pipeline's template."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from django import template

from grainqc.captures.models import Capture, Extraction
from grainqc.common.charts import COLOURS, Figure
from grainqc.common.storage import stored_path
from grainqc.results.selectors.predictions import PredictedValue
from grainqc.workbench.charts import capture_spectra_chart, references_chart

register = template.Library()

MARGIN = 0.06  # around the outlines, as a fraction of their longer side


@register.simple_tag
def rows_chart(captures: Sequence[Capture] | Capture) -> Figure | None:
    return capture_spectra_chart([captures] if isinstance(captures, Capture) else captures)


register.simple_tag(references_chart)


@register.filter
def mean_of(captures: Sequence[Capture], path: str) -> float | None:
    """Average an extraction's fact, at a dotted path such as "lab.l", over the portions that have it."""
    values = []
    for capture in captures:
        if capture.measured and capture.role == Capture.Role.PORTION:
            value = capture.measured.facts
            for key in path.split("."):
                value = value[int(key) if key.isdigit() else key]
            values += [] if value is None else [value]
    return sum(values) / len(values) if values else None


@register.filter
def mean_colour(captures: Sequence[Capture], path: str) -> str:
    """Average a fact that lists red, green and blue, and return it as a CSS colour."""
    red, green, blue = (mean_of(captures, f"{path}.{index}") or 0 for index in range(3))
    return f"rgb({red:.0f} {green:.0f} {blue:.0f})"


@register.inclusion_tag("workbench/overlay.html")
def overlay(extraction: Extraction, results: Sequence[PredictedValue], marks: Any = ()) -> dict[str, Any]:
    """Draw the picture with each object's outline and predicted class, and `marks` as further outlines."""
    stored = json.loads(stored_path(extraction.outlines_sha256).read_bytes())["objects"]
    outlines = [np.reshape(outline, (-1, 2)) for outline in stored]
    low, high = np.vstack(outlines).min(axis=0), np.vstack(outlines).max(axis=0)
    side = (high - low).max()
    low = np.maximum(low - MARGIN * side, 0)
    high = np.minimum(high + MARGIN * side, (extraction.width_px, extraction.height_px))
    answers = (result.answer for result in results if result.answer)
    voted = next((answer for answer in answers if str(extraction.pk) in answer.get("votes", ())), None)
    ballots = zip(outlines, voted["votes"][str(extraction.pk)], strict=True) if voted else ()
    symbols = _symbols(list(voted["probabilities"])) if voted else {}
    return {
        "extraction": extraction,
        "view": _svg_numbers([*low, *(high - low)]),
        "outlines": svg_path(outlines),
        "marks": svg_path(marks),
        "symbols": symbols,
        "votes": [
            {"name": name, "place": _svg_transform(outline, side), **symbols[name]}
            for outline, name in ballots
            if name
        ],
    }


def _symbols(classes: list[str]) -> dict[str, dict[str, Any]]:
    """Return a letter, a shape and a colour for each class. If two letters clash, numbers are used."""
    letters = [name[0].upper() for name in classes]
    if len(set(letters)) < len(letters):
        letters = [str(place + 1) for place in range(len(classes))]
    return {
        name: {"letter": letter, "colour": COLOURS[place % len(COLOURS)], "round": place % 2 == 0}
        for place, (name, letter) in enumerate(zip(classes, letters, strict=True))
    }


def _svg_transform(outline: Any, side: float) -> str:
    """Return an SVG transform that centres a symbol on an outline, and scales it with the outline's size."""
    size = 0.08 * np.sqrt(side * np.ptp(outline, axis=0).max())
    return f"translate({_svg_numbers(outline.mean(axis=0))}) scale({size / 10:.3f})"


def svg_path(outlines: Any) -> str:
    return "".join(f"M{_svg_numbers(np.ravel(outline).tolist())}Z" for outline in outlines)


def _svg_numbers(values: Any) -> str:
    return " ".join(f"{value:.0f}" for value in values)
