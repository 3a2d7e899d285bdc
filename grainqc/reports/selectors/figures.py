"""Compute the one set of figures behind the page, the API, the PDF and the workbook."""

from dataclasses import replace
from itertools import accumulate

import numpy as np
from django.utils import timezone

from grainqc.certificates.models import Outcome
from grainqc.reports.figure_types import (
    Destination,
    Outcomes,
    Reason,
    ReportFigures,
    Scorecard,
    StepFigures,
    Tonnage,
    Totals,
    Turnaround,
)
from grainqc.reports.periods import DAY, Period
from grainqc.reports.selectors import quality, scores
from grainqc.reports.selectors.grouping import SumRow, Sums, group_rows, sum_rows, sum_rows_by
from grainqc.reports.selectors.lots import ReportedLots, read_lots
from grainqc.reports.selectors.samples import sample_figures
from grainqc.reports.selectors.selection import (
    TURNAROUND_BANDS_H,
    UNSIGNED,
    ReportSelection,
    destination_key,
)
from grainqc.samples.models import Crop, Supplier

MAX_WAITING_DAYS = 3
OUTCOMES = (*Outcome.values, UNSIGNED)


def compute_figures(selection: ReportSelection) -> ReportFigures:
    lots, today = read_lots(selection), timezone.localdate()
    totals = _totals(selection.period, lots)
    compared = selection.period.previous(today), selection.period.last_year(today)
    earlier = {period: _totals_of(replace(selection, period=period)) for period in set(compared)}
    everyone = _totals_of(selection.without("supplier")) if "supplier" in selection.filters else totals
    start = scores.starting_points(everyone["outcomes"])
    crops = dict(Crop.objects.values_list("id", "name"))
    overdue = lots.with_outcome(UNSIGNED) & (lots.received_s < overdue_period(selection).end.timestamp())
    return ReportFigures(
        **totals,
        previous=earlier[compared[0]],
        last_year=earlier[compared[1]],
        time_zone=timezone.get_current_timezone_name(),
        scope=selection.scope,
        simulated=selection.simulated,
        left_out=lots.left_out,
        reopened_lots=lots.reopened,
        overdue_lots=int(overdue.sum()),
        steps=_steps(selection.period, lots),
        reasons=_reasons(lots.outcome_sums("reason")),
        starting_points=start,
        suppliers=_scorecards(lots, None if "destination" in selection.filters else start),
        destinations=_destinations(lots, crops),
        quality=quality.quality_figures(lots, crops),
        contamination=quality.contamination_figures(lots, crops),
        milling=quality.milling_figures(lots, crops),
        turnaround=_turnaround(lots),
        samples=sample_figures(selection, *compared, crops),
    )


def overdue_period(selection: ReportSelection) -> Period:
    """Return the part of the period whose unsigned lots have waited too long."""
    last = timezone.localdate() - (MAX_WAITING_DAYS + 1) * DAY
    return Period(selection.period.first, min(last, selection.period.last))


def _totals_of(selection: ReportSelection) -> Totals:
    return _totals(selection.period, read_lots(selection, in_detail=False))


def _totals(period: Period, lots: ReportedLots) -> Totals:
    priced = ~np.isnan(lots.amount)
    return Totals(
        first=period.first,
        last=period.last,
        outcomes=_outcomes(lots.outcome_sums()),
        amount=round(float(lots.amount[priced].sum()), 2) if priced.any() else None,
        lots_without_amount=int((~priced & ~lots.with_outcome(Outcome.REJECT, UNSIGNED)).sum()),
    )


def _outcomes(rows: list[SumRow]) -> Outcomes:
    by_outcome = sum_rows_by(rows, "outcome")

    def tonnage(sums: Sums) -> Tonnage:
        return Tonnage(
            lots=sums.lots,
            lots_without_tonnage=sums.lots - sums.with_tonnage,
            tonnes=round(sums.tonnes, 3),
            payable_tonnes=round(sums.weighted, 3),
        )

    taken = sum_rows(row for row in by_outcome.items() if row[0] not in (Outcome.REJECT, UNSIGNED))
    return {
        **{name: tonnage(by_outcome.get(name, Sums())) for name in OUTCOMES},  # type: ignore[typeddict-item]
        "all": tonnage(sum_rows(by_outcome.items())),
        "deducted_tonnes": abs(round(taken.tonnes - taken.weighted, 3)),
    }


def _steps(period: Period, lots: ReportedLots) -> list[StepFigures]:
    outcomes = group_rows(lots.outcome_sums("step"), "step")
    hours = sum_rows_by(lots.sums(lots.turnaround_h, "step", only=~lots.with_outcome(UNSIGNED)), "step")
    return [
        StepFigures(
            label=label,
            first=step.first,
            last=step.last,
            outcomes=_outcomes(outcomes[number]),
            turnaround_hours=_plain_mean(hours.get(number, Sums())),
        )
        for number, (label, step) in enumerate(period.steps().items())
    ]


def _rows_by_reason(rows: list[SumRow]) -> list[tuple[str, list[SumRow]]]:
    """Group the lots not accepted in full by their deciding factor, the most tonnes first."""
    reasons = group_rows((row for row in rows if row[0].outcome not in (Outcome.ACCEPT, UNSIGNED)), "reason")

    def rank(name: str) -> tuple[float, int, str]:
        sums = sum_rows(reasons[name])
        return -round(sums.tonnes, 3), -sums.lots, name

    return [(name, reasons[name]) for name in sorted(reasons, key=rank)]


def _reasons(rows: list[SumRow]) -> list[Reason]:
    ranked = {name: _outcomes(own) for name, own in _rows_by_reason(rows)}
    sizes = [outcomes["all"]["tonnes"] for outcomes in ranked.values()]
    if not any(sizes):
        sizes = [outcomes["all"]["lots"] for outcomes in ranked.values()]
    return [
        Reason(name=name, outcomes=outcomes, cumulative_percent=100 * running / sum(sizes))
        for (name, outcomes), running in zip(ranked.items(), accumulate(sizes), strict=True)
    ]


def _scorecards(lots: ReportedLots, start: int | None) -> list[Scorecard]:
    """Return a scorecard for each supplier, the most tonnes not accepted in full first.

    With no `start` they have no scores: a destination's lots lack the rejected ones.
    """
    steps = lots.columns["step"]
    is_later = steps.codes >= len(steps.labels) // 2
    halves = [
        group_rows(lots.outcome_sums("supplier", only=half), "supplier") for half in (~is_later, is_later)
    ]
    amounts = sum_rows_by(lots.sums(lots.amount, "supplier", only=~np.isnan(lots.amount)), "supplier")
    names = dict(Supplier.objects.values_list("id", "name"))
    cards = []
    for supplier, rows in group_rows(lots.outcome_sums("supplier", "reason"), "supplier").items():
        outcomes, (earlier, later) = _outcomes(rows), (_outcomes(half[supplier]) for half in halves)
        cards.append(
            Scorecard(
                id=supplier,
                name=names.get(supplier),
                score=scores.supplier_score(outcomes, start) if supplier and start is not None else None,
                outcomes=outcomes,
                amount=round(amounts[supplier].unweighted, 2) if supplier in amounts else None,
                in_full_percent=scores.in_full_percent(outcomes),
                in_full_percent_earlier=scores.in_full_percent(earlier),
                in_full_percent_later=scores.in_full_percent(later),
                has_fallen=scores.has_fallen(earlier, later),
                main_reason=next((name for name, _rows in _rows_by_reason(rows)), ""),
            )
        )

    def rank(card: Scorecard) -> tuple[float, float, str]:
        outcomes = card["outcomes"]
        not_in_full = (outcomes["deduct"], outcomes["concession"], outcomes["reject"])
        faulty = sum(part["tonnes"] for part in not_in_full)
        return -faulty, -outcomes["all"]["tonnes"], card["name"] or ""

    return sorted(cards, key=rank)


def _destinations(lots: ReportedLots, crops: dict[int, str]) -> list[Destination]:
    """Return what went to each destination, by crop. It is named as most of its lots spell it."""
    typed = lots.columns["destination"]
    uses = dict(zip(typed.labels, np.bincount(typed.codes).tolist(), strict=True))
    names = {
        destination_key(name): name for name in sorted(uses, key=lambda name: (uses[name], name.swapcase()))
    }
    destinations = typed.relabel(lambda name: names[destination_key(name)])
    stored = destinations.where(str.strip) & ~lots.with_outcome(Outcome.REJECT)
    lots = replace(lots, columns={**lots.columns, "destination": destinations})
    means = quality.destination_means(lots, destinations, stored)
    by_place = group_rows(lots.outcome_sums("destination", "crop", only=stored), "destination", "crop")
    found = [
        Destination(
            name=name, crop_id=crop, crop=crops[crop], outcomes=_outcomes(rows), quality=means[name, crop]
        )
        for (name, crop), rows in by_place.items()
    ]
    return sorted(found, key=lambda one: (one["crop"], -one["outcomes"]["all"]["tonnes"], one["name"]))


def _turnaround(lots: ReportedLots) -> Turnaround:
    rows = lots.sums(lots.turnaround_h, "band", only=~lots.with_outcome(UNSIGNED))
    whole, bands = sum_rows(rows), sum_rows_by(rows, "band")
    return Turnaround(
        lots=whole.lots,
        mean_hours=_plain_mean(whole),
        bands=[
            {"up_to_hours": hours, "lots": bands.get(band, Sums()).lots}
            for band, hours in enumerate([*TURNAROUND_BANDS_H, None])
        ],
    )


def _plain_mean(sums: Sums) -> float | None:
    return sums.unweighted / sums.lots if sums.lots else None
