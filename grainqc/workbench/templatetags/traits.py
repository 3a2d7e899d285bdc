"""The template tag that shows a sample's traits, for any pipeline's template."""

from typing import Any

from django import template

from analysis.pipeline import Pipeline
from grainqc.results.selectors.traits import SampleTraits

register = template.Library()


@register.inclusion_tag("workbench/traits.html")
def trait_tiles(traits: SampleTraits, pipeline: Pipeline) -> dict[str, Any]:
    """Show the pipeline's main traits as tiles, the others in a table, and each remark once."""
    results = [result for result in traits.results.values() if result.trait in pipeline.traits]
    headlines = [result for result in results if result.trait.headline]
    remarks: dict[str, list[str]] = {}
    for result in headlines:
        for remark in filter(None, (result.measured.missing_reason, result.measured.note)):
            remarks.setdefault(remark, []).append(result.trait.name)
    return {"results": results, "headlines": headlines, "remarks": remarks}
