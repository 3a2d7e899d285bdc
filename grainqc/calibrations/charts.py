"""A model's figures, as charts."""

from collections.abc import Sequence

from analysis.learning.report import Importance
from grainqc.common.charts import Figure, figure, text

MOST_IMPORTANT = 15


def importance_chart(importance: Sequence[Importance]) -> Figure:
    leading = importance[:MOST_IMPORTANT][::-1]
    bars = {
        "type": "bar",
        "orientation": "h",
        "y": [text(entry["column"]) for entry in leading],
        "x": [entry["value"] for entry in leading],
        "error_x": {"array": [entry["spread"] for entry in leading], "thickness": 1, "width": 2},
        "hovertemplate": "%{y}: %{x:.3f}<extra></extra>",
    }
    return figure(
        [bars],
        x="Rise in held-out loss when shuffled",
        height=80 + 22 * len(leading),
        yaxis={"type": "category"},
    )
