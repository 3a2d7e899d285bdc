"""Compare a sample's readings with a specification's limits, and describe those limits in words."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext as _

from analysis.learning.contamination.portion import PortionShare, PortionSum
from analysis.learning.contamination.review import Question
from grainqc.certificates.models import Limit, Result, SpecificationVersion, Zone
from grainqc.certificates.selectors.limit_reading import MEASURED, LimitReading
from grainqc.certificates.selectors.readings import SampleReadings
from grainqc.certificates.selectors.subjects import stated_subjects
from grainqc.common.models import trim_decimal
from grainqc.common.records import Difference
from grainqc.common.rounding import interval_text, round_decimal
from grainqc.samples.models import Sample

NO_DEDUCTION, FULL_DEDUCTION = Decimal(0), Decimal(100)


@dataclass(frozen=True)
class JudgedLimit:
    """One limit, the sample's reading for it, and the result of comparing them."""

    limit: Limit
    reading: LimitReading
    result: Result


@dataclass(frozen=True)
class Judgement:
    """A sample compared with every limit of one version of a specification."""

    version: SpecificationVersion
    readings: SampleReadings
    lines: list[JudgedLimit]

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
        return min(sum((result.deduction_percent for result in self.results), NO_DEDUCTION), FULL_DEDUCTION)


def judge_sample(sample: Sample, version: SpecificationVersion) -> Judgement:
    """Judge the sample against each limit, and add an unjudged line for each other value that it has."""
    limits = list(version.limits.select_related("analyte", "fraction").prefetch_related("classes"))
    readings = SampleReadings(sample, limits)
    lines = [_judge_limit(limit, readings.for_limit(limit), version.rounding) for limit in limits]
    limited = {(limit.analyte_id, limit.trait) for limit in limits}
    for subject in stated_subjects(sample):
        if (subject.analyte_id, subject.trait) in limited:
            continue
        reading = readings.for_limit(subject)
        if reading.value is not None and not reading.missing_reason:
            lines.append(JudgedLimit(subject, reading, unjudged_result(subject, reading, version.rounding)))
    return Judgement(version, readings, lines)


def _judge_limit(limit: Limit, reading: LimitReading, rounding: str) -> JudgedLimit:
    result = unjudged_result(limit, reading, rounding)
    result.limit_text = describe_limit(limit)
    result.accept_min, result.accept_max = limit.accept_min, limit.accept_max
    result.deduct_min, result.deduct_max = limit.deduct_min, limit.deduct_max
    result.zone = _zone_of_reading(limit, reading, rounding)
    if result.zone == Zone.DEDUCT:
        result.deduction_percent = (
            limit.deduction_percent if limit.expected else deduction_for(limit, Decimal(result.text))
        )
    elif result.zone == Zone.REJECT and reading.value is None and reading.portion:
        least = round_decimal(reading.portion[0], limit.decimals, rounding)  # of the classes assessed so far
        result.value, result.text = float(least), f"≥ {least:f}"
    elif result.zone == Zone.REVIEW and not limit.sums_classes:
        result.note = _("The predicted value is too close to the limit. Enter a lab value.")
    return JudgedLimit(limit, reading, result)


def _zone_of_reading(limit: Limit, reading: LimitReading, rounding: str) -> str:
    """Return the reading's zone, or "" if it is missing and the limit is optional."""
    ends = [round_decimal(end, limit.decimals, rounding) for end in reading.portion or reading.interval or ()]
    if reading.portion and is_above_reject_limit(limit, ends[0]):
        return Zone.REJECT
    if reading.missing_reason:
        return Zone.INCOMPLETE if limit.required else ""
    if reading.value is None or reading.awaits_look:  # nothing is labelled, or the model could not decide
        return Zone.REVIEW
    if reading.portion:
        return zone_of_interval(limit, *ends)
    if isinstance(reading.value, str):
        if reading.value.casefold() == limit.expected.casefold():
            return Zone.ACCEPT
        return Zone.DEDUCT if limit.deduction_percent else Zone.REJECT
    if reading.source == MEASURED:
        ends = [round_decimal(reading.value, limit.decimals, rounding)] * 2
    return zone_of_interval(limit, *ends)


def review_question(line: JudgedLimit, rounding: str) -> Question:
    """Return what labels must settle for a limit on defect classes."""

    def is_settled(share: PortionShare) -> bool:
        ends = (round_decimal(100 * end, line.limit.decimals, rounding) for end in (share.least, share.most))
        return zone_of_interval(line.limit, *ends) != Zone.REVIEW

    if not line.reading.scanned:  # only doubtful objects wait
        return Question(PortionSum([]), lambda _share: True)
    return Question(line.reading.scanned, is_settled)


def unjudged_result(limit: Limit, reading: LimitReading, rounding: str) -> Result:
    """Return an unsaved result with the rounded reading and its evidence, but no limit or zone."""
    result = Result(
        factor=limit.factor,
        name=limit.name,
        unit="" if reading.source == Result.Source.VISUAL else limit.unit,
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
    if limit.trait:
        result.evidence["trait"] = limit.trait
    if isinstance(reading.value, str):
        result.text = reading.value
    elif reading.value is not None:
        value = round_decimal(reading.value, limit.decimals, rounding)
        result.value, result.text = float(value), f"{value:f}"
    if reading.interval:
        low, high = (round_decimal(end, limit.decimals, rounding) for end in reading.interval)
        result.low, result.high = float(low), float(high)
        result.interval = interval_text(*reading.interval, limit.decimals, rounding)
    return result


def zone_of_interval(limit: Limit, low: Decimal, high: Decimal) -> Zone:
    """The zone that holds the whole interval, within one deduction band, or else “needs review”."""
    if limit.thresholds_passed(low) != limit.thresholds_passed(high):
        return Zone.REVIEW
    return (Zone.ACCEPT, Zone.DEDUCT, Zone.REJECT)[abs(_zone_offset(limit, low))]


def is_above_reject_limit(limit: Limit, at_least: Decimal) -> bool:
    """Whether so much is already too much, whatever was not examined."""
    return _zone_offset(limit, at_least) == 2


def _zone_offset(limit: Limit, value: Decimal) -> int:
    """0 is accepted, ±1 deducted and ±2 rejected: negative below the accepted range."""
    if limit.accept_max is not None and value > limit.accept_max:
        return 1 if limit.deduct_max is not None and value <= limit.deduct_max else 2
    if limit.accept_min is not None and value < limit.accept_min:
        return -1 if limit.deduct_min is not None and value >= limit.deduct_min else -2
    return 0


def deduction_for(limit: Limit, value: Decimal) -> Decimal:
    """For a value in the deduct zone."""
    if band := limit.band_of(value):
        return band.deduction_percent
    if not limit.per_unit:
        return limit.deduction_percent
    over = NO_DEDUCTION if limit.accept_max is None else value - limit.accept_max
    under = NO_DEDUCTION if limit.accept_min is None else limit.accept_min - value
    return min(round_decimal(limit.deduction_percent * max(over, under), 2), FULL_DEDUCTION)


def tonnes_after_deduction(tonnes: Decimal | None, deduction_percent: Decimal) -> Decimal | None:
    return (
        None
        if tonnes is None
        else round_decimal(tonnes * (FULL_DEDUCTION - deduction_percent) / FULL_DEDUCTION, 3)
    )


def describe_limit(limit: Limit) -> str:
    """Such as “≤ 14.5; up to 16.0 deduct 1.2% per unit”."""
    rate = _("deduct %s%% per unit") if limit.per_unit else _("deduct %s%%")
    deduct = rate % trim_decimal(limit.deduction_percent)
    if limit.expected:
        return limit.expected + (f"; {_('else')} {deduct}" if limit.deduction_percent else "")

    def shown(bound: Decimal | None) -> str:
        return "" if bound is None else f"{bound:.{limit.decimals}f}"

    least, most = shown(limit.accept_min), shown(limit.accept_max)
    accepted = f"{least}–{most}" if least and most else f"≥ {least}" if least else f"≤ {most}"
    if bands := sorted(limit.bands, key=lambda band: abs(limit.thresholds_passed(band.to))):
        steps = (
            f"{_('up to') if limit.thresholds_passed(band.to) > 0 else _('down to')} {shown(band.to)} "
            + rate % trim_decimal(band.deduction_percent)
            for band in bands
        )
        return "; ".join([accepted, *steps])
    reaches = ((_("down to"), shown(limit.deduct_min)), (_("up to"), shown(limit.deduct_max)))
    beyond = ", ".join(f"{way} {bound}" for way, bound in reaches if bound)
    return f"{accepted}; {beyond} {deduct}" if beyond else accepted


def describe_limit_unit(limit: Limit) -> str:
    """Return the limit's unit and basis, such as “%, dry matter” or “% by mass of halves + sprouted”."""
    if limit.sums_classes:
        by = _("%% by mass of %s") if limit.kind == Limit.Kind.MASS else _("%% by count of %s")
        return by % " + ".join(defect.name for defect in limit.classes.all())
    return ", ".join(filter(None, [limit.unit, limit.get_basis_display()]))


def limit_rows(version: SpecificationVersion) -> list[dict[str, Any]]:
    """Return each limit with its accepted range, deductions and unit in words."""
    rows = []
    for limit in version.limits.select_related("analyte").prefetch_related("classes"):
        accepted, *deductions = describe_limit(limit).split("; ")
        unit = describe_limit_unit(limit)
        rows.append({"limit": limit, "accepted": accepted, "deductions": deductions, "unit": unit})
    return rows


def describe_version(version: SpecificationVersion) -> dict[str, str]:
    """Return a version's settings and limits in words, by heading."""
    terms = {_("Effective from"): str(version.effective_from), _("Rounding"): version.get_rounding_display()}
    for limit in version.limits.select_related("analyte").prefetch_related("classes"):
        details = ", ".join(
            filter(None, [describe_limit_unit(limit), "" if limit.required else _("optional")])
        )
        terms[limit.name] = describe_limit(limit) + (f" ({details})" if details else "")
    price = "" if version.price_per_tonne is None else str(version.price_per_tonne)
    if version.least_kernels:
        least = {"kernels": version.least_kernels, "grams": version.least_grams}
        terms[_("Minimum portion")] = _("%(kernels)d kernels, or %(grams)d g") % least
    return terms | {_("Price per tonne"): price, _("Methods and notes"): version.notes}


def version_differences(before: dict[str, str], after: dict[str, str]) -> list[Difference]:
    """Return the entries that differ between two results of `describe_version`."""
    pairs = (Difference(name, before.get(name, ""), after.get(name, "")) for name in before | after)
    return [pair for pair in pairs if pair.before != pair.after]
