"""Hashes of the records that an import depends on. They tell whether a preview still holds."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import Count, Max, Model, QuerySet, Sum
from django.utils.translation import gettext as _

from analysis.readers.band_headings import spectrum_columns
from analysis.readers.tables import Table
from grainqc.common.caseless import fold
from grainqc.common.errors import ConflictError
from grainqc.samples.imports.attributes import detail_texts, sample_codes
from grainqc.samples.imports.roles import ColumnRole, sheet_columns
from grainqc.samples.models import (
    Analyte,
    Attribute,
    Crop,
    Cultivar,
    DefectClass,
    LabValue,
    Lot,
    Sample,
    SheetImport,
    SieveSet,
    SizeFraction,
)
from grainqc.samples.selectors import filter_by_codes
from grainqc.samples.services.locking import lock_in_order, lot_ids_of

SETUP = (Analyte, Crop, DefectClass, SieveSet, SizeFraction)
ADDED_BY_IMPORTS = (Attribute, Cultivar)


def stale_preview_error() -> ConflictError:
    return ConflictError(_("Records have changed since the preview. Nothing was imported. Check it again."))


def preview_stamp(sheet: SheetImport, table: Table, lock: bool = False) -> str:
    """Return a hash of everything that a preview depends on. With `lock`, lock its samples and lots first."""
    samples, lots = set(sample_codes(table, sheet_columns(sheet))), set(lot_codes(sheet, table))
    if lock:
        lock_records(samples, lots)
    state: list[Any] = [samples_stamp(samples), lots_stamp(lots), _hash(_setup_state(ADDED_BY_IMPORTS))]
    state += [sheet.columns, sheet.crop_id, sheet.left_out, sheet.encoding]
    state += [sheet.spectra] if spectrum_columns(table) else []
    return _hash([json.dumps(state, sort_keys=True)])


def lot_codes(sheet: SheetImport, table: Table) -> list[str]:
    """Return each row's lot code, or nothing if no column holds one."""
    column = next((column for column in sheet_columns(sheet) if column.holds == ColumnRole.LOT), None)
    return detail_texts(table, column) if column else []


def lock_records(samples: set[str], lots: set[str]) -> None:
    """Lock the samples and lots with these codes, and those samples' lots, until the transaction ends."""
    lock_in_order(Sample, sample_ids := _ids_by_codes(Sample, samples))
    lock_in_order(Lot, lot_ids_of(sample_ids) | _ids_by_codes(Lot, lots))


def samples_stamp(codes: set[str]) -> str:
    """Return a hash that changes when these samples, their values or the lab's setup do."""
    wanted = set(map(fold, codes))

    def state() -> Iterator[object]:
        for found in filter_by_codes(Sample.objects.all(), codes):
            rows = sorted(found.values_list("id", "revision", "locked_at", "code"))
            yield (rows := [row for row in rows if fold(row[3]) in wanted])  # not other samples' twins
            yield _change_aggregates(LabValue.objects.filter(sample__in=[row[0] for row in rows]))
        yield from _setup_state(SETUP)

    return _hash(state())


def lots_stamp(codes: set[str]) -> str:
    lots = filter_by_codes(Lot.objects.all(), codes)
    return _hash(sorted(found.values_list("id", "revision", "locked_at")) for found in lots)


def _setup_state(models: Iterable[type[Model]]) -> list[object]:
    return [_change_aggregates(model._default_manager.all()) for model in models]


def _hash(state: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for item in state:
        digest.update(repr(item).encode())
    return digest.hexdigest()


def _ids_by_codes(model: type[Sample | Lot], codes: Iterable[str]) -> set[int]:
    found = filter_by_codes(model._default_manager.all(), codes)
    return {pk for records in found for pk in records.values_list("pk", flat=True)}


def _change_aggregates(records: QuerySet) -> dict[str, Any]:
    """Return aggregates that change on any insert, update or delete, since ids and revisions only rise."""
    return records.aggregate(Count("id"), Max("id"), Sum("id"), Sum("revision"))
