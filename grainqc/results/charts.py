"""The contamination chart of a sample, and the control and CUSUM charts of a model."""

from typing import Any

from django.urls import reverse
from django.utils.translation import gettext as _

from analysis.learning.monitoring import ACTION_SEP, WARNING_SEP
from grainqc.common.charts import COLOURS, INK, Figure, escape_label, make_figure
from grainqc.results.selectors.contamination import ContaminationRow, assessed_defect_rows
from grainqc.results.selectors.monitoring import TargetHealth

MAX_CHECKS_SHOWN = 200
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


def control_chart(target: TargetHealth) -> Figure:
    """Plot each check's error with warning and action lines; for classes, the error rate."""
    record = target.record
    if not record.calibration:
        calls = record.numbers("calls")
        allowed = _series(target, 100 * record.numbers("tolerated"), _("Allowed by validation"))
        allowed |= {
            "mode": "markers",
            "marker": {"symbol": "line-ew-open", "color": WARNING_COLOUR, "size": 10},
        }
        found = _series(target, 100 * record.numbers("wrong") / calls, _("Found"))
        return _figure([found, allowed], _("Wrong calls (%)"), [], rangemode="tozero")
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
    limit = _line(100, ACTION_COLOUR, "solid", _("suspends"))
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
