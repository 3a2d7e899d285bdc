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
    """By lower-case code."""
    samples = Sample.objects.select_related("lot", "cultivar", "sieve_set")
    return {sample.code.lower(): sample for found in with_codes(samples, codes) for sample in found}


def padded_codes() -> dict[str, str]:
    """Codes such as 007, by what a spreadsheet leaves of them."""
    codes = Sample.objects.filter(code__gte="0", code__lt="1").order_by().values_list("code", flat=True)
    return {code.lstrip("0"): code for code in codes if code.isdecimal()}


def lots_coded(codes: Iterable[str]) -> dict[str, Lot]:
    lots = Lot.objects.select_related("cultivar")
    return {lot.code.lower(): lot for found in with_codes(lots, codes) for lot in found}


def records_stamp(sample_codes: Iterable[str], lot_codes: Iterable[str], hold: bool = False) -> str:
    """Changes when these samples, their values, these lots or the lab's reference data do.

    `hold` also keeps other writers from the samples until the transaction ends.
    """
    state: list[Any] = []
    samples = Sample.objects.select_for_update() if hold else Sample.objects.all()
    for found in with_codes(samples, sample_codes):
        state.append(rows := sorted(found.values_list("id", "revision", "locked_at")))
        state.append(_summary(LabValue.objects.filter(sample__in=[row[0] for row in rows])))
    for found in with_codes(Lot.objects.select_for_update() if hold else Lot.objects.all(), lot_codes):
        state.append(sorted(found.values_list("id", "revision", "locked_at")))
    for model in (Analyte, Crop, Cultivar, DefectClass, SieveSet, SizeFraction):
        state.append(_summary(model.objects.all()))
    return hashlib.sha256(repr(state).encode()).hexdigest()


def _summary(records: QuerySet) -> dict[str, Any]:
    """Ids and revisions only rise, so no addition, edit or deletion leaves all of these as they were."""
    return records.aggregate(Count("id"), Max("id"), Sum("id"), Sum("revision"))
