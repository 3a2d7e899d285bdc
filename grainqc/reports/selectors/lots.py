"""A report's lots as arrays, with their results and defect shares."""

from collections.abc import Mapping
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np
from django.db.models import FloatField
from django.db.models.functions import Cast
from numpy.typing import NDArray

from grainqc.certificates.models import Outcome
from grainqc.reports.figure_types import LeftOut
from grainqc.reports.periods import Period
from grainqc.reports.selectors.blocks import (
    DECISION_LAYOUT,
    PARTS,
    DecisionKey,
    Rows,
    certificate_rows,
)
from grainqc.reports.selectors.grouping import Coded, SumRow, Values
from grainqc.reports.selectors.selection import TURNAROUND_BANDS_H, UNSIGNED, ReportSelection

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class ReportedLots:
    """A row for each lot. A number that is not known is NaN."""

    columns: Mapping[str, Coded]  # step, supplier, crop, cultivar, destination, outcome, reason and band
    received_s: Floats
    turnaround_h: Floats
    tonnes: Floats
    payable_tonnes: Floats
    amount: Floats
    findings: Mapping[str, tuple[Values, Coded]]  # "results" and "shares", each with its keys
    reopened: int
    left_out: LeftOut

    def sums(self, values: Floats, *labels: str, only: NDArray[np.bool_] | None = None) -> list[SumRow]:
        """Sum one value of each lot, for each combination of the labels."""
        return Values(values, np.arange(len(values)), self.columns, self.tonnes).sums(*labels, only=only)

    def outcome_sums(self, *labels: str, only: NDArray[np.bool_] | None = None) -> list[SumRow]:
        """Sum the lots by outcome and these labels. The `weighted` sums are the payable tonnes."""
        paid = np.nan_to_num(self.payable_tonnes / np.where(self.tonnes > 0, self.tonnes, np.nan))
        return self.sums(paid, "outcome", *labels, only=only)

    def with_outcome(self, *outcomes: str) -> NDArray[np.bool_]:
        return self.columns["outcome"].where(outcomes.__contains__)


def read_lots(selection: ReportSelection, in_detail: bool = True) -> ReportedLots:
    """Read the selected lots. If not `in_detail`, they have no findings and no destination."""
    signed = selection.signed().filter(simulated=selection.simulated)
    found = list(signed.values_list("pk", "lot__destination") if in_detail else signed.values_list("pk"))
    ids = np.fromiter(map(itemgetter(0), found), np.int64, len(found))
    stated = certificate_rows(ids, list(PARTS) if in_detail else ["decisions"])
    decisions = stated.pop("decisions")
    certified = decisions.array[positions_in(decisions.array["certificate"], ids)]
    if len(weighed_later := np.flatnonzero(np.isnan(certified["tonnes"]))):
        weights = dict(signed.filter(tonnes=None).values_list("pk", Cast("lot__tonnes", FloatField())))
        certified["tonnes"][weighed_later] = list(map(weights.get, ids[weighed_later].tolist()))

    waiting, reopened, left_out = _unsigned_lots(selection)
    if in_detail:
        left_out["other_kind"] += selection.signed().filter(simulated=not selection.simulated).count()
    keys = [*decisions.keys, DecisionKey(UNSIGNED, "")]
    lots = np.concatenate([certified, _as_decisions(waiting, len(keys) - 1)])
    decided = Coded(lots["key"], keys)
    hours = lots["turnaround_s"] / 3600
    columns = {
        "step": step_column(selection.period, lots["received_s"]),
        **{name: Coded.of_ids(lots[name]) for name in ("supplier", "crop", "cultivar")},
        "outcome": decided.relabel(lambda key: key.outcome),
        "reason": decided.relabel(lambda key: key.reason),
        "band": Coded(np.searchsorted(TURNAROUND_BANDS_H, hours), range(len(TURNAROUND_BANDS_H) + 1)),
    }
    if in_detail:
        columns["destination"] = Coded.of([*map(itemgetter(1), found), *(lot.destination for lot in waiting)])
    tonnes = np.ascontiguousarray(lots["tonnes"])
    payable_tonnes, amount = _settle(lots, columns["outcome"].where(lambda name: name == Outcome.REJECT))
    findings = {part: _values_of(rows, ids, columns, tonnes) for part, rows in stated.items()}
    return ReportedLots(
        columns, lots["received_s"], hours, tonnes, payable_tonnes, amount, findings, reopened, left_out
    )


def step_column(period: Period, moments_s: Floats) -> Coded:
    """Return the number of the period's step (day, week, month or year) in which each moment lies."""
    starts_s = [step.start.timestamp() for step in period.steps().values()]
    return Coded(np.searchsorted(starts_s[1:], moments_s, "right"), range(len(starts_s)))


def _unsigned_lots(selection: ReportSelection) -> tuple[list[Any], int, LeftOut]:
    """Return the lots that have no certificate, the number of reopened lots, and the numbers left out."""
    waiting, reopened, left_out = [], 0, LeftOut(archived=0, other_kind=0)
    fields = ("supplier", "crop", "cultivar", "received_at", "tonnes", "destination")
    for lot in selection.open().values_list(*fields, "simulated", "archived", "reopened", named=True):
        if lot.reopened:
            reopened += lot.simulated == selection.simulated
        elif lot.simulated != selection.simulated:
            left_out["other_kind"] += 1
        elif lot.archived:
            left_out["archived"] += 1
        else:
            waiting.append(lot)
    return waiting, reopened, left_out


def _as_decisions(waiting: list[Any], key: int) -> NDArray[np.void]:
    rows = np.zeros(len(waiting), DECISION_LAYOUT)
    for name in ("supplier", "crop", "cultivar"):
        rows[name] = [getattr(lot, name) or 0 for lot in waiting]
    rows["key"], rows["received_s"] = key, [lot.received_at.timestamp() for lot in waiting]
    rows["tonnes"] = [lot.tonnes for lot in waiting]
    rows["turnaround_s"] = rows["deduction_percent"] = rows["price"] = np.nan
    return rows


def _settle(lots: NDArray[np.void], rejected: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """Return the payable tonnes and the amounts, rounded half up in whole kg and cents.

    `settlement_columns` does the same in SQL, for lists.
    """
    paid_hundredths = np.where(rejected, 0, np.rint(100 * (100 - lots["deduction_percent"])))
    payable_kg = np.floor(np.rint(1000 * lots["tonnes"]) * paid_hundredths / 10_000 + 0.5)
    cents = np.floor(payable_kg * np.rint(100 * lots["price"]) / 1000 + 0.5)
    return payable_kg / 1000, cents / 100


def _values_of(
    rows: Rows, ids: NDArray[np.int64], columns: Mapping[str, Coded], tonnes: Floats
) -> tuple[Values, Coded]:
    """Return those of the rows that belong to the certificates `ids`, which are the first lots."""
    lot_rows = positions_in(ids, rows.array["certificate"])
    own = np.flatnonzero(lot_rows >= 0)
    keys = Coded(rows.array["key"][own].astype(np.intp), rows.keys)
    return Values(rows.array["value"][own], lot_rows[own], columns, tonnes), keys


def positions_in(among: NDArray[Any], ids: NDArray[Any]) -> NDArray[np.intp]:
    """Return the position of each id in `among`, or -1."""
    table = np.full(max(among.max(initial=0), ids.max(initial=0)) + 1, -1, np.intp)
    table[among] = np.arange(len(among))
    return table[ids]
