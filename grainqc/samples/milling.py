"""The milling test: brown, milled and head rice as shares of the cleaned paddy."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from itertools import combinations
from typing import NamedTuple

from django.utils.translation import gettext as _

from grainqc.common.decimals import plain
from grainqc.samples.models import LabValue, Sample
from grainqc.samples.models.values import RuleError

PADDY_MASS = "paddy_mass"
MASS_OF_RATE = {"BRR": "brown_mass", "MRR": "milled_mass", "HRR": "head_mass"}  # largest first
MASSES = (PADDY_MASS, *MASS_OF_RATE.values())
ROUNDING_PERCENT = Decimal("0.5")  # a rate entered with its masses may be rounded to a whole number

Milling = dict[str, LabValue]  # one replicate's values, by analyte key


class Rate(NamedTuple):
    """A milling rate in percent of the paddy mass, with the lab values that it comes from."""

    percent: Decimal
    sources: list[LabValue]


def rates_of(key: str, values: Iterable[LabValue]) -> dict[int, Rate]:
    """Return BRR, MRR or HRR by replicate: from the two masses if both were weighed, else as entered."""
    return _rates_by_replicate(key, _milling_values_by_replicate(values))


def contradicted_by(key: str, percents: Mapping[str, float]) -> str:
    """Return the key of the rate with which rate `key` breaks HRR ≤ MRR ≤ BRR, or an empty string."""
    for whole, part in combinations([rate for rate in MASS_OF_RATE if rate in percents], 2):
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
                        "%(part)s %(high)s%% is above %(whole)s %(low)s%%, which milling cannot give: "
                        "HRR ≤ MRR ≤ BRR. Are they swapped, or is one a share of something other than paddy?"
                    )
                    % {
                        "part": part,
                        "high": _rounded_percent(smaller),
                        "whole": whole,
                        "low": _rounded_percent(larger),
                    },
                    smaller.sources + larger.sources,
                )


def _check_milling_masses(milling: Milling) -> None:
    if PADDY_MASS in milling and not milling[PADDY_MASS].number:
        raise RuleError(_("The paddy mass must be above 0 g."), [milling[PADDY_MASS]])
    for whole, part in combinations([milling[key] for key in MASSES if key in milling], 2):
        if _number_or_zero(part) > _number_or_zero(whole):
            raise RuleError(
                _("%(part)s, %(high)s g, is above the %(whole)s that it came from, %(low)s g.")
                % {"part": part, "high": part.value, "whole": str(whole).lower(), "low": whole.value},
                [part, whole],
            )
    for key in MASS_OF_RATE:
        given, weighed = milling.get(key), _rate_from_masses(key, milling)
        if given and weighed and abs(_number_or_zero(given) - weighed.percent) > ROUNDING_PERCENT:
            raise RuleError(
                _("%(rate)s is given as %(given)s%%, but the masses make it %(weighed)s%% of the paddy.")
                % {"rate": key, "given": given.value, "weighed": _rounded_percent(weighed)},
                [given, *weighed.sources],
            )


def _milling_values_by_replicate(values: Iterable[LabValue]) -> dict[int, Milling]:
    millings: dict[int, Milling] = defaultdict(dict)
    for value in values:
        key = value.analyte.key
        if (key in MASS_OF_RATE or key in MASSES) and value.fraction_id is None:
            millings[value.replicate][key] = value
    return millings


def _rates_by_replicate(key: str, millings: dict[int, Milling]) -> dict[int, Rate]:
    rates = {}
    for replicate, milling in millings.items():
        if weighed := _rate_from_masses(key, milling):
            rates[replicate] = weighed
        elif given := milling.get(key):
            rates[replicate] = Rate(_number_or_zero(given), [given])
    return rates


def _rate_from_masses(key: str, milling: Milling) -> Rate | None:
    mass, paddy = milling.get(MASS_OF_RATE[key]), milling.get(PADDY_MASS)
    return (
        Rate(100 * _number_or_zero(mass) / _number_or_zero(paddy), [mass, paddy]) if mass and paddy else None
    )


def _number_or_zero(value: LabValue) -> Decimal:
    return value.number or Decimal(0)


def _percent(rate: Rate) -> Decimal:
    return rate.percent


def _rounded_percent(rate: Rate) -> Decimal:
    return plain(round(rate.percent, 2))
