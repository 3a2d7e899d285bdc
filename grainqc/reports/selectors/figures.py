"""Compute the one set of figures behind the dashboard, the API, the PDF and the workbook."""

from collections import defaultdict, namedtuple
from itertools import accumulate

from django.db.models import Count, Q
from django.utils import timezone
from django.utils.translation import gettext as _

from analysis.milling import MILLING_RATES
from grainqc.calibrations.models import ModelVersion
from grainqc.certificates.models import Outcome, Result
from grainqc.certificates.services.specifications import BOUND_FIELDS
from grainqc.reports.figure_types import (
    AppliedLimit,
    CultivarKey,
    DefectShare,
    FactorQuality,
    MillingYield,
    ModelHealth,
    Outcomes,
    Reason,
    ReportFigures,
    Scorecard,
    StepFigures,
    Tonnage,
    Turnaround,
    WeightedMean,
)
from grainqc.reports.selectors.sums import (
    TURNAROUND_BANDS_H,
    UNSIGNED,
    CertificateSums,
    ReportSelection,
    SumRow,
    Sums,
    group_rows,
    merge_sums,
    signed_sums,
    sum_rows,
    sum_rows_by,
    unsigned_sums,
)
from grainqc.results.models import Alarm, Check
from grainqc.results.selectors.monitoring import CHECK_WINDOW, assess_model_health
from grainqc.samples.models import Crop, Cultivar, DefectClass, SizeFraction, Supplier

_UnsignedKey = namedtuple("_UnsignedKey", ["supplier", "outcome"])

IN_USE = (ModelVersion.Status.ACTIVE, ModelVersion.Status.SUSPENDED)


def compute_figures(selection: ReportSelection) -> ReportFigures:
    periods = selection.period.steps()
    signed, other_kind = signed_sums(selection, list(periods.values()))
    lots = [list(step.outcomes) for step in signed]
    archived = reopened = 0
    for key, sums in unsigned_sums(selection, list(periods.values())):
        if key.reopened:
            reopened += sums.lots * (key.simulated == selection.simulated)
        elif key.simulated != selection.simulated:
            other_kind += sums.lots
        elif key.archived:
            archived += sums.lots
        else:
            lots[key.step].append((_UnsignedKey(key.supplier, UNSIGNED), sums))
    whole = merge_sums(signed)
    steps = [
        StepFigures(
            label=label,
            first=period.first,
            last=period.last,
            outcomes=_outcomes(rows),
            turnaround_hours=_turnaround(step.turnaround)["mean_hours"],
        )
        for (label, period), rows, step in zip(periods.items(), lots, signed, strict=True)
    ]
    return ReportFigures(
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
        quality=_quality(signed, whole),
        contamination=_contamination(whole.contamination),
        milling=_milling(whole.milling),
        turnaround=_turnaround(whole.turnaround),
        models=_model_health(selection),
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
        **{name: tonnage(by_outcome.get(name, Sums())) for name in (*Outcome.values, UNSIGNED)},  # type: ignore[typeddict-item]
        "all": tonnage(sum_rows(by_outcome.items())),
        "deducted_tonnes": abs(round(taken.tonnes - taken.weighted, 3)),
    }


def _rows_by_reason(rows: list[SumRow]) -> list[tuple[str, list[SumRow]]]:
    """Group the lots not accepted in full by their deciding factor, the most tonnes first."""
    reasons = group_rows(
        (row for row in rows if row[0].outcome not in (Outcome.ACCEPT, UNSIGNED)), "deciding_name"
    )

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


def _scorecards(steps: list[list[SumRow]]) -> list[Scorecard]:
    """Return a scorecard for each supplier, the most tonnes not accepted in full first."""
    earlier, later = (
        group_rows((row for rows in half for row in rows), "supplier")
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
                main_reason=next((name for name, _rows in _rows_by_reason(rows)), ""),
            )
        )

    def rank(card: Scorecard) -> tuple[float, float, str]:
        outcomes = card["outcomes"]
        not_in_full = (outcomes["deduct"], outcomes["concession"], outcomes["reject"])
        faulty = sum(part["tonnes"] for part in not_in_full)
        return -faulty, -outcomes["all"]["tonnes"], card["name"] or ""

    return sorted(cards, key=rank)


def _in_full_percent(rows: list[SumRow]) -> float | None:
    signed = sum(sums.lots for key, sums in rows if key.outcome != UNSIGNED)
    in_full = sum(sums.lots for key, sums in rows if key.outcome == Outcome.ACCEPT)
    return 100 * in_full / signed if signed else None


def _turnaround(rows: list[SumRow]) -> Turnaround:
    whole, bands = sum_rows(rows), sum_rows_by(rows, "band")
    return Turnaround(
        lots=whole.lots,
        mean_hours=whole.unweighted / whole.lots if whole.lots else None,
        bands=[
            {"up_to_hours": hours, "lots": bands.get(band, Sums()).lots}
            for band, hours in enumerate([*TURNAROUND_BANDS_H, None])
        ],
    )


def _quality(steps: list[CertificateSums], whole: CertificateSums) -> list[FactorQuality]:
    """Return the mean, trend and limits of each factor of each crop, over the signed lots."""
    # Results of one factor under one version of a specification share their name, unit and limits.
    example_ids = {(key.specification, key.factor): key.example for key, _sums in whole.results}
    examples = Result.objects.defer("evidence").in_bulk(example_ids.values())
    stated = {place: examples[pk] for place, pk in example_ids.items()}
    crops = dict(Crop.objects.values_list("id", "name"))
    by_step = [group_rows(step.results, "crop", "factor") for step in steps]
    by_supplier = group_rows(whole.supplier_results, "crop", "factor")
    found = []
    for (crop, factor), rows in group_rows(whole.results, "crop", "factor").items():
        latest = stated[max(key.specification for key, _sums in rows), factor]
        trend = [step[crop, factor] for step in by_step]
        entry = FactorQuality(
            crop_id=crop,
            crop=crops[crop],
            factor=factor,
            name=latest.name,
            unit=_unit(latest),
            **_mean(sum_rows(rows)),
            lots_beyond_limit=sum(sums.lots for key, sums in rows if key.beyond),
            lots_predicted=sum(sums.lots for key, sums in rows if key.predicted),
            limits=_applied_limits(
                [[stated[key.specification, factor] for key, _sums in step] for step in trend]
            ),
            steps=[_mean(sum_rows(step)) for step in trend],
            suppliers=[
                {"supplier_id": supplier, **_mean(sums)}
                for supplier, sums in sum_rows_by(by_supplier[crop, factor], "supplier").items()
            ],
        )
        found.append(entry)
    return sorted(found, key=lambda q: (q["crop"], -q["lots_beyond_limit"], not q["limits"], q["name"]))


def _contamination(rows: list[SumRow]) -> list[DefectShare]:
    """Return mean defect shares, by cultivar, fraction (whole sample first, finest last) and class."""
    classes = DefectClass.objects.in_bulk()
    fractions = [(None, None), *SizeFraction.objects.values_list("id", "name")]
    shares = []
    for cultivar, own in _by_cultivar(rows):
        cells = sum_rows_by(own, "fraction", "defect_class")
        for fraction_id, fraction in fractions:
            for defect in classes.values():
                if sums := cells.get((fraction_id, defect.pk)):
                    share = DefectShare(
                        **cultivar, **_mean(sums), fraction=fraction, defect_class=defect.name
                    )
                    if defect.is_sound:
                        share |= {"defect_class": None, "mean": 100 - (sums.mean or 0)}
                    shares.append(share)
    return shares


def _milling(rows: list[SumRow]) -> list[MillingYield]:
    return [
        MillingYield(**cultivar, **_mean(rates[factor]), factor=factor)
        for cultivar, own in _by_cultivar(rows)
        for rates in [sum_rows_by(own, "factor")]
        for factor in MILLING_RATES
        if factor in rates
    ]


def _by_cultivar(rows: list[SumRow]) -> list[tuple[CultivarKey, list[SumRow]]]:
    crops, cultivars = (dict(model.objects.values_list("id", "name")) for model in (Crop, Cultivar))
    groups = [
        (CultivarKey(crop_id=crop, crop=crops[crop], cultivar_id=pk, cultivar=cultivars.get(pk)), own)
        for (crop, pk), own in group_rows(rows, "crop", "cultivar").items()
    ]
    return sorted(groups, key=lambda g: (g[0]["crop"], g[0]["cultivar"] is None, g[0]["cultivar"] or ""))


def _mean(sums: Sums) -> WeightedMean:
    return WeightedMean(
        mean=sums.mean,
        lots=sums.lots,
        lots_without_tonnage=sums.lots - sums.with_tonnage,
        tonnes=round(sums.tonnes, 3),
    )


def _unit(result: Result) -> str:
    """Return the result's unit and basis.

    A defect share's basis comes from its factor: its own may be weighed in one lot and estimated in the next.
    """
    basis = {"mass": _("by mass"), "count": _("by count")}.get(result.factor.rpartition(":")[0], result.basis)
    return ", ".join(filter(None, [result.unit, basis]))


def _applied_limits(steps: list[list[Result]]) -> list[AppliedLimit]:
    """Return each bound that was applied, with the steps in which it was."""
    applied: dict[tuple[str, float], list[bool]] = defaultdict(lambda: [False] * len(steps))
    for step, results in enumerate(steps):
        for result in results:
            for bound in BOUND_FIELDS:
                if (value := getattr(result, bound)) is not None:
                    applied[bound, float(value)][step] = True
    return [
        AppliedLimit(bound=bound, value=value, steps=applied[bound, value])
        for bound, value in sorted(applied, key=lambda limit: limit[::-1])
    ]


def _model_health(selection: ReportSelection) -> list[ModelHealth]:
    """Return the health of each model that is in use, or was checked or raised an alarm in the period."""
    start, end = selection.period.start, selection.period.end
    checks = Check.objects.filter(vouched=True, known_at__gte=start, known_at__lt=end)
    checked = dict(checks.values_list("model").annotate(Count("sample", distinct=True)))
    alarms = dict(
        Alarm.objects.filter(raised_at__gte=start, raised_at__lt=end)
        .values_list("model")
        .annotate(Count("id"))
    )
    versions = ModelVersion.objects.filter(Q(status__in=IN_USE) | Q(pk__in=[*checked, *alarms]))
    if crop := selection.filters.get("crop"):
        versions = versions.filter(crop=crop)
    return [
        ModelHealth(
            id=version.pk,
            name=str(version),
            simulated=version.simulated,
            checked_samples=checked.get(version.pk, 0),
            alarms=alarms.get(version.pk, 0),
            state=str(health.label if version.status in IN_USE else version.get_status_display()),
            summary="\n".join(f"{target.name}: {target.summary}" for target in health.targets),
        )
        for version in versions.select_related("crop", "instrument", "fraction")
        for health in [assess_model_health(version, CHECK_WINDOW)]
    ]
