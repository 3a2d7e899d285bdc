"""Bring the cells of stale samples up to date. Readers do this first, and a periodic task does it early."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from django.db import connection, transaction
from django.db.models import QuerySet

from grainqc.common.bulk import batches
from grainqc.results_table.models import Cell, Part, StaleSample
from grainqc.results_table.selectors.cells import UNREADABLE, CellValue, compute_cells
from grainqc.samples.models import Sample

SAMPLES_AT_ONCE = 1000
BATCH_S = 1  # slow samples are stored after so long, so that progress shows
RETRY_UNREADABLE_S = 3600

Samples = QuerySet[Sample] | Sequence[int] | None  # None is all of them


def refresh_cells(parts: Iterable[Part], samples: Samples = None, seconds: float = float("inf")) -> int:
    """Refresh these parts of these samples for about `seconds`. Return how many samples are still stale."""
    deadline = time.monotonic() + seconds
    stale = StaleSample.objects.filter(part__in=sorted(set(parts)))
    if not stale.exists():
        return 0
    if samples is not None:
        ids: Any = samples.order_by().values("pk") if isinstance(samples, QuerySet) else samples
        stale = stale.filter(sample_id__in=ids)
    for part in Part:
        newest_first = stale.filter(part=part).order_by("-sample_id").values_list("sample_id", flat=True)
        while sample_ids := list(newest_first.distinct()[:SAMPLES_AT_ONCE]):
            _refresh_batch(part, sample_ids)
            if time.monotonic() > deadline:
                return stale.values("sample_id").distinct().count()
    return 0


def catch_up(seconds: float) -> None:
    """Refresh any stale samples, and those whose files may have been repaired."""
    failed = Cell.objects.filter(key=UNREADABLE, number__lt=time.time() - RETRY_UNREADABLE_S)
    StaleSample.objects.bulk_create(StaleSample(**one) for one in failed.values("sample_id", "part"))
    refresh_cells(Part, seconds=seconds)


def _refresh_batch(part: Part, sample_ids: Sequence[int]) -> None:
    # Read the marks before the results. A later change adds a mark that this batch does not remove.
    marks: dict[int, list[int]] = defaultdict(list)
    stale = StaleSample.objects.filter(part=part, sample_id__in=sample_ids)
    for pk, sample_id in stale.values_list("pk", "sample_id"):
        marks[sample_id].append(pk)
    deadline, cells = time.monotonic() + BATCH_S, {}
    for sample_id, own in compute_cells(part, list(marks)):
        cells[sample_id] = own
        if part != Part.LAB and time.monotonic() > deadline:
            marks = {done: pks for done, pks in marks.items() if done <= sample_id}
            break
    _store(part, marks, cells)


@transaction.atomic
def _store(part: Part, marks: dict[int, list[int]], cells: dict[int, list[CellValue]]) -> None:
    """Replace the samples' cells. Skip a sample if another process has removed one of its marks meanwhile."""
    held = _lock_marks([pk for pks in marks.values() for pk in pks])
    done = [sample_id for sample_id, pks in marks.items() if held.issuperset(pks)]
    for batch in batches(pk for sample_id in done for pk in marks[sample_id]):
        StaleSample.objects.filter(pk__in=batch).delete()
    Cell.objects.filter(part=part, sample__in=done).delete()
    names = [connection.ops.quote_name(name) for name in ("sample_id", "part", *CellValue._fields)]
    places = ", ".join(len(names) * ["%s"])
    insert = f"INSERT INTO {Cell._meta.db_table} ({', '.join(names)}) VALUES ({places})"
    with connection.cursor() as cursor:
        cursor.executemany(insert, [(pk, part.value, *cell) for pk in done for cell in cells.get(pk, ())])


def _lock_marks(pks: Collection[int]) -> set[int]:
    """Lock those of the marks that still exist, by rising id, and return them."""
    marks = StaleSample.objects.select_for_update().order_by("pk").values_list("pk", flat=True)
    return {pk for batch in batches(sorted(pks)) for pk in marks.filter(pk__in=batch)}
