"""A model's figures, as charts."""

from django.utils.translation import gettext as _

from analysis.learning.titles import in_words
from grainqc.calibrations.models import ModelVersion
from grainqc.common.charts import Figure, figure, text

MOST_IMPORTANT = 12


def importance_chart(version: ModelVersion) -> Figure | None:
    """Return a bar chart of permutation importance, or None if the report has none."""
    if not (leading := version.report["importance"][:MOST_IMPORTANT][::-1]):
        return None
    bars = {
        "type": "bar",
        "orientation": "h",
        "y": [text(in_words(version.method.titles, entry["column"])) for entry in leading],
        "hovertext": [text(entry["column"]) for entry in leading],
        "x": [entry["value"] for entry in leading],
        "error_x": {"array": [entry["spread"] for entry in leading], "thickness": 1, "width": 2},
        "hovertemplate": "%{hovertext}: %{x:.3f}<extra></extra>",
    }
    return figure(
        [bars],
        x=_("Harm done by shuffling it (log loss)"),
        height=80 + 22 * len(leading),
        yaxis={"type": "category"},
    )
