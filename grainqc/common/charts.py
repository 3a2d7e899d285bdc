"""Plotly figures as plain dictionaries, which take microseconds to build where graph objects take 20 ms."""

from html import escape
from typing import Any

Figure = dict[str, Any]

# Okabe and Ito's colours, which people with colour blindness can tell apart, and a few darker ones.
COLOURS = (
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9",
    "#6b4c9a", "#8c6d31", "#b2182b", "#4d4d4d", "#7f9c00", "#00798c",
)  # fmt: skip
INK, RULE = "#1f2a30", "#e3e6e4"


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


def escape_label(value: object) -> str:
    """Escape text for a chart. Plotly interprets tags and `%{}`, so pass all user-entered names here."""
    return escape(str(value), quote=False).replace("%{", "%&#123;")
