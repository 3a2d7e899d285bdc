"""Charts of a model: predicted against measured, scores, misclassifications, importance and SHAP."""

from collections import Counter, defaultdict
from collections.abc import Container, Mapping, Sequence
from itertools import cycle
from typing import Any

from django.utils.translation import gettext as _

from analysis.learning.metrics import round_significant
from analysis.learning.pca import Scores
from analysis.learning.report import (
    HeldOutPrediction,
    Ranking,
    RegressionFigures,
    SetFigures,
    ShapSummary,
    column_title,
)
from grainqc.calibrations.models import ModelVersion, TrainingRun
from grainqc.calibrations.selectors.scores import Colouring
from grainqc.calibrations.selectors.validation import SET_LABELS, DatasetRow, dataset_rows, set_figures
from grainqc.common.charts import COLOURS, GREY, INK, Figure, colour_scale, escape_label, make_figure

MARKERS: dict[str, dict[str, Any]] = {
    "training": {"symbol": "circle-open", "color": GREY},
    "validation": {"symbol": "square", "color": COLOURS[0]},
    "test": {"symbol": "triangle-up", "color": COLOURS[1], "size": 9},
    "cross_validation": {"symbol": "circle", "color": COLOURS[0], "opacity": 0.75},
}
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "triangle-down", "x")
MAX_HEATMAP_SAMPLES = 50

MAX_IMPORTANCE_BARS = 12

SWARM_BINS = 50


def fit_charts(version: ModelVersion, figures: RegressionFigures) -> dict[str, Figure]:
    """Return the predicted-against-measured chart and the residual chart. Points link to samples."""
    sets = set_figures(figures)
    slips = version.report.get("slips", ())
    suspects = {slip["row"] for slip in slips if slip["target"] in ("", figures["target"])}
    rows = dataset_rows(version.origin.run, (row for one in sets.values() for row in one["rows"]))
    what = f"{figures['target']} ({figures['unit']})" if figures["unit"] else figures["target"]
    measured, predicted = _("Measured %s") % what, _("Predicted %s") % what

    held_out = sets.pop("cross_validation")
    split = [_scatter_trace(name, one, one["measured"], one["predicted"], rows) for name, one in sets.items()]
    split += _suspect_rings(
        [(one["rows"], one["measured"], one["predicted"]) for one in sets.values()], suspects
    )
    ends = min(held_out["measured"]), max(held_out["measured"])
    identity = {"type": "line", "x0": ends[0], "y0": ends[0], "x1": ends[1], "y1": ends[1]}

    errors = [round(m - p, 6) for m, p in zip(held_out["measured"], held_out["predicted"], strict=True)]
    residuals = _scatter_trace("cross_validation", held_out, held_out["predicted"], errors, rows)
    rings = _suspect_rings([(held_out["rows"], held_out["predicted"], errors)], suspects)
    levels = [
        {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": y, "y1": y}
        | _line_style("dot" if y else "solid")
        for y in (0, 2 * figures["secv"], -2 * figures["secv"])
    ]
    return {
        "agreement": make_figure(
            split, x=measured, y=predicted, height=320, shapes=[identity | _line_style("solid")]
        ),
        "residuals": make_figure(
            [residuals, *rings],
            x=predicted,
            y=_("Measured − predicted"),
            height=320,
            shapes=levels,
            showlegend=True,
        ),
    }


def _scatter_trace(
    name: str, figures: SetFigures, x: Sequence[float], y: Sequence[float], rows: Mapping[int, DatasetRow]
) -> dict[str, Any]:
    return {
        "mode": "markers",
        "name": f"{SET_LABELS[name]}, n = {figures['n']}",
        "x": x,
        "y": y,
        "text": [escape_label(rows[row].name) for row in figures["rows"]],
        "customdata": [rows[row].url for row in figures["rows"]],
        "marker": {"size": 7} | MARKERS[name],
        "hovertemplate": "%{text}: %{x:.4g}, %{y:.4g}<extra></extra>",
    }


def _suspect_rings(
    series: Sequence[tuple[list[int], list[float], list[float]]], suspects: Container[int]
) -> list[dict[str, Any]]:
    """Return a trace that rings the suspect points, if there are any. A series is its rows, x and y."""
    points = [(x, y) for one in series for row, x, y in zip(*one, strict=True) if row in suspects]
    rings = {
        "mode": "markers",
        "name": _("Suspect"),
        "x": [x for x, _y in points],
        "y": [y for _x, y in points],
        "marker": {"symbol": "circle-open", "size": 16, "color": COLOURS[8], "line": {"width": 1.5}},
        "hoverinfo": "skip",
    }
    return [rings] if points else []


def score_chart(
    scores: Scores, components: tuple[int, int], samples: Sequence[DatasetRow], colouring: Colouring
) -> Figure:
    """Plot two principal components, numbered from 1. Each name has its own colour and symbol."""
    x, y = (round_significant(scores.values[:, number - 1], 5) for number in components)
    values: list[Any] = colouring.values

    def trace(name: str, places: list[int], **marker: Any) -> dict[str, Any]:
        shown = ["–" if values[place] is None else values[place] for place in places]
        return {
            "mode": "markers",
            "name": f"{escape_label(name)}, n = {len(places)}",
            "x": [x[place] for place in places],
            "y": [y[place] for place in places],
            "text": [
                escape_label(f"{samples[place].name}: {value if isinstance(value, str) else f'{value:g}'}")
                for place, value in zip(places, shown, strict=True)
            ],
            "customdata": [samples[place].url for place in places],
            "marker": {"size": 8, "opacity": 0.85} | marker,
            "hovertemplate": "%{text}<extra></extra>",
        }

    places: dict[Any, list[int]] = defaultdict(list)
    for place, value in enumerate(values):
        places[value].append(place)
    unknown = places.pop(None, [])
    if colouring.continuous:
        known = [place for own in places.values() for place in own]
        colours = colour_scale([values[place] for place in known], colouring.label)
        traces = [trace(colouring.label, known, **colours) | {"showlegend": False}] if known else []
    else:
        by_size = sorted(places, key=lambda name: -len(places[name]))
        named = sorted(by_size[: len(COLOURS)])
        traces = [
            trace(name, places[name], color=colour, symbol=symbol)
            for name, colour, symbol in zip(named, COLOURS, cycle(SYMBOLS), strict=False)
        ]
        if others := [place for name in by_size[len(COLOURS) :] for place in places[name]]:
            traces.insert(0, trace(_("Others"), others, color=GREY, size=6))
    if unknown:
        traces.insert(0, trace(_("Not given"), unknown, color=GREY, symbol="circle-open"))
    x_title, y_title = (f"PC{number} ({scores.explained[number - 1]:.1%})" for number in components)
    return make_figure(traces, x=x_title, y=y_title, height=480, showlegend=True)


def _line_style(dash: str) -> dict[str, Any]:
    return {"line": {"color": INK, "width": 1, "dash": dash}, "layer": "below"}


def misclassification_chart(
    run: TrainingRun | None, predictions: Mapping[str, Sequence[HeldOutPrediction]]
) -> Figure:
    """Return a heat map of wrong votes, recipes by samples, with the hardest sample first.

    `predictions` holds the held-out predictions of each recipe.
    """
    by_row: dict[int, dict[str, HeldOutPrediction]] = defaultdict(dict)
    for recipe, own in predictions.items():
        for cell in own:
            by_row[cell["row"]][recipe] = cell

    def ease(row: int) -> tuple[int, float]:
        own = by_row[row].values()
        return sum(cell["called"] == cell["true"] for cell in own), sum(cell["share"] for cell in own)

    rows = dataset_rows(run, sorted(by_row, key=ease)[:MAX_HEATMAP_SAMPLES])
    grid = [[by_row[row].get(recipe) for row in rows] for recipe in predictions]
    heat = {
        "type": "heatmap",
        "x": [
            escape_label(f"{one.name} ({next(iter(by_row[row].values()))['true']})")
            for row, one in rows.items()
        ],
        "y": [escape_label(recipe) for recipe in predictions],
        "z": [[cell and round(100 - 100 * cell["share"]) for cell in line] for line in grid],
        "text": [[_mistake_symbol(cell) if cell else "" for cell in line] for line in grid],
        "customdata": [[one.url for one in rows.values()]] * len(grid),
        "texttemplate": "%{text}",
        "textfont": {"size": 15, "color": INK},
        "hovertemplate": "%{x}, %{y}: %{z}%<extra></extra>",
        "colorscale": [[0, "#eef2f1"], [1, "#f08a3c"]],
        "colorbar": {
            "title": {"text": _("Wrong<br>votes (%)"), "font": {"size": 11}},
            "thickness": 10,
        },
        "zmin": 0,
        "zmax": 100,
        "xgap": 2,
        "ygap": 2,
    }
    axis = {"type": "category", "showgrid": False, "dtick": 1}
    height = 170 + 22 * max(len(grid), 3)
    return make_figure(
        [heat], height=height, xaxis=axis | {"tickangle": -60}, yaxis=axis | {"autorange": "reversed"}
    )


def _mistake_symbol(prediction: HeldOutPrediction) -> str:
    return "" if prediction["called"] == prediction["true"] else "?" if prediction["called"] is None else "✕"


def importance_chart(version: ModelVersion) -> Figure | None:
    """Return a bar chart of permutation importance, or None if the report has none."""
    if not (leading := version.report["importance"][:MAX_IMPORTANCE_BARS][::-1]):
        return None
    bars = {
        "type": "bar",
        "orientation": "h",
        "y": [escape_label(column_title(version.pipeline_spec.titles, entry["column"])) for entry in leading],
        "x": [entry["value"] for entry in leading],
        "error_x": {"array": [entry["spread"] for entry in leading], "thickness": 1, "width": 2},
        "hovertemplate": "%{y}: %{x:.3f}<extra></extra>",
    }
    return make_figure(
        [bars],
        x=_("Rise in log loss"),
        height=80 + 22 * len(leading),
        yaxis={"type": "category"},
    )


def shap_spectrum_chart(shap: ShapSummary, rankings: dict[str, Ranking], unit: str) -> Figure:
    """Plot mean |SHAP| over the mean spectrum. `rankings` is by recipe; the first is drawn as bars."""
    nm = shap["wavelengths_nm"]
    steps = {"mode": "lines", "line": {"width": 1.3, "shape": "hvh", "color": COLOURS[1]}}
    styles: list[dict[str, Any]] = [{"type": "bar"}, steps]
    traces = [
        {
            "name": escape_label(recipe),
            "x": nm,
            "y": ranking["mean_abs"],
            "hovertemplate": "%{x} nm: %{y:.3g}",
        }
        | style
        for (recipe, ranking), style in zip(rankings.items(), styles, strict=False)
    ]
    spectrum = {
        "name": _("Mean spectrum"),
        "x": nm,
        "y": shap["mean_spectrum"],
        "yaxis": "y2",
        "hoverinfo": "skip",
        "line": {"color": INK, "width": 1.3, "dash": "dot"},
    }
    right = {"overlaying": "y", "side": "right", "showgrid": False, "zeroline": False, "automargin": True}
    return make_figure(
        [*traces, spectrum],
        x=_("Wavelength (nm)"),
        y=_("Mean |SHAP| %s") % (unit and f"({unit})"),
        yaxis2=right | {"title": {"text": _("Mean spectrum")}, "tickmode": "auto"},
        bargap=0,
    )


def beeswarm_chart(ranking: Ranking, unit: str) -> Figure:
    top = ranking["top"]
    bin_width = 2 * max(abs(value) for band in top for value in band["values"]) / SWARM_BINS or 1
    points = {
        "mode": "markers",
        "x": [value for band in top for value in band["values"]],
        "y": [
            rank + shift
            for rank, band in enumerate(top)
            for shift in _swarm_offsets(band["values"], bin_width)
        ],
        "hovertemplate": "%{x:.3g}<extra></extra>",
        "marker": {
            "size": 4.5,
            "color": [level for band in top for level in band["levels"]],
            "colorscale": [[0, "#56b4e9"], [0.5, "#6b4c9a"], [1, "#8f1402"]],  # darker as it rises
            "colorbar": {
                "title": {"text": _("Spectrum at this wavelength"), "side": "right"},
                "tickvals": [0, 1],
                "ticktext": [_("low"), _("high")],
                "thickness": 8,
                "outlinewidth": 0,
            },
        },
    }
    bands = {
        "tickvals": list(range(len(top))),
        "ticktext": [f"{band['wavelength_nm']:.1f} nm" for band in top],
        "range": [len(top) - 0.4, -0.6],
    }
    title = f"SHAP ({unit})" if unit else "SHAP"
    return make_figure([points], x=title, height=90 + 26 * len(top), xaxis={"zeroline": True}, yaxis=bands)


def _swarm_offsets(values: list[float], bin_width: float) -> list[float]:
    """Return each point's vertical offset, so that similar values stack on both sides of the line."""
    piled: Counter[int] = Counter()
    places = []
    for value in values:
        piled[column := round(value / bin_width)] += 1
        places.append(piled[column] // 2 * (-1) ** piled[column])
    step = min(0.12, 0.4 / max(*map(abs, places), 1))
    return [round(place * step, 3) for place in places]
