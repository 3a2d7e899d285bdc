"""What certificates state, as arrays.

A busy lab's year has a million results and shares, which take seconds to read row by row. They never change,
so a worker copies them into a `CertificateBlock` for each 256 certificates. A certificate that is in no block
yet is read from its rows, with the same outcome. A migration that changes a layout here deletes the blocks.
"""

from collections.abc import Iterable, Sequence
from itertools import accumulate, chain
from typing import Any, NamedTuple

import numpy as np
from django.db.models import FloatField, Q, QuerySet
from django.db.models.functions import Cast
from numpy.typing import NDArray

from grainqc.certificates.models import Certificate, Contamination, Result, Zone
from grainqc.certificates.services.specifications import BOUND_FIELDS
from grainqc.common.bulk import batches
from grainqc.reports.models import CertificateBlock
from grainqc.reports.selectors.grouping import Coded
from grainqc.reports.selectors.selection import TURNAROUND_S

BLOCK_SIZE = 256

# `key` numbers a row's entry in its keys. An id that is not stated is 0, and a number NaN.
VALUE_LAYOUT = np.dtype([("certificate", "<i4"), ("key", "<i4"), ("value", "<f8")])
DECISION_LAYOUT = np.dtype(
    [(name, "<i4") for name in ("certificate", "key", "supplier", "crop", "cultivar")]
    + [(name, "<f8") for name in ("received_s", "turnaround_s", "tonnes", "deduction_percent", "price")]
)


class DecisionKey(NamedTuple):
    outcome: str
    reason: str


class ResultKey(NamedTuple):
    crop: int
    factor: str
    specification: int
    name: str
    unit: str
    basis: str
    zone: str
    source: str
    deduct_min: float | None
    accept_min: float | None
    accept_max: float | None
    deduct_max: float | None


class ShareKey(NamedTuple):
    crop: int
    fraction: int | None
    defect_class: int


class Rows(NamedTuple):
    array: NDArray[np.void]
    keys: Sequence[Any]


PARTS: dict[str, tuple[np.dtype, Any]] = {
    "decisions": (DECISION_LAYOUT, DecisionKey),
    "results": (VALUE_LAYOUT, ResultKey),
    "shares": (VALUE_LAYOUT, ShareKey),
}


def certificate_rows(ids: NDArray[np.int64], parts: Sequence[str]) -> dict[str, Rows]:
    """Return each of these `PARTS` for the certificates, and for others of their blocks.

    `parts` must include "decisions".
    """
    columns = [*parts, *(f"{part}_keys" for part in parts)]
    blocks = [
        block
        for numbers in batches(np.unique(ids // BLOCK_SIZE).tolist())
        for block in CertificateBlock.objects.filter(number__in=numbers).values(*columns)
    ]
    stored = np.frombuffer(b"".join(block["decisions"] for block in blocks), DECISION_LAYOUT)
    for batch in batches(ids[~np.isin(ids, stored["certificate"])].tolist()):
        blocks.append(read_block(Certificate.objects.filter(pk__in=batch), parts))
    return {part: _joined(blocks, part) for part in parts}


def read_block(certificates: QuerySet[Certificate], parts: Iterable[str] = PARTS) -> dict[str, Any]:
    """Read the certificates' rows, and return them as the fields of a `CertificateBlock`."""
    readers = {"decisions": _read_decisions, "results": _read_results, "shares": _read_shares}
    fields: dict[str, Any] = {}
    for part in parts:
        rows = readers[part](certificates.order_by())
        fields[part], fields[f"{part}_keys"] = rows.array.tobytes(), rows.keys
    return fields


def _read_decisions(certificates: QuerySet[Certificate]) -> Rows:
    numbers = _floats("tonnes", "deduction_percent", "specification__price_per_tonne")
    found = certificates.values_list(
        "pk",
        "outcome",
        "deciding_name",
        "supplier",
        "crop",
        "cultivar",
        "received_at",
        TURNAROUND_S,
        *numbers,
    )
    keys = Coded.of(row[1:3] for row in found)
    rows = [
        (pk, key, supplier or 0, crop, cultivar or 0, received_at.timestamp(), *rest)
        for key, (pk, _outcome, _reason, supplier, crop, cultivar, received_at, *rest) in zip(
            keys.codes, found, strict=True
        )
    ]
    return Rows(np.array(rows, DECISION_LAYOUT), keys.labels)


def _read_results(certificates: QuerySet[Certificate]) -> Rows:
    # An incomplete result covers only part of its sample.
    results = Result.objects.filter(
        ~Q(zone=Zone.INCOMPLETE), certificate__in=certificates, value__isnull=False
    )
    stated = ("certificate__crop", "factor", "certificate__specification", "name", "unit", "basis")
    return _read_values(results, "value", *stated, "zone", "source", *_floats(*BOUND_FIELDS))


def _read_shares(certificates: QuerySet[Certificate]) -> Rows:
    shares = Contamination.objects.filter(certificate__in=certificates)
    return _read_values(shares, "percent", "certificate__crop", "fraction", "defect_class")


def _read_values(records: QuerySet, value: str, *key: Any) -> Rows:
    found = list(records.order_by().values_list("certificate", value, *key))
    keys, array = Coded.of(row[2:] for row in found), np.empty(len(found), VALUE_LAYOUT)
    array["certificate"], array["value"] = [row[0] for row in found], [row[1] for row in found]
    array["key"] = keys.codes
    return Rows(array, keys.labels)


def _floats(*names: str) -> list[Cast]:
    return [Cast(name, FloatField()) for name in names]


def _joined(blocks: list[dict[str, Any]], part: str) -> Rows:
    """Join one part of the blocks. Each block numbers its keys in its own way."""
    layout, key_type = PARTS[part]
    array = np.frombuffer(bytearray().join(block[part] for block in blocks), layout)
    own_keys = [block[f"{part}_keys"] for block in blocks]
    keys = Coded.of(map(tuple, chain.from_iterable(own_keys)))
    first_keys = np.array([0, *accumulate(map(len, own_keys))][:-1], np.intp)
    sizes = np.array([len(block[part]) // layout.itemsize for block in blocks], np.intp)
    array["key"] = keys.codes[array["key"] + np.repeat(first_keys, sizes)]
    return Rows(array, [key_type(*key) for key in keys.labels])
