"""The results of each lot's deciding sample, as columns for the list of lots and its export."""

from collections.abc import Sequence
from typing import Any

from django.db.models import F, Q
from django.utils.translation import gettext as _

from grainqc.common.bulk import batches
from grainqc.results_table.models import Part
from grainqc.results_table.selectors.columns import Column
from grainqc.results_table.selectors.rows import Row
from grainqc.results_table.tables import EXPORT_WAIT_S, fresh_results
from grainqc.samples.models import Sample

MAX_LISTED_RESULTS = 2  # more would not fit beside the other columns


def lot_result_columns(lot_ids: Sequence[int], exporting: bool) -> list[tuple[str, dict[int, Any]]]:
    """Return each column's heading, and its values by lot. The page has only the commonest numbers."""
    sample_ids = _governing_sample_ids(lot_ids)
    if exporting:
        columns, rows = fresh_results(sample_ids, seconds=EXPORT_WAIT_S)
        values = [(one.heading, {row.lot_id or 0: row.value(one) for row in rows}) for one in columns]
        notes = (_("Notes on results"), {row.lot_id or 0: row.notes(columns) for row in rows})
        return [*values, notes] if len(columns) > 1 else []
    columns, rows = fresh_results(sample_ids, [Part.LAB, Part.PREDICTED])
    shown = [one for one in columns if one.main and one.is_number]
    commonest = sorted(shown, key=lambda one: -sum(one.cell_key in row.cells for row in rows))
    return [
        (one.heading, {row.lot_id or 0: _formatted(row, one) for row in rows})
        for one in shown
        if one in commonest[:MAX_LISTED_RESULTS]
    ]


def _formatted(row: Row, column: Column) -> str | None:
    cell = row.cells.get(column.cell_key)
    return column.format(cell.number) if cell and cell.number is not None else None


def _governing_sample_ids(lot_ids: Sequence[int]) -> list[int]:
    """Like `governing_sample`, for many lots."""
    chosen = Q(lot__standing__sample=None) | Q(lot__standing__sample=F("pk"))
    samples = Sample.objects.filter(chosen, archived=False).order_by("-id").values_list("lot", "pk")
    return list({lot: pk for ids in batches(lot_ids) for lot, pk in samples.filter(lot__in=ids)}.values())
