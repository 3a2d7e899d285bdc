"""Charts of the results table: a trend, a histogram, and one column against another."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any, NamedTuple

import numpy as np
from django.db.models import QuerySet
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from analysis.learning.splits import evenly_spaced_indices
from grainqc.common.charts import COLOURS, INK, Figure, escape_label, make_figure
from grainqc.results_table.selectors.columns import Column
from grainqc.results_table.selectors.rows import column_numbers, detail_values
from grainqc.samples.models import Sample
from grainqc.samples.selectors import group_names

MAX_POINTS = 3000
MAX_BINS = 60
MAX_DAILY_MEANS = 90  # days; a longer trend has weekly means
HEIGHT = 440
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "x")


class Chart(NamedTuple):
    figure: Figure
    caption: str


class Points:
    """The samples that have a number in each of some columns, in the order of their ids."""

    def __init__(
        self, samples: QuerySet[Sample], columns: Sequence[Column], received: Column, colour: Column | None
    ) -> None:
        numbers = [column_numbers(samples, column) for column in columns]
        details = detail_values(samples, [received, colour or received], "code")
        rows = sorted(row for row in details if all(row[0] in known for known in numbers))
        self.ids, self.codes, self.days = ([row[place] for row in rows] for place in range(3))
        self.values = [np.array([known[pk] for pk in self.ids]) for known in numbers]
        names, index = group_names([row[3] if colour else None for row in rows])
        self.names = [name or _("Not given") for name in names]
        if len(names) > len(COLOURS):
            self.names[len(COLOURS) - 1 :] = [_("Others")]
        self.group = np.minimum(np.array(index, np.intp), len(COLOURS) - 1)
        self.coloured = bool(colour)

    def __len__(self) -> int:
        return len(self.ids)

    def markers(self, x: Sequence[Any], y: Sequence[float]) -> list[dict[str, Any]]:
        """Return a trace for each group, whose points lead to their samples."""
        drawn = np.asarray(evenly_spaced_indices(len(self), MAX_POINTS))
        return [
            {
                "mode": "markers",
                "name": escape_label(name),
                "showlegend": self.coloured,
                "x": [x[i] for i in own],
                "y": [y[i] for i in own],
                "text": [escape_label(self.codes[i]) for i in own],
                "customdata": [reverse("sample-detail", args=[self.ids[i]]) for i in own],
                "marker": {"size": 7, "opacity": 0.7, "symbol": SYMBOLS[group % len(SYMBOLS)]},
                "hovertemplate": "%{text}<br>%{x}, %{y:.4g}<extra></extra>",
            }
            for group, name in enumerate(self.names)
            for own in [drawn[self.group[drawn] == group].tolist()]
        ]

    def count(self, all_drawn: bool = False) -> str:
        text = ngettext("%s sample.", "%s samples.", len(self)) % f"{len(self):,}"
        if all_drawn or len(self) <= MAX_POINTS:
            return text
        return f"{text} " + _("Only %s are drawn. The figures use all.") % f"{MAX_POINTS:,}"


def trend_chart(points: Points, column: Column) -> Chart:
    """Chart each sample on its day of receipt, with a line through the daily or weekly means."""
    (values,) = points.values
    weekly = max(points.days) - min(points.days) > timedelta(MAX_DAILY_MEANS)
    starts, index = np.unique_inverse([day.toordinal() - weekly * day.weekday() for day in points.days])
    line = {
        "mode": "lines+markers",
        "name": _("Weekly mean") if weekly else _("Daily mean"),
        "x": [date.fromordinal(start + 3 * weekly).isoformat() for start in starts.tolist()],
        "y": (np.bincount(index, values) / np.bincount(index)).tolist(),
        "line": {"color": INK, "width": 2},
        "marker": {"size": 4},
    }
    traces = [*points.markers([day.isoformat() for day in points.days], values.tolist()), line]
    axis: dict[str, Any] = {"type": "date", "tickformat": "%Y-%m-%d"}
    if len(starts) < 7 and not weekly and max(starts) - min(starts) < 7:  # or ticks fall between the days
        first = min(points.days)
        axis |= {
            "dtick": 86_400_000,
            "range": [str(first - timedelta(1)), str(max(points.days) + timedelta(1))],
        }
    figure = make_figure(
        traces, x=_("Received"), y=column.heading, height=HEIGHT, showlegend=True, xaxis=axis
    )
    return Chart(figure, f"{points.count()} {_summary(values, column)}")


def histogram_chart(points: Points, column: Column) -> Chart:
    (values,) = points.values
    edges = np.histogram_bin_edges(values, min(int(np.ceil(np.sqrt(len(values)))), MAX_BINS))
    bars = [
        {
            "type": "bar",
            "name": escape_label(name),
            "showlegend": points.coloured,
            "x": ((edges[:-1] + edges[1:]) / 2).tolist(),
            "y": np.histogram(values[points.group == group], edges)[0].tolist(),
        }
        for group, name in enumerate(points.names)
    ]
    figure = make_figure(bars, x=column.heading, y=_("Samples"), height=HEIGHT, barmode="stack", bargap=0.06)
    return Chart(figure, f"{points.count(all_drawn=True)} {_summary(values, column)}")


def scatter_chart(points: Points, x: Column, y: Column) -> Chart:
    """Chart `y` against `x`. A prediction against its lab value gets the line on which both agree."""
    across, up = points.values
    traces, caption = points.markers(across.tolist(), up.tolist()), points.count()
    if x.predicted != y.predicted and x.name == y.name:
        ends = [float(np.min(points.values)), float(np.max(points.values))]
        line = {"color": INK, "width": 1, "dash": "dash"}
        traces.append({"mode": "lines", "name": "1:1", "x": ends, "y": ends, "line": line})
    if len(points) > 2 and np.ptp(across) and np.ptp(up):
        caption += " " + _("Correlation r = %.2f.") % np.corrcoef(across, up)[0, 1]
    return Chart(make_figure(traces, x=x.heading, y=y.heading, height=HEIGHT), caption)


def _summary(values: np.ndarray, column: Column) -> str:
    figures = {
        "mean": column.format(values.mean(), 1),
        "sd": column.format(values.std(ddof=1), 1) if len(values) > 1 else "–",
        "lowest": column.format(values.min()),
        "highest": column.format(values.max()),
    }
    return _("Mean %(mean)s, standard deviation %(sd)s, from %(lowest)s to %(highest)s.") % figures
