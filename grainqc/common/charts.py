"""Plotly figures as plain dictionaries, which take microseconds to build where graph objects take 20 ms."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from math import isfinite
from numbers import Real
from typing import Any

import numpy as np

Figure = dict[str, Any]

# Okabe and Ito's colours, which people with colour blindness can tell apart, and a few darker ones.
COLOURS = (
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9",
    "#6b4c9a", "#8c6d31", "#b2182b", "#4d4d4d", "#7f9c00", "#00798c",
)  # fmt: skip
INK, GREY, RULE = "#1f2a30", "#8a9499", "#e3e6e4"
NOISE = 1e-6  # numbers that differ by less than this part of their size are one number, rounded differently
CONSTANT_MARGIN = 0.1  # an axis reaches this part of a constant's size to each side of it


def make_figure(
    traces: list[dict[str, Any]], *, x: str = "", y: str = "", height: int = 280, **layout: Any
) -> Figure:
    """Return a figure in GrainQC's style. `x` and `y` title the axes; `layout` may add to them."""
    axes = {
        name: {
            "title": {"text": escape_label(title), "standoff": 8},
            "gridcolor": RULE,
            "zeroline": False,
            "automargin": True,
            **_range_around_constant(traces, name[0]),
            **layout.pop(name, {}),
        }
        for name, title in (("xaxis", x), ("yaxis", y))
    }
    defaults = {
        "height": height,
        "margin": {"l": 10, "r": 10, "t": 10, "b": 10},
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": INK},
        "colorway": COLOURS,
        "legend": {"orientation": "h", "y": 1, "yanchor": "bottom"},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
    }
    return {"data": traces, "layout": defaults | axes | layout}


def constant_range(values: Iterable[Any]) -> tuple[float, float] | None:
    """Return an axis range for numbers that are all the same, or None if they differ or are not numbers.

    An axis that is fitted to 0.35 and 0.3499999999999999 would draw a deep dip between them.
    """
    first = None
    for value in values:
        if value is None:
            continue
        if not isinstance(value, Real):
            return None
        if isfinite(number := float(value)):
            first = number if first is None else first
            if abs(number - first) > NOISE * max(abs(first), NOISE):
                return None
    if first is None:
        return None
    if abs(first) <= NOISE**2:
        return 0, 1
    margin = CONSTANT_MARGIN * abs(first)
    return first - margin, first + margin


def _range_around_constant(traces: list[dict[str, Any]], axis: str) -> dict[str, Any]:
    def values() -> Iterator[Any]:
        for trace in traces:
            if trace.get(f"{axis}axis", axis) == axis and trace.get("type", "scatter").startswith("scatter"):
                yield from trace.get(axis, ())

    has_bars = any(trace.get("type") in ("bar", "histogram") for trace in traces)  # their axis starts at 0
    ends = None if has_bars else constant_range(values())
    return {"autorangeoptions": {"include": ends}} if ends else {}


def colour_scale(values: Sequence[float], title: str) -> dict[str, Any]:
    """Return the marker settings that colour points by value. The scale ignores a few extreme ones."""
    low, high = np.quantile(values, [0.03, 0.97], method="nearest").tolist() if values else (0, 1)
    return {
        "color": values,
        "colorscale": "Viridis",
        "cmin": low,
        "cmax": max(high, low + 1e-6),
        "colorbar": {
            "title": {"text": escape_label(title), "side": "right"},
            "thickness": 10,
            "outlinewidth": 0,
        },
    }


def escape_label(value: object) -> str:
    """Escape text for a chart. Plotly interprets tags and `%{}`, so pass all user-entered names here."""
    return escape(str(value), quote=False).replace("%{", "%&#123;")
