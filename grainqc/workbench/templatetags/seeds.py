"""The template tag that draws the map of a cube's seeds."""

from typing import Any

from django import template
from django.http import HttpRequest

from grainqc.captures.models import Capture
from grainqc.results.charts import seed_map_chart
from grainqc.results.selectors.seed_predictions import seed_outlines, seed_predictions

register = template.Library()


@register.inclusion_tag("results/seed_map.html")
def seed_map(request: HttpRequest, capture: Capture) -> dict[str, Any]:
    """Draw the seeds' values for the `target` in the query string, or else for the first one."""
    if not (found := seed_predictions(capture)):
        return {}
    shown = next((one for one in found if one.result.analyte.key == request.GET.get("target")), found[0])
    return {
        "capture": capture,
        "analytes": [one.result.analyte for one in found],
        "result": shown.result,
        "low": min(shown.values),
        "high": max(shown.values),
        "chart": seed_map_chart(shown, seed_outlines(capture)),
    }
