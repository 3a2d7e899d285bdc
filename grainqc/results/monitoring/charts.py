"""The control chart, and the CUSUM's way towards its limit."""

from typing import Any

from django.urls import reverse
from django.utils.translation import gettext as _

from analysis.learning.monitoring.control import ACTION_SEP, WARNING_SEP
from grainqc.common.charts import COLOURS, INK, Figure, figure, text
from grainqc.results.health import TargetHealth

SHOWN = 200
WARNING, ACTION = COLOURS[4], COLOURS[8]


def control_chart(target: TargetHealth) -> Figure:
    """Plot each check's error with warning and action lines; for classes, the error rate."""
    record = target.record
    if not record.calibration:
        calls = record.numbers("calls")
        allowed = _series(target, 100 * record.numbers("tolerated"), _("Allowed by validation"))
        allowed |= {"mode": "markers", "marker": {"symbol": "line-ew-open", "color": WARNING, "size": 10}}
        found = _series(target, 100 * record.numbers("wrong") / calls, _("Found"))
        return _figure([found, allowed], _("Wrong calls (%)"), [], rangemode="tozero")
    sep = record.sep
    lines = [_line(0, INK, "solid")]
    for side in (1, -1):
        lines += [
            _line(side * WARNING_SEP * sep, WARNING, "dash", _("warning")),
            _line(side * ACTION_SEP * sep, ACTION, "solid", _("action")),
        ]
    reach = 1.1 * max(ACTION_SEP * sep * 1.1, *abs(record.errors[-SHOWN:]))
    title = _("Measured − predicted") + (f" ({target.unit})" if target.unit else "")
    return _figure([_series(target, record.errors, target.name)], title, lines, range=[-reach, reach])


def cusum_chart(target: TargetHealth) -> Figure:
    """Plot the CUSUM as a percentage of the limit at which the model is suspended."""
    shares = [100 * evidence for evidence in target.cusum]
    limit = _line(100, ACTION, "solid", _("suspends"))
    top = 1.15 * max([100, *shares[-SHOWN:]])
    return _figure([_series(target, shares, "CUSUM")], _("CUSUM (% of its limit)"), [limit], range=[-5, top])


def _series(target: TargetHealth, values: Any, name: str) -> dict[str, Any]:
    """Return a trace of `values`, whose last entry belongs to the target's latest check."""
    start = target.n - len(values[-SHOWN:])
    return {
        "name": text(name),
        "mode": "lines+markers",
        "line": {"width": 1},
        "cliponaxis": False,
        "marker": {"size": 6},
        "x": list(range(start + 1, target.n + 1)),
        "y": [round(float(value), 4) for value in values[-SHOWN:]],
        "text": [text(code) for code in target.record.columns["sample__code"][start:]],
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
    return figure(traces, x=_("Checked samples, in order"), y=title, height=250, **layout)
