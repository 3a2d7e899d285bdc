"""The milling test, the sieve test and damage sorting: their results, and the rules for their values.

A `check_*` rule takes a sample and all the lab values that it would have, and raises `RuleError`.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import combinations
from typing import NamedTuple

from django.utils.translation import gettext as _

from analysis.milling import MILLING_RATES
from grainqc.common.models import trim_decimal
from grainqc.common.rounding import round_decimal
from grainqc.samples.models import (
    DAMAGE_COUNT,
    DAMAGE_MASS,
    SIEVE_MASS,
    TEST_PORTION,
    Analyte,
    LabValue,
    RuleError,
    Sample,
    SizeFraction,
)

PADDY_MASS = "paddy_mass"
MASS_OF_RATE = dict(zip(MILLING_RATES, ("brown_mass", "milled_mass", "head_mass"), strict=True))
MILLING_MASSES = (PADDY_MASS, *MASS_OF_RATE.values())
RATE_TOLERANCE_PERCENT = Decimal("0.5")  # a rate entered with its masses may be rounded to a whole number

MillingValues = dict[str, LabValue]  # one replicate's values, by analyte key

PortionKey = tuple[str, int | None, int]  # analyte key, fraction and replicate

NEVER_UNDER_ONE_PERCENT = {"moisture", "protein", "germination", "germinative_capacity", *MASS_OF_RATE}


class MillingRate(NamedTuple):
    """A milling rate in percent of the paddy mass, with the lab values that it comes from."""

    percent: Decimal
    sources: list[LabValue]


def milling_rates(key: str, values: Iterable[LabValue]) -> dict[int, MillingRate]:
    """Return BRR, MRR or HRR by replicate: from the two masses if both were weighed, else as entered."""
    return _rates_by_replicate(key, _milling_values_by_replicate(values))


def conflicting_milling_rate(key: str, percents: Mapping[str, float]) -> str:
    """Return the key of the rate with which rate `key` breaks HRR ≤ MRR ≤ BRR, or an empty string."""
    for whole, part in combinations([rate for rate in MILLING_RATES if rate in percents], 2):
        if key in (whole, part) and percents[part] > percents[whole]:
            return part if key == whole else whole
    return ""


def check_milling(sample: Sample, values: Sequence[LabValue]) -> None:
    """Check that HRR ≤ MRR ≤ BRR, and that each replicate's masses and rates agree."""
    if not (millings := _milling_values_by_replicate(values)):
        return
    for milling in millings.values():
        _check_milling_masses(milling)
    rates = {key: _rates_by_replicate(key, millings) for key in MASS_OF_RATE}
    for whole, part in combinations(rates, 2):
        wholes, parts = rates[whole], rates[part]
        pairs = [(wholes[replicate], parts[replicate]) for replicate in wholes if replicate in parts]
        if wholes and parts and not pairs:
            pairs = [(max(wholes.values(), key=_percent), min(parts.values(), key=_percent))]
        for larger, smaller in pairs:
            if smaller.percent > larger.percent:
                raise RuleError(
                    _(
                        "%(part)s %(high)s%% is above %(whole)s %(low)s%%. The rates must be in this order: "
                        "HRR ≤ MRR ≤ BRR. Check that they are not swapped, and are percentages of the paddy."
                    )
                    % {
                        "part": part,
                        "high": _rounded_percent(smaller),
                        "whole": whole,
                        "low": _rounded_percent(larger),
                    },
                    smaller.sources + larger.sources,
                )


def _check_milling_masses(milling: MillingValues) -> None:
    if PADDY_MASS in milling and not milling[PADDY_MASS].number:
        raise RuleError(_("The paddy mass must be above 0 g."), [milling[PADDY_MASS]])
    for whole, part in combinations([milling[key] for key in MILLING_MASSES if key in milling], 2):
        if _number_or_zero(part) > _number_or_zero(whole):
            raise RuleError(
                _("%(part)s, %(high)s g, is above the %(whole)s, %(low)s g. Check both masses.")
                % {"part": part, "high": part.value, "whole": str(whole).lower(), "low": whole.value},
                [part, whole],
            )
    for key in MASS_OF_RATE:
        given, weighed = milling.get(key), _rate_from_masses(key, milling)
        if given and weighed and abs(_number_or_zero(given) - weighed.percent) > RATE_TOLERANCE_PERCENT:
            raise RuleError(
                _("%(rate)s is given as %(given)s%%, but the masses make it %(weighed)s%% of the paddy.")
                % {"rate": key, "given": given.value, "weighed": _rounded_percent(weighed)},
                [given, *weighed.sources],
            )


def _milling_values_by_replicate(values: Iterable[LabValue]) -> dict[int, MillingValues]:
    millings: dict[int, MillingValues] = defaultdict(dict)
    for value in values:
        key = value.analyte.key
        if (key in MASS_OF_RATE or key in MILLING_MASSES) and value.fraction_id is None:
            millings[value.replicate][key] = value
    return millings


def _rates_by_replicate(key: str, millings: dict[int, MillingValues]) -> dict[int, MillingRate]:
    rates = {}
    for replicate, milling in millings.items():
        if weighed := _rate_from_masses(key, milling):
            rates[replicate] = weighed
        elif given := milling.get(key):
            rates[replicate] = MillingRate(_number_or_zero(given), [given])
    return rates


def _rate_from_masses(key: str, milling: MillingValues) -> MillingRate | None:
    mass, paddy = milling.get(MASS_OF_RATE[key]), milling.get(PADDY_MASS)
    return (
        MillingRate(100 * _number_or_zero(mass) / _number_or_zero(paddy), [mass, paddy])
        if mass and paddy
        else None
    )


def _number_or_zero(value: LabValue) -> Decimal:
    return value.number or Decimal(0)


def _percent(rate: MillingRate) -> Decimal:
    return rate.percent


def _rounded_percent(rate: MillingRate) -> Decimal:
    return trim_decimal(round_decimal(rate.percent, 2))


@dataclass(frozen=True)
class SieveResult:
    """The mass of each size fraction, and the shares that follow from them."""

    masses_g: dict[SizeFraction, Decimal]  # summed over the replicates in which every fraction was weighed

    @property
    def total_g(self) -> Decimal:
        return sum(self.masses_g.values(), Decimal(0))

    @property
    def percents(self) -> dict[SizeFraction, Decimal]:
        return {fraction: 100 * mass / self.total_g for fraction, mass in self.masses_g.items()}

    @property
    def full_percent(self) -> Decimal | None:
        return self._percent(SizeFraction.CountsAs.FULL)

    @property
    def screenings_percent(self) -> Decimal | None:
        return self._percent(SizeFraction.CountsAs.SCREENINGS)

    def _percent(self, counts_as: str) -> Decimal | None:
        masses = [mass for fraction, mass in self.masses_g.items() if fraction.counts_as == counts_as]
        return 100 * sum(masses, Decimal(0)) / self.total_g if masses else None


def sieve_result(fractions: Sequence[SizeFraction], values: Iterable[LabValue]) -> SieveResult | None:
    """Return the sieve result, or None until one replicate has a mass for every fraction.

    Without the pan, for example, all the other shares would be too high.
    """
    complete = [
        masses for masses in _sieve_masses_by_replicate(values).values() if masses.keys() >= set(fractions)
    ]
    sieving = SieveResult(
        {f: trim_decimal(sum((masses[f] for masses in complete), Decimal(0))) for f in fractions}
    )
    return sieving if sieving.total_g else None


def check_sieving(sample: Sample, values: Sequence[LabValue]) -> None:
    """Check that each replicate's sieve masses add up to its test portion, within the tolerance."""
    portions = {value.replicate: value.number for value in values if value.analyte.key == TEST_PORTION}
    for replicate, masses in _sieve_masses_by_replicate(values).items():
        if (portion := portions.get(replicate)) is None or sample.sieve_set is None:
            continue
        total, tolerance = sum(masses.values(), Decimal(0)), sample.sieve_set.tolerance_percent
        excess_g, allowed_g = total - portion, portion * tolerance / 100
        if excess_g > allowed_g or (excess_g < -allowed_g and masses.keys() >= set(sample.fractions())):
            message = _(
                "The sieve masses add up to %(total)s g, but the test portion is %(portion)s g; "
                "they may differ by %(tolerance)s%% at most. Check the masses."
            )
            figures = {
                "total": trim_decimal(total),
                "portion": trim_decimal(portion),
                "tolerance": trim_decimal(tolerance),
            }
            weighed = (value for value in values if value.analyte.key in (SIEVE_MASS, TEST_PORTION))
            raise RuleError(message % figures, (value for value in weighed if value.replicate == replicate))


def check_examined_masses(sample: Sample, values: Sequence[LabValue]) -> None:
    """Refuse the whole sieved mass as the amount examined of a small fraction.

    That mistake would make the defect shares of a fraction such as the pan almost zero.
    """
    found = [v for v in values if v.analyte.key == DAMAGE_MASS and v.fraction and v.number and v.examined]
    if not (found and sample.sieve_set):
        return
    for masses in _sieve_masses_by_replicate(values).values():
        total = sum(masses.values(), Decimal(0))
        for value in found:
            assert value.fraction
            assert value.examined
            is_the_whole = abs(value.examined - total) <= total * sample.sieve_set.tolerance_percent / 100
            if is_the_whole and (own := masses.get(value.fraction, total)) < total / 2:
                message = _(
                    "%(value)s: %(examined)s g is all that was sieved, but this fraction weighs %(own)s g. "
                    "Give the amount of the fraction that was examined."
                )
                figures = {"value": value, "examined": trim_decimal(value.examined), "own": trim_decimal(own)}
                raise RuleError(message % figures, [value])


def _sieve_masses_by_replicate(values: Iterable[LabValue]) -> dict[int, dict[SizeFraction, Decimal]]:
    masses: dict[int, dict[SizeFraction, Decimal]] = defaultdict(dict)
    for value in values:
        if value.analyte.key == SIEVE_MASS and value.fraction and value.number is not None:
            masses[value.replicate][value.fraction] = value.number
    return masses


def _damage_by_portion(values: Iterable[LabValue]) -> dict[PortionKey, list[LabValue]]:
    """Group the damage values by the portion that they were sorted from."""
    found: dict[PortionKey, list[LabValue]] = defaultdict(list)
    for value in values:
        if value.analyte.scope == Analyte.Scope.CLASS:
            found[value.analyte.key, value.fraction_id, value.replicate].append(value)
    return found


def pooled_damage(
    values: Iterable[LabValue], key: str, fraction_id: int | None
) -> tuple[dict[int, Decimal], Decimal]:
    """Return the amount of each defect class, by its id, and the amount examined, summed over replicates.

    `key` is that of the damage count (in kernels) or the damage mass (in grams).
    """
    replicates = [
        found for place, found in _damage_by_portion(values).items() if place[:2] == (key, fraction_id)
    ]
    amounts: dict[int, Decimal] = defaultdict(Decimal)
    for value in (value for replicate in replicates for value in replicate):
        amounts[value.defect_class_id or 0] += value.number or 0
    # Leave out a class that some replicate did not assess: its share of the total examined is unknown.
    assessed = [{value.defect_class_id for value in replicate} for replicate in replicates]
    in_all = {
        class_id: amount for class_id, amount in amounts.items() if all(class_id in ids for ids in assessed)
    }
    return in_all, sum((replicate[0].examined or Decimal(0) for replicate in replicates), Decimal(0))


def check_damage(sample: Sample, values: Sequence[LabValue]) -> None:
    """Check that each sorted portion has one amount examined, and that its defects fit within it."""
    for found in _damage_by_portion(values).values():
        first = found[0]
        where = ", ".join(str(part) for part in (first.analyte, first.fraction) if part)
        amounts = [value.number or Decimal(0) for value in found]
        if any(value.defect_class and value.defect_class.is_sound for value in found):
            raise RuleError(_("%s: give only the defects. The rest counts as sound.") % where, found)
        if (
            not first.examined
            or first.examined < 0
            or any(value.examined != first.examined for value in found)
        ):
            raise RuleError(_("%s: give the amount examined, the same for every class.") % where, found)
        if first.analyte.key == DAMAGE_COUNT and any(amount % 1 for amount in [*amounts, first.examined]):
            raise RuleError(_("%s: kernels are counted in whole numbers.") % where, found)
        if (total := sum(amounts, Decimal(0))) > first.examined:
            figures = {"where": where, "total": trim_decimal(total), "examined": trim_decimal(first.examined)}
            raise RuleError(
                _("%(where)s: the defects add up to %(total)s, but only %(examined)s were examined.")
                % figures,
                found,
            )


def check_percentages(sample: Sample, values: Sequence[LabValue]) -> None:
    """Refuse a percentage that looks like a fraction of 1, such as a moisture of 0.12."""
    for value in values:
        analyte, number = value.analyte, value.number
        if number and 0 < number < 1 and analyte.key in NEVER_UNDER_ONE_PERCENT and analyte.unit == "%":
            raise RuleError(
                _("%(analyte)s is a percentage, and %(number)s looks like a fraction of 1 for %(percent)s%%.")
                % {"analyte": analyte, "number": trim_decimal(number), "percent": trim_decimal(100 * number)},
                [value],
            )


# Run on all the values that a sample would have, whether typed or imported.
VALUE_RULES = (check_percentages, check_milling, check_sieving, check_damage, check_examined_masses)


def measured_moisture(values: Iterable[LabValue]) -> tuple[Decimal | None, list[LabValue]]:
    """Return the sample's moisture in percent, or None if it has no usable one, and its replicates."""
    entered = [value for value in values if value.analyte.key == "moisture" and value.fraction_id is None]
    percent = Decimal(sum(value.number or 0 for value in entered)) / len(entered) if entered else None
    return percent if percent is not None and percent < 100 else None, entered


def convert_moisture_basis(value: Decimal, from_moisture: Decimal, to_moisture: Decimal) -> Decimal:
    """Restate a content, such as protein, at another moisture in percent. Dry matter has a moisture of 0."""
    return value * (100 - to_moisture) / (100 - from_moisture)
