"""The one set of figures behind the dashboard, the API, the PDF and the workbook."""

from collections import namedtuple
from itertools import accumulate

from django.utils import timezone

from grainqc.certificates.models import Outcome
from grainqc.reports import grain
from grainqc.reports.health import model_health
from grainqc.reports.selection import UNSIGNED, Selection
from grainqc.reports.shapes import Figures, Outcomes, Reason, Scorecard, Step, Tonnage, Turnaround
from grainqc.reports.sums import BANDS_H, Row, Sums, joined, open_sums, signed_sums, split, total, totals
from grainqc.samples.models import Supplier

_Unsigned = namedtuple("_Unsigned", ["supplier", "outcome"])


def figures_of(selection: Selection) -> Figures:
    periods = selection.period.steps()
    signed, other_kind = signed_sums(selection, list(periods.values()))
    lots = [list(step.outcomes) for step in signed]
    archived = reopened = 0
    for key, sums in open_sums(selection, list(periods.values())):
        if key.reopened:
            reopened += sums.lots * (key.simulated == selection.simulated)
        elif key.simulated != selection.simulated:
            other_kind += sums.lots
        elif key.archived:
            archived += sums.lots
        else:
            lots[key.step].append((_Unsigned(key.supplier, UNSIGNED), sums))
    whole = joined(signed)
    steps = [
        Step(
            label=label,
            first=period.first,
            last=period.last,
            outcomes=_outcomes(rows),
            turnaround_hours=_turnaround(step.turnaround)["mean_hours"],
        )
        for (label, period), rows, step in zip(periods.items(), lots, signed, strict=True)
    ]
    return Figures(
        first=selection.period.first,
        last=selection.period.last,
        time_zone=timezone.get_current_timezone_name(),
        scope=selection.scope,
        simulated=selection.simulated,
        left_out={"archived": archived, "other_kind": other_kind},
        reopened_lots=reopened,
        outcomes=_outcomes([row for rows in lots for row in rows]),
        steps=steps,
        reasons=_reasons(whole.outcomes),
        suppliers=_scorecards(lots),
        quality=grain.quality(signed, whole),
        contamination=grain.contamination(whole.contamination),
        milling=grain.milling(whole.milling),
        turnaround=_turnaround(whole.turnaround),
        models=model_health(selection),
    )


def _outcomes(rows: list[Row]) -> Outcomes:
    by_outcome = totals(rows, "outcome")

    def tonnage(sums: Sums) -> Tonnage:
        return Tonnage(
            lots=sums.lots,
            lots_without_tonnage=sums.lots - sums.with_tonnage,
            tonnes=round(sums.tonnes, 3),
            payable_tonnes=round(sums.weighted, 3),
        )

    taken = total(row for row in by_outcome.items() if row[0] not in (Outcome.REJECT, UNSIGNED))
    return {
        **{name: tonnage(by_outcome.get(name, Sums())) for name in (*Outcome.values, UNSIGNED)},  # type: ignore[typeddict-item]
        "all": tonnage(total(by_outcome.items())),
        "deducted_tonnes": abs(round(taken.tonnes - taken.weighted, 3)),
    }


def _faults(rows: list[Row]) -> list[tuple[str, list[Row]]]:
    """Group the lots not accepted in full by their deciding factor, the most tonnes first."""
    reasons = split(
        (row for row in rows if row[0].outcome not in (Outcome.ACCEPT, UNSIGNED)), "deciding_name"
    )

    def rank(name: str) -> tuple[float, int, str]:
        sums = total(reasons[name])
        return -round(sums.tonnes, 3), -sums.lots, name

    return [(name, reasons[name]) for name in sorted(reasons, key=rank)]


def _reasons(rows: list[Row]) -> list[Reason]:
    ranked = {name: _outcomes(own) for name, own in _faults(rows)}
    sizes = [outcomes["all"]["tonnes"] for outcomes in ranked.values()]
    if not any(sizes):
        sizes = [outcomes["all"]["lots"] for outcomes in ranked.values()]
    return [
        Reason(name=name, outcomes=outcomes, cumulative_percent=100 * running / sum(sizes))
        for (name, outcomes), running in zip(ranked.items(), accumulate(sizes), strict=True)
    ]


def _scorecards(steps: list[list[Row]]) -> list[Scorecard]:
    """Return a scorecard for each supplier, the most tonnes not accepted in full first."""
    earlier, later = (
        split((row for rows in half for row in rows), "supplier")
        for half in (steps[: len(steps) // 2], steps[len(steps) // 2 :])
    )
    names = dict(Supplier.objects.values_list("id", "name"))
    cards = []
    for supplier in earlier.keys() | later.keys():
        rows = earlier[supplier] + later[supplier]
        cards.append(
            Scorecard(
                id=supplier,
                name=names.get(supplier),
                outcomes=_outcomes(rows),
                in_full_percent=_in_full_percent(rows),
                in_full_percent_earlier=_in_full_percent(earlier[supplier]),
                in_full_percent_later=_in_full_percent(later[supplier]),
                main_reason=next((name for name, _rows in _faults(rows)), ""),
            )
        )

    def rank(card: Scorecard) -> tuple[float, float, str]:
        outcomes = card["outcomes"]
        not_in_full = (outcomes["deduct"], outcomes["concession"], outcomes["reject"])
        faulty = sum(part["tonnes"] for part in not_in_full)
        return -faulty, -outcomes["all"]["tonnes"], card["name"] or ""

    return sorted(cards, key=rank)


def _in_full_percent(rows: list[Row]) -> float | None:
    signed = sum(sums.lots for key, sums in rows if key.outcome != UNSIGNED)
    in_full = sum(sums.lots for key, sums in rows if key.outcome == Outcome.ACCEPT)
    return 100 * in_full / signed if signed else None


def _turnaround(rows: list[Row]) -> Turnaround:
    whole, bands = total(rows), totals(rows, "band")
    return Turnaround(
        lots=whole.lots,
        mean_hours=whole.unweighted / whole.lots if whole.lots else None,
        bands=[
            {"up_to_hours": hours, "lots": bands.get(band, Sums()).lots}
            for band, hours in enumerate([*BANDS_H, None])
        ],
    )
