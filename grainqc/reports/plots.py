"""A report's charts for Plotly."""

from math import ceil
from textwrap import wrap
from typing import Any

from grainqc.common.charts import Figure, figure, text
from grainqc.reports.layout import Chart, Series

MOST_DATES = 5


def plot(chart: Chart) -> Figure:
    labels = [text(label) for label in chart.labels]
    places = list(range(len(labels)))
    if chart.in_time:
        every = ceil(len(labels) / MOST_DATES)
        ticks = {"tickvals": places[::every], "ticktext": labels[::every], "tickangle": 0}
    else:
        lines = (wrap(label, 14, max_lines=3, placeholder="…") for label in chart.labels)
        ticks = {"tickvals": places, "ticktext": ["<br>".join(map(text, label)) for label in lines]}
    return figure(
        [_trace(series, labels, chart.decimals) for series in chart.series],
        height=260,
        xaxis={**ticks, "showgrid": False, "range": [-0.5, len(labels) - 0.5], "fixedrange": True},
        yaxis={"fixedrange": True},
        yaxis2={
            "overlaying": "y",
            "side": "right",
            "range": [0, 104],
            "ticksuffix": "%",
            "showgrid": False,
            "zeroline": False,
            "automargin": True,
            "fixedrange": True,
        },
        barmode="stack" if chart.stacked else "group",
        legend={
            "orientation": "h",
            "y": 1,
            "yanchor": "bottom",
            "traceorder": "normal",
            "font": {"size": 11},
        },
        showlegend=chart.has_legend,
    )


def _trace(series: Series, labels: list[str], decimals: int) -> dict[str, Any]:
    trace = {"name": text(series.name), "y": series.values, "marker": {"color": series.colour}}
    if series.kind == "limit":
        at = [step for step, value in enumerate(series.values) if value is not None]
        line = {"x": [at[0] - 0.5, at[-1] + 0.5], "y": [series.values[at[0]]] * 2, "mode": "lines"}
        return trace | line | {"line": {"dash": "dash", "width": 1.5}, "hoverinfo": "skip"}
    trace |= {
        "customdata": series.urls,
        "hovertext": labels,
        "hovertemplate": f"%{{hovertext}}<br>{text(series.name)}: %{{y:,.{decimals}f}}<extra></extra>",
    }
    if series.kind == "bar":
        return trace | {"type": "bar"}
    return trace | {
        "mode": "lines+markers",
        "connectgaps": True,
        "yaxis": "y2" if series.kind == "share" else "y",
    }
