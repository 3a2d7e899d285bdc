"""The contamination chart of a sample, the map of a cube's seeds, and a model's control and CUSUM charts."""

from typing import Any

import numpy as np
from django.urls import reverse
from django.utils.translation import gettext as _
from plotly.colors import sample_colorscale

from analysis.learning.monitoring import ACTION_SEP, WARNING_SEP
from grainqc.common.charts import COLOURS, INK, Figure, colour_scale, escape_label, make_figure
from grainqc.results.selectors.contamination import ContaminationRow, assessed_defect_rows
from grainqc.results.selectors.monitoring import TargetHealth
from grainqc.results.selectors.seed_predictions import SeedPredictions

MAX_CHECKS_SHOWN = 200
MAP_SHADES = 32
MAX_SEEDS_LABELLED = 60
WARNING_COLOUR, ACTION_COLOUR = COLOURS[4], COLOURS[8]


def contamination_chart(rows: list[ContaminationRow], by: str) -> Figure | None:
    """A bar for each defect in the whole sample, and marks for the fractions chosen in the legend."""
    defects = assessed_defect_rows(rows) or [row for row in rows if row.is_total]
    traces = []
    for place, cells in enumerate(zip(*(row.cells for row in defects), strict=True)):
        known = [
            (row.name, cell.share, cell.url) for row, cell in zip(defects, cells, strict=True) if cell.share
        ]
        trace: dict[str, Any] = {
            "name": escape_label(cells[0].column.heading),
            "x": [
                escape_label(name).replace(" ", "<br>", 1).replace("-", "-<br>", 1)
                for name, _share, _url in known
            ],
            "y": [round(100 * share.value, 3) for _name, share, _url in known],
            "customdata": [url for _name, _share, url in known],
            "hovertemplate": "%{x}: %{y:.2f}%",
        }
        if place == 0:
            above = [100 * (share.high - share.value) for _name, share, _url in known]
            below = [100 * (share.value - share.low) for _name, share, _url in known]
            interval = {"array": above, "arrayminus": below, "thickness": 1, "width": 3}
            outline = {"color": COLOURS[0], "width": 1}  # so that a share of zero shows too
            trace |= {"type": "bar", "error_y": interval, "marker": {"color": "#b9d3de", "line": outline}}
        else:
            marker = {"symbol": place - 1, "size": 7, "color": COLOURS[(place - 1) % len(COLOURS)]}
            trace |= {"type": "scatter", "mode": "markers", "marker": marker, "visible": "legendonly"}
        if known:
            traces.append(trace)
    if not traces:
        return None
    title = _("% by mass") if by == "mass" else _("% by count")
    names = {"type": "category", "tickfont": {"size": 11}}
    return make_figure(traces, y=title, height=240, xaxis=names, yaxis={"rangemode": "tozero"})


def seed_map_chart(seeds: SeedPredictions, outlines: list[list[float]]) -> Figure:
    """Fill each seed's outline with the colour of its value. Few seeds also get their value in writing."""
    analyte, corners = seeds.result.analyte, [np.reshape(outline, (-1, 2)) for outline in outlines]
    title = f"{analyte} ({analyte.unit})" if analyte.unit else str(analyte)
    scale = colour_scale(seeds.values, _("%s, indicative") % title)
    if answer := seeds.result.answer:  # so that differences within the model's error do not look large
        scale |= {"cmin": min(scale["cmin"], answer["low"]), "cmax": max(scale["cmax"], answer["high"])}
    shades = np.interp(seeds.values, (scale["cmin"], scale["cmax"]), (0, MAP_SHADES - 1)).round()
    traces: list[dict[str, Any]] = []
    for shade, colour in enumerate(sample_colorscale(scale["colorscale"], MAP_SHADES)):
        # One trace for each shade draws far faster than one for each seed. None parts the outlines.
        own = (corners[seed].tolist() for seed in np.flatnonzero(shades == shade))
        if path := [point for points in own for point in (*points, points[0], (None, None))]:
            x, y = map(list, zip(*path, strict=True))
            fill = {"fill": "toself", "fillcolor": colour, "line": {"width": 0.5, "color": INK}}
            traces.append({"mode": "lines", "x": x, "y": y, "hoverinfo": "skip"} | fill)

    x, y = np.array([points.mean(axis=0) for points in corners]).round(1).T.tolist()
    texts = [f"{value:.{analyte.decimals}f}" for value in seeds.values]
    centres = {
        "mode": "markers+text" if len(texts) <= MAX_SEEDS_LABELLED else "markers",
        "x": x,
        "y": y,
        "text": texts,
        "textfont": {"size": 11, "color": ["#fff" if shade < MAP_SHADES / 2 else "#000" for shade in shades]},
        "hovertext": [_("Seed %d") % number for number in range(1, len(texts) + 1)],
        "hovertemplate": "%{hovertext}: %{text}<extra></extra>",
        "marker": {"size": 1} | scale,
    }
    return make_figure(
        [*traces, centres],
        height=420,
        showlegend=False,
        xaxis={"visible": False},
        yaxis={"visible": False, "autorange": "reversed", "scaleanchor": "x"},
    )


def control_chart(target: TargetHealth) -> Figure:
    """Plot each check's error with warning and action lines; for classes, the error rate."""
    record = target.record
    if not record.calibration:
        calls = record.numbers("calls")
        allowed = _series(target, 100 * record.numbers("tolerated"), _("Expected from validation"))
        allowed |= {
            "mode": "markers",
            "marker": {"symbol": "line-ew-open", "color": WARNING_COLOUR, "size": 10},
        }
        found = _series(target, 100 * record.numbers("wrong") / calls, _("Found"))
        return _figure([found, allowed], _("Wrong predictions (%)"), [], rangemode="tozero")
    sep = record.sep
    lines = [_line(0, INK, "solid")]
    for side in (1, -1):
        lines += [
            _line(side * WARNING_SEP * sep, WARNING_COLOUR, "dash", _("warning")),
            _line(side * ACTION_SEP * sep, ACTION_COLOUR, "solid", _("action")),
        ]
    reach = 1.1 * max(ACTION_SEP * sep * 1.1, *abs(record.errors[-MAX_CHECKS_SHOWN:]))
    title = _("Measured − predicted") + (f" ({target.unit})" if target.unit else "")
    return _figure([_series(target, record.errors, target.name)], title, lines, range=[-reach, reach])


def cusum_chart(target: TargetHealth) -> Figure:
    """Plot the CUSUM as a percentage of the limit at which the model is suspended."""
    shares = [100 * evidence for evidence in target.cusum]
    limit = _line(100, ACTION_COLOUR, "solid", _("model is suspended"))
    top = 1.15 * max([100, *shares[-MAX_CHECKS_SHOWN:]])
    return _figure([_series(target, shares, "CUSUM")], _("CUSUM (% of its limit)"), [limit], range=[-5, top])


def _series(target: TargetHealth, values: Any, name: str) -> dict[str, Any]:
    """Return a trace of `values`, whose last entry belongs to the target's latest check."""
    start = target.n - len(values[-MAX_CHECKS_SHOWN:])
    return {
        "name": escape_label(name),
        "mode": "lines+markers",
        "line": {"width": 1},
        "cliponaxis": False,
        "marker": {"size": 6},
        "x": list(range(start + 1, target.n + 1)),
        "y": [round(float(value), 4) for value in values[-MAX_CHECKS_SHOWN:]],
        "text": [escape_label(code) for code in target.record.columns["sample__code"][start:]],
        "customdata": [reverse("sample-detail", args=[pk]) for pk in target.record.columns["sample"][start:]],
        "hovertemplate": "%{text}: %{y:.3g}<extra></extra>",
    }


def _line(y: float, colour: str, dash: str, label: str = "") -> dict[str, Any]:
    return {
        "type": "line",
        "xref": "paper",
        "x0": 0,
        "x1": 1,
        "y0": y,
        "y1": y,
        "line": {"color": colour, "dash": dash, "width": 1},
        "label": {"text": label, "textposition": "end", "font": {"size": 10}},
    }


def _figure(traces: list[dict[str, Any]], title: str, lines: list[dict[str, Any]], **yaxis: Any) -> Figure:
    layout: dict[str, Any] = {
        "shapes": lines,
        "xaxis": {"dtick": 1} if len(traces[0]["x"]) < 10 else {},
        "yaxis": yaxis,
    }
    return make_figure(traces, x=_("Checked samples, in order"), y=title, height=250, **layout)
