"""Read the rows of the results table, or whole columns of it."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.utils import timezone

from grainqc.common.bulk import batches
from grainqc.results_table.models import Cell
from grainqc.results_table.selectors.cells import UNREADABLE, CellValue
from grainqc.results_table.selectors.columns import Column
from grainqc.samples.models import Sample

EXPORTED_DECIMALS = 6  # as many as a lab value is stored with


class Row(NamedTuple):
    """A sample's details by column key, and its cells by cell key."""

    id: int
    lot_id: int | None
    simulated: bool
    details: dict[str, Any]
    cells: dict[str, CellValue]

    def value(self, column: Column) -> Any:
        """Return a number, a text, a date or None."""
        if not column.is_result:
            return self.details[column.key]
        cell = self.cells.get(column.cell_key)
        return cell and (cell.text or exported(cell.number))

    def notes(self, columns: Sequence[Column]) -> str:
        """Return what a reader should know about these results, each after the keys that it is about."""
        keys_of: dict[str, list[str]] = {}
        for column in columns:
            if (cell := self.cells.get(column.cell_key)) and cell.note:
                keys_of.setdefault(cell.note, []).append(column.key)
        notes = [f"{', '.join(keys)}: {note}" for note, keys in keys_of.items()]
        return " ".join([self.failure, *notes]).strip()

    @property
    def failure(self) -> str:
        return self.cells[UNREADABLE].note if UNREADABLE in self.cells else ""


def exported(number: float | None) -> float | None:
    return None if number is None else round(number, EXPORTED_DECIMALS)


def read_rows(sample_ids: Iterable[int], columns: Sequence[Column]) -> Iterator[Row]:
    """Yield the rows of these samples, in their order. It takes two queries for each 5,000."""
    details = [column for column in columns if not column.is_result]
    wanted = {UNREADABLE, *(column.cell_key for column in columns)}
    for ids in batches(sample_ids):
        stored = detail_values(Sample.objects.filter(pk__in=ids), details, "lot", "simulated")
        keys = [column.key for column in details]
        rows = {
            pk: Row(pk, lot, simulated, dict(zip(keys, rest, strict=True)), {})
            for pk, lot, simulated, *rest in stored
        }
        for sample_id, *fields in Cell.objects.filter(sample__in=ids).values_list(
            "sample", *CellValue._fields
        ):
            if fields[0] in wanted and sample_id in rows:
                rows[sample_id].cells[fields[0]] = CellValue(*fields)
        yield from (rows[pk] for pk in ids if pk in rows)


def detail_values(samples: QuerySet[Sample], columns: Sequence[Column], *fields: str) -> Iterator[list[Any]]:
    """Yield each sample's id, its `fields` and these details. A time becomes the lab's date."""
    zone = timezone.get_current_timezone()
    named = {f"detail_{number}": column.expression for number, column in enumerate(columns)}
    for values in samples.order_by().annotate(**named).values_list("pk", *fields, *named):
        yield [
            value.astimezone(zone).date() if isinstance(value, datetime) else None if value == "" else value
            for value in values
        ]


def column_numbers(samples: QuerySet[Sample], column: Column) -> dict[int, float]:
    """Return the numbers that these samples have in one column, by the sample's id."""
    cells = Cell.objects.filter(key=column.cell_key, sample__in=samples.order_by().values("pk"))
    return dict(cells.exclude(number=None).values_list("sample", "number"))  # type: ignore[arg-type]
