"""A report's charts as Plotly figures, for the dashboard."""

from math import ceil
from textwrap import wrap
from typing import Any

from grainqc.common.charts import Figure, escape_label, make_figure
from grainqc.common.rounding import number_text
from grainqc.reports.layout import Chart, Series

MAX_DATE_TICKS = 4
HEADROOM = 1.05


def plotly_figure(chart: Chart) -> Figure:
    labels = [escape_label(label) for label in chart.labels]
    places = list(range(len(labels)))
    if chart.is_time_series:
        every = ceil(len(labels) / MAX_DATE_TICKS)
        ticks = {
            "tickvals": places[every // 2 :: every],
            "ticktext": labels[every // 2 :: every],
            "tickangle": 0,
        }
    else:
        lines = (wrap(label, 12, max_lines=3, placeholder="…") for label in chart.labels)
        ticks = {"tickvals": places, "ticktext": ["<br>".join(map(escape_label, label)) for label in lines]}
    axis = {"fixedrange": True, "tickfont": {"size": 11}}
    return make_figure(
        [_trace(series, labels, chart) for series in chart.series],
        height=200 if chart.is_time_series and not chart.stacked else 230,
        xaxis={**ticks, **axis, "showgrid": False, "range": [-0.5, len(labels) - 0.5]},
        yaxis=axis
        | (
            {"range": [0, HEADROOM * chart.y_max]}
            if chart.y_max
            else {"rangemode": "nonnegative" if chart.value_range[0] >= 0 else "normal"}
        ),
        yaxis2={
            **axis,
            "overlaying": "y",
            "side": "right",
            "range": [0, HEADROOM * 100],
            "tickvals": [0, 50, 100],
            "ticksuffix": "%",
            "showgrid": False,
            "zeroline": False,
            "automargin": True,
        },
        barmode="stack" if chart.stacked else "group",
        bargap=1 - chart.bar_fill,
        showlegend=False,  # the page draws its own legend, which wraps more tightly
    )


def _trace(series: Series, labels: list[str], chart: Chart) -> dict[str, Any]:
    trace = {"name": escape_label(series.name), "y": series.values, "marker": {"color": series.colour}}
    if series.kind == "limit":
        at = [step for step, value in enumerate(series.values) if value is not None]
        line = {"x": [at[0] - 0.5, at[-1] + 0.5], "y": [series.values[at[0]]] * 2, "mode": "lines"}
        return trace | line | {"line": {"dash": "dash", "width": 1.5}, "hoverinfo": "skip"}
    name = escape_label(series.name)
    trace |= {
        "customdata": series.urls,
        "hovertext": [
            "" if value is None else f"{label}<br>{name}: {number_text(value, chart.decimals, ',')}"
            for label, value in zip(labels, series.values, strict=True)
        ],
        "hoverinfo": "text",
    }
    if series.kind == "bar":
        # In a grouped chart, an outline makes zero visible, to tell it from a missing value.
        outline = {"color": series.colour, "width": 0 if chart.stacked else 1}
        return trace | {"type": "bar", "marker": {"color": series.colour, "line": outline}}
    return trace | {
        "mode": "lines+markers",
        "connectgaps": True,
        "yaxis": "y2" if series.kind == "share" else "y",
    }
