"""How a model's answers compare with the lab's. Each point leads to its sample."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from analysis.learning.report import HeldOutCall, RegressionFigures, SetFigures
from grainqc.calibrations.models import TrainingRun
from grainqc.calibrations.rows import Row, named_rows
from grainqc.common.charts import COLOURS, INK, Figure, figure, text

SETS = {
    "training": gettext_lazy("Training"),
    "validation": gettext_lazy("Validation"),
    "test": gettext_lazy("Test"),
    "cross_validation": gettext_lazy("Cross-validation"),
}
MARKERS: dict[str, dict[str, Any]] = {
    "training": {"symbol": "circle-open", "color": "#8a9499"},
    "validation": {"symbol": "square", "color": COLOURS[0]},
    "test": {"symbol": "triangle-up", "color": COLOURS[1], "size": 9},
    "cross_validation": {"symbol": "circle", "color": COLOURS[0], "opacity": 0.75},
}
HARDEST_SAMPLES = 50


def fit_charts(run: TrainingRun | None, figures: RegressionFigures) -> dict[str, Figure]:
    """Return the predicted-against-measured chart and the residual chart. Points link to samples."""
    sets: dict[str, SetFigures] = {name: figures[name] for name in SETS}  # type: ignore[literal-required]
    rows = named_rows(run, (row for one in sets.values() for row in one["rows"]))
    what = f"{figures['target']} ({figures['unit']})" if figures["unit"] else figures["target"]
    measured, predicted = _("Measured %s") % what, _("Predicted %s") % what

    held_out = sets.pop("cross_validation")
    split = [_points(name, one, one["measured"], one["predicted"], rows) for name, one in sets.items()]
    ends = min(held_out["measured"]), max(held_out["measured"])
    identity = {"type": "line", "x0": ends[0], "y0": ends[0], "x1": ends[1], "y1": ends[1]}

    errors = [round(m - p, 6) for m, p in zip(held_out["measured"], held_out["predicted"], strict=True)]
    residuals = _points("cross_validation", held_out, held_out["predicted"], errors, rows)
    levels = [
        {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": y, "y1": y} | _rule("dot" if y else "solid")
        for y in (0, 2 * figures["secv"], -2 * figures["secv"])
    ]
    return {
        "agreement": figure(split, x=measured, y=predicted, height=320, shapes=[identity | _rule("solid")]),
        "residuals": figure(
            [residuals], x=predicted, y=_("Measured − predicted"), height=320, shapes=levels, showlegend=True
        ),
    }


def _points(
    name: str, figures: SetFigures, x: Sequence[float], y: Sequence[float], rows: Mapping[int, Row]
) -> dict[str, Any]:
    return {
        "mode": "markers",
        "name": f"{SETS[name]}, n = {figures['n']}",
        "x": x,
        "y": y,
        "text": [text(rows[row].name) for row in figures["rows"]],
        "customdata": [rows[row].url for row in figures["rows"]],
        "marker": {"size": 7} | MARKERS[name],
        "hovertemplate": "%{text}: %{x:.4g}, %{y:.4g}<extra></extra>",
    }


def _rule(dash: str) -> dict[str, Any]:
    return {"line": {"color": INK, "width": 1, "dash": dash}, "layer": "below"}


def mistakes_chart(run: TrainingRun | None, predictions: Mapping[str, Sequence[HeldOutCall]]) -> Figure:
    """Return a heat map of wrong votes, recipes by samples, with the hardest sample first.

    `predictions` holds the held-out predictions of each recipe.
    """
    by_row: dict[int, dict[str, HeldOutCall]] = defaultdict(dict)
    for recipe, own in predictions.items():
        for cell in own:
            by_row[cell["row"]][recipe] = cell

    def ease(row: int) -> tuple[int, float]:
        own = by_row[row].values()
        return sum(cell["called"] == cell["true"] for cell in own), sum(cell["share"] for cell in own)

    rows = named_rows(run, sorted(by_row, key=ease)[:HARDEST_SAMPLES])
    grid = [[by_row[row].get(recipe) for row in rows] for recipe in predictions]
    heat = {
        "type": "heatmap",
        "x": [text(f"{one.name} ({next(iter(by_row[row].values()))['true']})") for row, one in rows.items()],
        "y": [text(recipe) for recipe in predictions],
        "z": [[cell and round(100 - 100 * cell["share"]) for cell in line] for line in grid],
        "text": [[_mark(cell) if cell else "" for cell in line] for line in grid],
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
    return figure(
        [heat], height=height, xaxis=axis | {"tickangle": -60}, yaxis=axis | {"autorange": "reversed"}
    )


def _mark(prediction: HeldOutCall) -> str:
    return "" if prediction["called"] == prediction["true"] else "?" if prediction["called"] is None else "✕"
