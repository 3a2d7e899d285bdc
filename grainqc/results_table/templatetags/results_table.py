"""The results of a lot's samples, for the lot's page."""

from typing import Any

from django import template

from grainqc.results_table.rendering import sample_rows
from grainqc.results_table.tables import fresh_results
from grainqc.samples.models import Lot

MAX_SAMPLES = 20

register = template.Library()


@register.inclusion_tag("results_table/lot_results.html")
def lot_results(lot: Lot) -> dict[str, Any]:
    ids = lot.samples.filter(archived=False).order_by("id").values_list("pk", flat=True)
    columns, rows = fresh_results(list(ids[:MAX_SAMPLES]))
    main = [column for column in columns if column.main]
    return {"lot": lot, "headings": [{"column": column} for column in main], **sample_rows(rows, main)}
