"""The up-to-date results table, as the page, the API and the pages of lots read it."""

from collections.abc import Iterable, Sequence
from time import monotonic

from django.db.models import QuerySet
from django.utils.translation import ngettext

from grainqc.common.bulk import batches
from grainqc.common.errors import ConflictError
from grainqc.results_table.models import Part
from grainqc.results_table.selectors.columns import Column, all_columns, used_cell_keys
from grainqc.results_table.selectors.query import ResultsQuery
from grainqc.results_table.selectors.rows import Row, read_rows
from grainqc.results_table.services import refresh_cells
from grainqc.samples.models import Sample

PAGE_WAIT_S, EXPORT_WAIT_S = 2, 20
MAX_INSPECTED = 1000  # samples; of more, the columns of the whole lab are offered


class UpdatingError(ConflictError):
    """Too many samples are stale to refresh them during one request. An old value is never given out."""

    def __init__(self, count: int) -> None:
        message = ngettext(
            "The results of %s sample are being updated. Try again soon.",
            "The results of %s samples are being updated. Try again soon.",
            count,
        )
        super().__init__(message % f"{count:,}")
        self.count = count


class ResultsTable:
    """Reads the table for one request. It refreshes stale cells first, for `seconds` at most."""

    def __init__(self, query: ResultsQuery, seconds: float) -> None:
        self.query, self._deadline = query, monotonic() + seconds

    def require(self, parts: Iterable[Part], samples: QuerySet[Sample] | Sequence[int]) -> None:
        """Refresh these parts of these samples, or raise `UpdatingError`."""
        if stale := refresh_cells(parts, samples, self._deadline - monotonic()):
            raise UpdatingError(stale)

    def sorted_ids(self) -> QuerySet[Sample, int]:
        self.require(self.query.selecting_parts, self.query.candidates)
        return self.query.sorted_ids

    def samples(self, columns: Iterable[Column]) -> QuerySet[Sample]:
        """Return all the samples that pass the filters, once these columns of theirs are up to date."""
        self.require(self.query.selecting_parts, self.query.candidates)
        self.require(_parts(columns), self.query.samples)
        return self.query.samples

    def refresh_chosen(self, samples: QuerySet[Sample] | Sequence[int]) -> None:
        """Refresh what the chosen columns need or, if none were chosen, everything."""
        self.require(_parts(self.query.chosen) if self.query.chosen else Part, samples)

    def first_ids(self) -> list[int]:
        """Return the ids of some samples that pass the filters: one more than are ever inspected."""
        return list(self.query.samples.order_by().values_list("pk", flat=True)[: MAX_INSPECTED + 1])

    def filled_results(self, first_ids: Sequence[int] | None = None) -> list[Column]:
        """Return the result columns that have values: in these samples if they are few, else in the lab."""
        few = first_ids if first_ids and len(first_ids) <= MAX_INSPECTED else None
        used, crop = used_cell_keys(few), self.query.form.cleaned_data["crop"]
        columns = [column for column in self.query.all_columns.values() if column.cell_key in used]
        return [c for c in columns if not crop or c.crop_id in (None, crop.pk)]

    @property
    def details(self) -> list[Column]:
        return [column for column in self.query.all_columns.values() if not column.is_result]


def fresh_results(
    sample_ids: Sequence[int], parts: Sequence[Part] = tuple(Part), seconds: float = float("inf")
) -> tuple[list[Column], list[Row]]:
    """Return `sample` and the columns of these parts that the samples have values in, and their rows."""
    deadline, used = monotonic() + seconds, set()
    for ids in batches(sample_ids):
        if stale := refresh_cells(parts, ids, deadline - monotonic()):
            raise UpdatingError(stale)
        used |= used_cell_keys(ids)
    sample, *others = all_columns().values()
    columns = [sample, *(one for one in others if one.cell_key in used and one.part in parts)]
    return columns, list(read_rows(sample_ids, columns))


def _parts(columns: Iterable[Column]) -> set[Part]:
    return {column.part for column in columns if column.is_result}
