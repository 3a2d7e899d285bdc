"""What the signed lots were like: results against limits, contamination and milling yields."""

from collections import defaultdict

from django.utils.translation import gettext as _

from grainqc.certificates.models import Result
from grainqc.certificates.specifications import BOUNDS
from grainqc.reports.shapes import Limit, Mean, OfCultivar, Quality, Share, Yield
from grainqc.reports.sums import MILLING, Row, Signed, Sums, split, total, totals
from grainqc.samples.models import Crop, Cultivar, DefectClass, SizeFraction


def quality(steps: list[Signed], whole: Signed) -> list[Quality]:
    """Return the mean, trend and limits of each factor of each crop, over the signed lots."""
    # Results of one factor under one version of a specification share their name, unit and limits.
    example_ids = {(key.specification, key.factor): key.example for key, _sums in whole.results}
    examples = Result.objects.defer("evidence").in_bulk(example_ids.values())
    stated = {place: examples[pk] for place, pk in example_ids.items()}
    crops = dict(Crop.objects.values_list("id", "name"))
    by_step = [split(step.results, "crop", "factor") for step in steps]
    by_supplier = split(whole.supplier_results, "crop", "factor")
    found = []
    for (crop, factor), rows in split(whole.results, "crop", "factor").items():
        latest = stated[max(key.specification for key, _sums in rows), factor]
        trend = [step[crop, factor] for step in by_step]
        entry = Quality(
            crop_id=crop,
            crop=crops[crop],
            factor=factor,
            name=latest.name,
            unit=_unit(latest),
            **_mean(total(rows)),
            lots_beyond_limit=sum(sums.lots for key, sums in rows if key.beyond),
            lots_predicted=sum(sums.lots for key, sums in rows if key.predicted),
            limits=_limits([[stated[key.specification, factor] for key, _sums in step] for step in trend]),
            steps=[_mean(total(step)) for step in trend],
            suppliers=[
                {"supplier_id": supplier, **_mean(sums)}
                for supplier, sums in totals(by_supplier[crop, factor], "supplier").items()
            ],
        )
        found.append(entry)
    return sorted(found, key=lambda q: (q["crop"], -q["lots_beyond_limit"], not q["limits"], q["name"]))


def contamination(rows: list[Row]) -> list[Share]:
    """Return mean defect shares, by cultivar, fraction (whole sample first, finest last) and class."""
    classes = DefectClass.objects.in_bulk()
    fractions = [(None, None), *SizeFraction.objects.values_list("id", "name")]
    shares = []
    for cultivar, own in _by_cultivar(rows):
        cells = totals(own, "fraction", "defect_class")
        for fraction_id, fraction in fractions:
            for defect in classes.values():
                if sums := cells.get((fraction_id, defect.pk)):
                    share = Share(**cultivar, **_mean(sums), fraction=fraction, defect_class=defect.name)
                    if defect.is_sound:
                        share |= {"defect_class": None, "mean": 100 - (sums.mean or 0)}
                    shares.append(share)
    return shares


def milling(rows: list[Row]) -> list[Yield]:
    return [
        Yield(**cultivar, **_mean(rates[factor]), factor=factor)
        for cultivar, own in _by_cultivar(rows)
        for rates in [totals(own, "factor")]
        for factor in MILLING
        if factor in rates
    ]


def _by_cultivar(rows: list[Row]) -> list[tuple[OfCultivar, list[Row]]]:
    crops, cultivars = (dict(model.objects.values_list("id", "name")) for model in (Crop, Cultivar))
    groups = [
        (OfCultivar(crop_id=crop, crop=crops[crop], cultivar_id=pk, cultivar=cultivars.get(pk)), own)
        for (crop, pk), own in split(rows, "crop", "cultivar").items()
    ]
    return sorted(groups, key=lambda g: (g[0]["crop"], g[0]["cultivar"] is None, g[0]["cultivar"] or ""))


def _mean(sums: Sums) -> Mean:
    return Mean(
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


def _limits(steps: list[list[Result]]) -> list[Limit]:
    """Return each bound that was applied, with the steps in which it was."""
    applied: dict[tuple[str, float], list[bool]] = defaultdict(lambda: [False] * len(steps))
    for step, results in enumerate(steps):
        for result in results:
            for bound in BOUNDS:
                if (value := getattr(result, bound)) is not None:
                    applied[bound, float(value)][step] = True
    return [
        Limit(bound=bound, value=value, steps=applied[bound, value])
        for bound, value in sorted(applied, key=lambda limit: limit[::-1])
    ]
