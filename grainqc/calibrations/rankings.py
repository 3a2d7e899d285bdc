"""Which wavelengths a calibration relies on."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from django.http import FileResponse
from django.utils.translation import gettext as _

from analysis.learning.explanation.ranking import jaccard
from analysis.learning.report import Ranking, ShapSummary
from grainqc.calibrations.models import ModelVersion
from grainqc.common.charts import COLOURS, INK, Figure, figure, text
from grainqc.common.errors import ConflictError
from grainqc.common.exports import download_records

MULTI = "-multi"  # a multi-task recipe is named after its single-task form, plus this
SWARM_BINS = 50


@dataclass(frozen=True)
class Overlap:
    """How far a recipe's single-task and multi-task forms agree on one target's top wavelengths."""

    recipe: str
    target: str
    jaccard: float
    shared_nm: list[float]


def overlaps(versions: Iterable[ModelVersion]) -> Iterator[Overlap]:
    ranked = {one.recipe: one.report["shap"]["targets"] for one in versions if "shap" in one.report}
    for recipe, rankings in ranked.items():
        for single, multi in zip(rankings, ranked.get(recipe + MULTI, ()), strict=False):
            ours, theirs = ({band["wavelength_nm"] for band in one["top"]} for one in (single, multi))
            yield Overlap(recipe, single["target"], jaccard(ours, theirs), sorted(ours & theirs))


def counterpart_of(version: ModelVersion) -> ModelVersion | None:
    """Return the multi-task model from the same run as a single-task one, or the reverse."""
    name = version.recipe.removesuffix(MULTI) if version.recipe.endswith(MULTI) else version.recipe + MULTI
    return version.run.versions.filter(recipe=name).first() if version.run else None


def ranking_of(version: ModelVersion, target: str) -> Ranking:
    return next(ranking for ranking in version.report["shap"]["targets"] if ranking["target"] == target)


def ranking_records(version: ModelVersion) -> list[dict[str, object]]:
    """Return a record for every band of every target, the most important first.

    Only the top bands have figures for how their rank varied over refits.
    """
    if not (shap := version.report.get("shap")):
        raise ConflictError(_("%s is no calibration, so it ranks no wavelengths.") % version)
    records = []
    for ranking in shap["targets"]:
        top = {band["wavelength_nm"]: band for band in ranking["top"]}
        importance = dict(zip(shap["wavelengths_nm"], ranking["mean_abs"], strict=True))
        order = dict.fromkeys([*top, *sorted(importance, key=lambda nm: -importance[nm])])
        records += [
            {"target": ranking["target"], "rank": rank, "wavelength_nm": nm, "mean_abs_shap": importance[nm]}
            | {name: top.get(nm, {}).get(name) for name in ("best_rank", "worst_rank", "refits_in_top")}
            | {"refits": shap["refits"], "simulated": version.simulated}
            for rank, nm in enumerate(order, start=1)
        ]
    return records


def ranking_download(version: ModelVersion, file_format: str) -> FileResponse:
    return download_records(f"{version} wavelengths", file_format, ranking_records(version))


def spectrum_chart(shap: ShapSummary, rankings: dict[str, Ranking], unit: str) -> Figure:
    """Plot mean |SHAP| over the mean spectrum. `rankings` is by recipe; the first is drawn as bars."""
    nm = shap["wavelengths_nm"]
    steps = {"mode": "lines", "line": {"width": 1.3, "shape": "hvh", "color": COLOURS[1]}}
    styles: list[dict[str, Any]] = [{"type": "bar"}, steps]
    traces = [
        {"name": text(recipe), "x": nm, "y": ranking["mean_abs"], "hovertemplate": "%{x} nm: %{y:.3g}"}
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
    return figure(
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
        "y": [rank + shift for rank, band in enumerate(top) for shift in _swarm(band["values"], bin_width)],
        "hovertemplate": "%{x:.3g}<extra></extra>",
        "marker": {
            "size": 4.5,
            "color": [level for band in top for level in band["levels"]],
            "colorscale": [[0, "#56b4e9"], [0.5, "#6b4c9a"], [1, "#8f1402"]],  # darker as it rises
            "colorbar": {
                "title": {"text": _("The spectrum at this band"), "side": "right"},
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
    return figure([points], x=title, height=90 + 26 * len(top), xaxis={"zeroline": True}, yaxis=bands)


def _swarm(values: list[float], bin_width: float) -> list[float]:
    """Return each point's vertical offset, so that similar values stack on both sides of the line."""
    piled: Counter[int] = Counter()
    places = []
    for value in values:
        piled[column := round(value / bin_width)] += 1
        places.append(piled[column] // 2 * (-1) ** piled[column])
    step = min(0.12, 0.4 / max(*map(abs, places), 1))
    return [round(place * step, 3) for place in places]
