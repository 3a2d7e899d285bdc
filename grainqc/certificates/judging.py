"""A sample against a specification."""

from dataclasses import dataclass
from decimal import Decimal

from django.db.models import Q
from django.utils.translation import gettext as _

from grainqc.certificates.models import Limit, Result, SpecificationVersion, Zone
from grainqc.certificates.readings import MEASURED, Reading, Readings
from grainqc.certificates.zones import ALL, NO_DEDUCTION, deduction_for, describe, exceeds, rounded, zone_of
from grainqc.samples.models import Analyte, Sample


@dataclass(frozen=True)
class Line:
    """One limit, the sample's reading for it, and the result of comparing them."""

    limit: Limit
    reading: Reading
    result: Result


@dataclass(frozen=True)
class Judgement:
    """A sample compared with every limit of one version of a specification."""

    version: SpecificationVersion
    readings: Readings
    lines: list[Line]

    @property
    def results(self) -> list[Result]:
        return [line.result for line in self.lines]

    @property
    def zone(self) -> Zone:
        zones = {result.zone for result in self.results}
        return next((zone for zone in Zone if zone in zones), Zone.INCOMPLETE)

    @property
    def deciding(self) -> Result | None:
        """The result that decides the zone: the largest deduction, or else the specification's first."""
        worst = [result for result in self.results if result.zone == self.zone != Zone.ACCEPT]
        return max(worst, key=lambda result: result.deduction_percent, default=None)

    @property
    def deduction_percent(self) -> Decimal:
        return min(sum((result.deduction_percent for result in self.results), NO_DEDUCTION), ALL)


def judge(sample: Sample, version: SpecificationVersion) -> Judgement:
    """Judge the sample against each limit, and add an unjudged line for each other value that it has."""
    limits = list(version.limits.select_related("analyte", "fraction").prefetch_related("classes"))
    readings = Readings(sample, limits)
    lines = [_line(limit, readings.for_limit(limit), version.rounding) for limit in limits]
    others = Analyte.objects.filter(
        Q(crop=None) | Q(crop=sample.crop_id), kind=Analyte.Kind.NUMBER, scope=Analyte.Scope.SAMPLE
    ).exclude(Q(unit="g") | Q(pk__in=[limit.analyte_id for limit in limits if limit.analyte_id]))
    for analyte in others:
        unlimited = Limit(name=analyte.name, analyte=analyte, basis=analyte.basis, decimals=analyte.decimals)
        if (reading := readings.for_limit(unlimited)).value is not None:
            lines.append(Line(unlimited, reading, _stated(unlimited, reading, version.rounding)))
    return Judgement(version, readings, lines)


def _line(limit: Limit, reading: Reading, rounding: str) -> Line:
    result = _stated(limit, reading, rounding)
    result.limit_text = describe(limit)
    result.accept_min, result.accept_max = limit.accept_min, limit.accept_max
    result.deduct_min, result.deduct_max = limit.deduct_min, limit.deduct_max
    result.zone = _zone(limit, reading, rounding)
    if result.zone == Zone.DEDUCT:
        result.deduction_percent = (
            limit.deduction_percent if limit.expected else deduction_for(limit, Decimal(result.text))
        )
    elif result.zone == Zone.REVIEW and not limit.sums_classes:
        result.note = _("The prediction cannot settle this. A lab value will.")
    return Line(limit, reading, result)


def _zone(limit: Limit, reading: Reading, rounding: str) -> str:
    """Return the reading's zone, or "" if it is missing and the limit is optional."""
    ends = [rounded(end, limit.decimals, rounding) for end in reading.interval or ()]
    if reading.missing_reason:
        if ends and exceeds(limit, ends[0]):
            return Zone.REJECT
        return Zone.INCOMPLETE if limit.required else ""
    if reading.value is None:  # the model could not decide
        return Zone.REVIEW
    if isinstance(reading.value, str):
        if reading.value.casefold() == limit.expected.casefold():
            return Zone.ACCEPT
        return Zone.DEDUCT if limit.deduction_percent else Zone.REJECT
    if reading.source == MEASURED:
        ends = [rounded(reading.value, limit.decimals, rounding)] * 2
    zone = zone_of(limit, *ends)
    return Zone.REVIEW if reading.doubtful_scans and zone != Zone.REJECT else zone


def _stated(limit: Limit, reading: Reading, rounding: str) -> Result:
    """Return an unsaved result with the rounded reading and its evidence, but no limit or zone."""
    result = Result(
        factor=limit.factor,
        name=limit.name,
        unit=limit.unit,
        basis=reading.basis,
        n=reading.n,
        source=reading.source,
        note=reading.missing_reason or reading.note,
        deduction_percent=NO_DEDUCTION,
        evidence={
            "values": [value.pk for value in reading.values],
            "captures": [capture.pk for capture in reading.captures],
            "models": sorted({prediction.model_id for prediction in reading.predictions}),
            "classes": limit.class_ids if limit.sums_classes else [],
        },
    )
    if isinstance(reading.value, str):
        result.text = reading.value
    elif reading.value is not None:
        value = rounded(reading.value, limit.decimals, rounding)
        result.value, result.text = float(value), f"{value:f}"
    if reading.interval:
        low, high = (rounded(end, limit.decimals, rounding) for end in reading.interval)
        result.low, result.high, result.interval = float(low), float(high), f"{low:f}–{high:f}"
    return result
