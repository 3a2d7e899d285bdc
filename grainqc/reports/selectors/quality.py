"""The weighted means of a report: results against their limits, defect shares and milling yields."""

from collections import defaultdict

import numpy as np
from django.utils.translation import gettext as _
from numpy.typing import NDArray

from analysis.milling import MILLING_RATES
from grainqc.certificates.models import Result, Zone
from grainqc.certificates.services.specifications import BOUND_FIELDS
from grainqc.reports.figure_types import (
    AppliedLimit,
    CultivarKey,
    DefectShare,
    FactorMean,
    FactorQuality,
    MillingYield,
    WeightedMean,
)
from grainqc.reports.selectors.blocks import ResultKey
from grainqc.reports.selectors.grouping import (
    MEAN_DIGITS,
    Coded,
    SumRow,
    Sums,
    group_rows,
    sum_rows,
    sum_rows_by,
)
from grainqc.reports.selectors.lots import ReportedLots
from grainqc.samples.models import Cultivar, DefectClass, SizeFraction


def quality_figures(lots: ReportedLots, crops: dict[int, str]) -> list[FactorQuality]:
    """Return the mean, trend and limits of each factor of each crop, over the signed lots."""
    results, keys = lots.findings["results"]
    steps = lots.columns["step"].labels
    judged = keys.where(lambda key: key.zone)
    by_supplier = group_rows(results.sums("supplier", only=judged, factor=_factors(keys)), "factor")
    found = []
    for (crop, factor), rows in group_rows(results.sums("step", of=keys), "of.crop", "of.factor").items():
        latest = max((key.of for key, _sums in rows), key=lambda stated: stated.specification)
        by_step = group_rows(rows, "step")
        entry = FactorQuality(
            crop_id=crop,
            crop=crops[crop],
            factor=factor,
            name=latest.name,
            unit=_unit(latest),
            **weighted_mean(sum_rows(rows)),
            lots_beyond_limit=sum(s.lots for key, s in rows if key.of.zone in (Zone.DEDUCT, Zone.REJECT)),
            lots_predicted=sum(s.lots for key, s in rows if key.of.source == Result.Source.PREDICTED),
            limits=_applied_limits(rows, len(steps)),
            steps=[weighted_mean(sum_rows(by_step[step])) for step in steps],
            suppliers=[
                {"supplier_id": key.supplier, **weighted_mean(sums)}
                for key, sums in by_supplier[crop, factor]
            ],
        )
        found.append(entry)
    return sorted(found, key=lambda q: (q["crop"], -q["lots_beyond_limit"], not q["limits"], q["name"]))


def destination_means(
    lots: ReportedLots, destinations: Coded, stored: NDArray[np.bool_]
) -> dict[tuple[str, int], list[FactorMean]]:
    """Return the mean of each factor by destination and crop, over the lots that are `stored`."""
    results, keys = lots.findings["results"]
    means = defaultdict(list)
    for key, sums in results.sums(
        only=stored[results.lot_rows], destination=destinations.take(results.lot_rows), factor=_factors(keys)
    ):
        crop, factor = key.factor
        means[key.destination, crop].append(FactorMean(factor=factor, **weighted_mean(sums)))
    return means


def contamination_figures(lots: ReportedLots, crops: dict[int, str]) -> list[DefectShare]:
    """Return mean defect shares, by cultivar, fraction (whole sample first, finest last) and class."""
    values, keys = lots.findings["shares"]
    classes = DefectClass.objects.in_bulk()
    fractions = [(None, None), *SizeFraction.objects.values_list("id", "name")]
    shares = []
    for cultivar, own in _by_cultivar(values.sums("cultivar", of=keys), crops):
        cells = {(key.of.fraction, key.of.defect_class): sums for key, sums in own}
        for fraction_id, fraction in fractions:
            for defect in classes.values():
                if sums := cells.get((fraction_id, defect.pk)):
                    share = DefectShare(
                        **cultivar,
                        **weighted_mean(sums),
                        fraction_id=fraction_id,
                        fraction=fraction,
                        defect_class_id=defect.pk,
                        defect_class=defect.name,
                    )
                    if defect.is_sound:
                        share |= {"defect_class": None, "mean": round(100 - (sums.mean or 0), MEAN_DIGITS)}
                    shares.append(share)
    return shares


def milling_figures(lots: ReportedLots, crops: dict[int, str]) -> list[MillingYield]:
    results, keys = lots.findings["results"]
    rows = results.sums("cultivar", only=keys.where(lambda key: key.factor in MILLING_RATES), of=keys)
    return [
        MillingYield(**cultivar, **weighted_mean(rates[factor]), factor=factor)
        for cultivar, own in _by_cultivar(rows, crops)
        for rates in [sum_rows_by(own, "of.factor")]
        for factor in MILLING_RATES
        if factor in rates
    ]


def weighted_mean(sums: Sums) -> WeightedMean:
    return WeightedMean(
        mean=sums.mean,
        lots=sums.lots,
        lots_without_tonnage=sums.lots - sums.with_tonnage,
        tonnes=round(sums.tonnes, 3),
    )


def _factors(keys: Coded) -> Coded:
    return keys.relabel(lambda key: (key.crop, key.factor))


def _by_cultivar(rows: list[SumRow], crops: dict[int, str]) -> list[tuple[CultivarKey, list[SumRow]]]:
    cultivars = dict(Cultivar.objects.values_list("id", "name"))
    groups = [
        (CultivarKey(crop_id=crop, crop=crops[crop], cultivar_id=pk, cultivar=cultivars.get(pk)), own)
        for (crop, pk), own in group_rows(rows, "of.crop", "cultivar").items()
    ]
    return sorted(groups, key=lambda g: (g[0]["crop"], g[0]["cultivar"] is None, g[0]["cultivar"] or ""))


def _unit(result: ResultKey) -> str:
    """Return the result's unit and basis.

    A defect share's basis comes from its factor: its own may be weighed in one lot and estimated in the next.
    """
    basis = {"mass": _("by mass"), "count": _("by count")}.get(result.factor.rpartition(":")[0], result.basis)
    return ", ".join(filter(None, [result.unit, basis]))


def _applied_limits(rows: list[SumRow], steps: int) -> list[AppliedLimit]:
    """Return each bound that was applied, with the steps in which it was."""
    applied: dict[tuple[float, str], list[bool]] = defaultdict(lambda: [False] * steps)
    for key, _sums in rows:
        for bound in BOUND_FIELDS:
            if (value := getattr(key.of, bound)) is not None:
                applied[value, bound][key.step] = True
    return [
        AppliedLimit(bound=bound, value=value, steps=used) for (value, bound), used in sorted(applied.items())
    ]
