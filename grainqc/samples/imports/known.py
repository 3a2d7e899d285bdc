"""The stored records that a sheet refers to."""

import hashlib
from collections.abc import Iterable
from typing import Any

from django.db.models import Count, Max, QuerySet, Sum

from grainqc.samples.codes import with_codes
from grainqc.samples.models import (
    Analyte,
    Crop,
    Cultivar,
    DefectClass,
    LabValue,
    Lot,
    Sample,
    SieveSet,
    SizeFraction,
)


def samples_coded(codes: Iterable[str]) -> dict[str, Sample]:
    """Return the samples with these codes, keyed by lower-case code."""
    samples = Sample.objects.select_related("lot", "cultivar", "sieve_set")
    return {sample.code.lower(): sample for found in with_codes(samples, codes) for sample in found}


def padded_codes() -> dict[str, str]:
    """Return sample codes such as 007, keyed by the form without leading zeros that spreadsheets save."""
    codes = Sample.objects.filter(code__gte="0", code__lt="1").order_by().values_list("code", flat=True)
    return {code.lstrip("0"): code for code in codes if code.isdecimal()}


def lots_coded(codes: Iterable[str]) -> dict[str, Lot]:
    """Return the lots with these codes, keyed by lower-case code."""
    lots = Lot.objects.select_related("cultivar")
    return {lot.code.lower(): lot for found in with_codes(lots, codes) for lot in found}


def records_stamp(sample_codes: Iterable[str], lot_codes: Iterable[str], lock: bool = False) -> str:
    """Return a hash that changes when these samples, their values, these lots or the reference data do.

    With `lock`, also lock the samples and lots until the transaction ends.
    """
    state: list[Any] = []
    samples = Sample.objects.select_for_update() if lock else Sample.objects.all()
    for found in with_codes(samples, sample_codes):
        state.append(rows := sorted(found.values_list("id", "revision", "locked_at")))
        state.append(_change_aggregates(LabValue.objects.filter(sample__in=[row[0] for row in rows])))
    for found in with_codes(Lot.objects.select_for_update() if lock else Lot.objects.all(), lot_codes):
        state.append(sorted(found.values_list("id", "revision", "locked_at")))
    for model in (Analyte, Crop, Cultivar, DefectClass, SieveSet, SizeFraction):
        state.append(_change_aggregates(model.objects.all()))
    return hashlib.sha256(repr(state).encode()).hexdigest()


def _change_aggregates(records: QuerySet) -> dict[str, Any]:
    """Return aggregates that change on any insert, update or delete, since ids and revisions only rise."""
    return records.aggregate(Count("id"), Max("id"), Sum("id"), Sum("revision"))
